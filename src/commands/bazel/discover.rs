//! At fetch time: each vendor's compiler and GPUs, and what the actions need of the user's settings.

use std::collections::BTreeMap;

use camino::Utf8PathBuf;
use serde_json::{Value, json};

use super::vendor::{Sdk, Vendor};
use crate::base::error::{Error, Result};
use crate::base::{report, text};
use crate::rewrite::facts::{cuda_targets, hip};
use crate::settings::config;
use crate::toolkit::Machine;
use crate::toolkit::discover::{cuda, programs, rocm};
use crate::toolkit::probe::{amd, gpu};
use crate::toolkit::root::tree::Entry;

/// Goes up, here and in `bazel/private/repositories.bzl`, when the arguments of any step change.
const PROTOCOL: u32 = 1;
/// These say where a ROCm's parts are, so every action on that ROCm needs them.
const ROCM_PARTS: [&str; 3] = ["HIP_CLANG_PATH", "HIP_DEVICE_LIB_PATH", "DEVICE_LIB_PATH"];
const OTHER_VARIABLES: &[&str] = &[
    "CONDA_PREFIX",
    "CUDA_VISIBLE_DEVICES",
    "GPUSHIM_CONFIG",
    "HIP_VISIBLE_DEVICES",
    "HSA_OVERRIDE_GFX_VERSION",
    "NVHPC_CUDA_HOME",
    "NVHPC_ROOT",
    "PATH",
    "ROCR_VISIBLE_DEVICES",
    "VIRTUAL_ENV",
];

/// Print what this machine has, as JSON
#[derive(clap::Args)]
pub struct Args {
    #[arg(long)]
    protocol: u32,
    /// Where to put a copy of gpushim for the actions, which then read no settings file beside it
    #[arg(long)]
    copy: Utf8PathBuf,
}

pub fn run(machine: &Machine, args: Args) -> Result<()> {
    let context = &machine.context;
    if args.protocol != PROTOCOL {
        return Err(Error::new(format!("{} and the Bazel module are of different versions", context.executable))
            .fix("install the module's version of gpushim, or name one in --repo_env=GPUSHIM=PATH"));
    }
    Entry::Copy(context.executable.clone()).write(&args.copy)?;
    let variables = (config::KEYS.iter().map(|key| config::variable(key)))
        .chain(
            (cuda::ROOT_VARIABLES.iter().chain(&rocm::ROOT_VARIABLES).chain(&ROCM_PARTS).chain(OTHER_VARIABLES))
                .chain(list_variables(Vendor::Cuda).iter().chain(&list_variables(Vendor::Hip)))
                .map(|name| name.to_string()),
        )
        .chain(crate::settings::variables::shaping_a_compile().map(String::from))
        .collect::<Vec<_>>();
    let settings_files = (context.shims.iter().map(|shim| shim.with_file_name(config::FILE_NAME)))
        .chain(context.config_home().map(|dir| dir.join(config::FILE_NAME)))
        .chain(context.path_var("GPUSHIM_CONFIG"));
    report::print_json(&json!({
        "variables": variables,
        "files": settings_files.chain([context.executable.clone()]).collect::<Vec<_>>(),
        "toolchains": {"cuda": toolchain(machine, Vendor::Cuda)?, "hip": toolchain(machine, Vendor::Hip)?},
    }))
}

/// The attributes of `gpu_toolchain`. A missing vendor is part of the answer: a flag may yet name its compiler.
fn toolchain(machine: &Machine, vendor: Vendor) -> Result<Value> {
    let gpus = match vendor {
        Vendor::Cuda => gpu::detect(machine).map(|found| (text::join(found.archs(), ","), found.trouble))?,
        Vendor::Hip => {
            amd::gpus(machine).map_or_else(|why| (String::new(), Some(why)), |gpus| (text::join(gpus, ","), None))
        }
    };
    gpus.1.iter().for_each(|trouble| report::notice(format_args!("no GPU found: {trouble}")));
    let mut attributes = json!({"gpus": gpus.0, "target_env": target_variables(machine, vendor)});
    match vendor.choose(machine) {
        Ok(sdk) => attributes["compiler"] = json!(path_that_leads_to(machine, vendor, &sdk)),
        Err(error) => attributes["problem"] = json!(text::join([error.cause].into_iter().chain(error.fix), "\nfix: ")),
    }
    if vendor == Vendor::Hip {
        attributes["compiler_env"] = json!(values(machine, ROCM_PARTS));
    }
    Ok(attributes)
}

/// The compiler's path before links were resolved, so that a build follows `/usr/local/cuda` when that is moved.
fn path_that_leads_to(machine: &Machine, vendor: Vendor, sdk: &Sdk) -> Utf8PathBuf {
    let named = vendor.setting(&mut machine.settings.clone()).take();
    let named = named.map(|setting| setting.program(&machine.context, vendor.key()));
    let searched = || match sdk {
        Sdk::Cuda(toolkit) => cuda::candidates(machine).find(|it| it.found.as_ref() == Ok(toolkit)).map(|it| it.path),
        Sdk::Hip(rocm) => rocm::candidates(machine).find(|it| it.found.as_ref() == Ok(rocm)).map(|it| it.path),
    };
    let is_the_compiler = |path: &Utf8PathBuf| {
        !programs::is_gpushim(path)
            && path.canonicalize_utf8().is_ok_and(|real| sdk.compiler().canonicalize_utf8().ok() == Some(real))
    };
    named
        .filter(is_the_compiler)
        .or_else(|| searched().filter(is_the_compiler))
        .unwrap_or_else(|| sdk.compiler().into())
}

fn list_variables(vendor: Vendor) -> Vec<&'static str> {
    match vendor {
        Vendor::Cuda => cuda_targets::VARIABLES.map(|(name, _)| name).into(),
        Vendor::Hip => hip::VARIABLES.into(),
    }
}

/// Every list of targets that is set. They are fitted later, when the flags have said which toolkit it is.
fn target_variables(machine: &Machine, vendor: Vendor) -> BTreeMap<String, String> {
    let settings = &machine.settings;
    let default = if vendor == Vendor::Cuda { ("arch", &settings.arch) } else { ("hip_arch", &settings.hip_arch) };
    let own = [default, ("force_arch", &settings.force_arch)];
    let own = own.into_iter().filter_map(|(key, list)| Some((config::variable(key), list.clone()?.value)));
    own.chain(values(machine, list_variables(vendor))).collect()
}

fn values(machine: &Machine, names: impl IntoIterator<Item = &'static str>) -> BTreeMap<String, String> {
    names.into_iter().filter_map(|name| Some((name.into(), machine.context.var(name)?.into()))).collect()
}
