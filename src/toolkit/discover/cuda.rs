//! The search for a CUDA toolkit.

use camino::Utf8PathBuf;

use super::installed::Product;
use super::toolkit::{Toolkit, hpc_toolkits};
use super::{Candidate, first_found, installed, lazily, programs, python, root_record};
use crate::base::error::{Error, Result};
use crate::base::files;
use crate::base::text::itemized;
use crate::base::version::Version;
use crate::settings::config::Setting;
use crate::toolkit::Machine;

pub const ROOT_VARIABLES: [&str; 3] = ["CUDA_PATH", "CUDA_HOME", "CUDA_ROOT"];

/// Where an nvcc may be, in the order of preference, with what leads there.
fn places(machine: &Machine) -> impl Iterator<Item = (Utf8PathBuf, &'static str)> {
    let (context, settings) = (&machine.context, &machine.settings);
    let under = |source: &'static str| move |top: Utf8PathBuf| (top.join("bin/nvcc"), source);
    let is_there = |(nvcc, _): &(Utf8PathBuf, _)| nvcc.symlink_metadata().is_ok();
    let standard = move || {
        let fixed = ["usr/local/cuda", "opt/cuda"].map(|dir| settings.system_path(dir));
        let versioned = files::versioned_children(&settings.system_path("usr/local"), "cuda-");
        fixed.into_iter().chain(versioned).chain([settings.system_path("usr/lib/nvidia-cuda-toolkit")])
    };
    let hpc = move || {
        let sdk = settings.system_path(&format!("opt/nvidia/hpc_sdk/Linux_{}", std::env::consts::ARCH));
        // Releases are named 25.3, beside links named by year.
        let releases =
            files::versioned_children(&sdk, "").into_iter().filter(|release| files::name(release).contains('.'));
        context.path_var("NVHPC_ROOT").into_iter().chain(releases).flat_map(|release| hpc_toolkits(&release))
    };
    let wheels = move |(site, source): (Utf8PathBuf, _)| python::nvcc_wheels(&site).into_iter().map(under(source));
    (ROOT_VARIABLES.into_iter().filter_map(move |name| context.path_var(name).map(under(name))))
        .chain(lazily(|| programs::on_path(context, "nvcc")).map(|nvcc| (nvcc, "PATH")))
        .chain(lazily(|| context.path_var("CONDA_PREFIX")).map(under("CONDA_PREFIX")).filter(is_there))
        .chain(lazily(|| python::active_site_packages(context)).flat_map(wheels))
        .chain(
            lazily(|| installed::all(context, Product::Cuda)).map(|install| install.top()).map(under("gpushim setup")),
        )
        .chain(lazily(standard).map(under("standard location")).filter(is_there))
        .chain(lazily(hpc).map(under("HPC SDK")))
}

/// Every candidate but the setting's, each examined only when reached.
pub fn candidates(machine: &Machine) -> impl Iterator<Item = Candidate<Toolkit>> {
    places(machine).map(|(path, source)| Candidate { found: Toolkit::of(machine, &path), path, source: source.into() })
}

/// The toolkit to use, with what led to it.
pub fn choose(machine: &Machine) -> Result<(Toolkit, String)> {
    let setting = machine.settings.nvcc.as_ref();
    if let Some(toolkit) = root_record::binding(machine, setting, &ROOT_VARIABLES, |record| record.nvcc, Toolkit::of)? {
        return Ok(toolkit);
    }
    if let Some(setting) = setting {
        let toolkit = from_setting(machine, setting).map_err(|error| error.within(&setting.origin))?;
        return Ok((toolkit, setting.origin.to_string()));
    }
    first_found(candidates(machine), "CUDA toolkit")
        .map_err(|error| error.fix("install one with `gpushim setup cuda`, or name an nvcc in GPUSHIM_NVCC"))
}

fn from_setting(machine: &Machine, setting: &Setting) -> Result<Toolkit> {
    if let Ok(wanted) = setting.value.parse() {
        return with_version(machine, &wanted);
    }
    let program = setting.program(&machine.context, "nvcc");
    Toolkit::of(machine, &program).map_err(|why| {
        Error::new(format!("{program} is not a CUDA compiler: {why}"))
            .fix("give the path of a real nvcc, or a version such as 12.9")
    })
}

fn with_version(machine: &Machine, wanted: &Version) -> Result<Toolkit> {
    let mut others = Vec::new();
    for toolkit in candidates(machine).filter_map(|candidate| candidate.found.ok()) {
        match toolkit.capabilities(machine) {
            Ok(found) if found.version.is_a(wanted) => return Ok(toolkit),
            Ok(found) => others.push(format!("{} is {}", toolkit.compiler, found.version)),
            Err(error) => others.push(error.cause),
        }
    }
    // nvcc's third number counts its builds, so only a record knows that a toolkit is 12.9.1.
    let mut by_record = installed::all(&machine.context, Product::Cuda)
        .into_iter()
        .filter(|install| install.record.version.is_a(wanted));
    let toolkit = by_record.find_map(|install| Toolkit::of(machine, &install.top().join("bin/nvcc")).ok());
    toolkit.ok_or_else(|| {
        Error::new(format!("no CUDA {wanted} found{}", itemized(crate::base::text::unique(others))))
            .fix(format!("gpushim setup cuda {wanted}"))
    })
}
