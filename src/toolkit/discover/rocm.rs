//! The search for ROCm.

use camino::Utf8PathBuf;

use super::rocm_install::Rocm;
use super::{Candidate, first_found, lazily, programs, python, root_record};
use crate::base::error::{Error, Result};
use crate::base::files;
use crate::toolkit::Machine;

pub const ROOT_VARIABLES: [&str; 2] = ["ROCM_PATH", "HIP_PATH"];

/// Every candidate but the setting's, in the order of preference, each examined only when reached.
pub fn candidates(machine: &Machine) -> impl Iterator<Item = Candidate<Rocm>> {
    let (context, settings) = (&machine.context, &machine.settings);
    let under = |source: &'static str| move |top: Utf8PathBuf| (top.join("bin/hipcc"), source);
    let standard = move || {
        let opt = settings.system_path("opt");
        let usr = Some(settings.system_path("usr"))
            .filter(|usr| usr.join("include/hip").exists() || usr.join("bin/hipcc").exists());
        Some(opt.join("rocm"))
            .filter(|dir| dir.exists())
            .into_iter()
            .chain(files::versioned_children(&opt, "rocm-"))
            .chain(usr)
    };
    let wheels = move |(site, source): (Utf8PathBuf, _)| {
        ["_rocm_sdk_devel", "_rocm_sdk_core"]
            .map(|name| site.join(name))
            .into_iter()
            .filter(|dir| dir.exists())
            .map(under(source))
    };
    (ROOT_VARIABLES.into_iter().filter_map(move |name| context.path_var(name).map(under(name))))
        .chain(lazily(|| programs::on_path(context, "hipcc")).map(|hipcc| (hipcc, "PATH")))
        .chain(lazily(standard).map(under("standard location")))
        .chain(lazily(|| python::active_site_packages(context)).flat_map(wheels))
        .map(|(path, source)| Candidate { found: Rocm::of(machine, &path), path, source: source.into() })
}

/// The ROCm to use, with what led to it.
pub fn choose(machine: &Machine) -> Result<(Rocm, String)> {
    let setting = machine.settings.hipcc.as_ref();
    if let Some(rocm) = root_record::binding(machine, setting, &ROOT_VARIABLES, |record| record.hipcc, Rocm::of)? {
        return Ok(rocm);
    }
    let Some(setting) = setting else {
        return first_found(candidates(machine), "ROCm").map_err(|error| error.fix("install it (on Debian and Ubuntu: apt-get install hipcc libamdhip64-dev), or name a hipcc in GPUSHIM_HIPCC"));
    };
    let program = setting.program(&machine.context, "hipcc");
    let rocm = if program.exists() || camino::Utf8Path::new(&setting.value).is_dir() {
        Rocm::of(machine, &program)
    } else {
        Err("no such file".into())
    };
    let wrong = |why| {
        Error::new(format!("{program} is not a HIP compiler: {why}"))
            .within(&setting.origin)
            .fix("give the path of a real hipcc")
    };
    Ok((rocm.map_err(wrong)?, setting.origin.to_string()))
}
