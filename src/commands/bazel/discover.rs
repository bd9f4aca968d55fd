//! The step that runs when Bazel fetches a repository. It copies gpushim, or finds a vendor's compiler and GPUs.
//!
//! Only this step sees the environment of the shell that runs Bazel. Actions get just the variables that
//! `bazel/private/actions.bzl` gives them, so whatever they need of the user's settings has to be in this answer.

use std::collections::BTreeMap;
use std::os::unix::fs::MetadataExt;

use camino::{Utf8Path, Utf8PathBuf};
use serde::Serialize;

use super::sdk::Sdk;
use crate::base::error::{Error, Result};
use crate::base::{files, text};
use crate::model::vendor::Vendor;
use crate::rewrite::facts::{cuda_targets, hip};
use crate::settings::context::Context;
use crate::settings::{config, variables};
use crate::toolkit::candidate::Candidate;
use crate::toolkit::cuda::installed::{self, Install, Product};
use crate::toolkit::gpu::{self, amd};
use crate::toolkit::root::entries::Entry;
use crate::toolkit::{Machine, cuda, programs, rocm};

/// The version of the steps' arguments. Raise the number in that file when the arguments of any step change.
/// `bazel/private/repositories.bzl` reads the same file. It is under `src` so that every kind of package holds it.
const PROTOCOL: u32 = include!("protocol.txt");

/// These say where a ROCm's parts are, so they are handed to every action that uses that ROCm.
const ROCM_PARTS: [&str; 3] = ["HIP_CLANG_PATH", "HIP_DEVICE_LIB_PATH", "DEVICE_LIB_PATH"];

/// These steer the search for toolkits, GPUs and settings. Actions get what was found, so they do not need them.
const SEARCH_VARIABLES: &[&str] = &[
    "CONDA_PREFIX",
    "CUDA_VISIBLE_DEVICES",
    "GPUSHIM_CONFIG",
    "HIP_VISIBLE_DEVICES",
    "HOME",
    "HSA_OVERRIDE_GFX_VERSION",
    "NVHPC_CUDA_HOME",
    "NVHPC_ROOT",
    "PATH",
    "ROCR_VISIBLE_DEVICES",
    "VIRTUAL_ENV",
    "XDG_DATA_HOME",
];

type Variables = BTreeMap<String, String>;

/// The answer that `bazel/private/repositories.bzl` reads as JSON.
#[derive(Serialize)]
pub struct Discovery {
    /// Bazel fetches again when one of these changes.
    variables: Vec<String>,
    /// The same for files, which need not exist yet.
    files: Vec<Utf8PathBuf>,
    /// The same for the names in directories.
    directories: Vec<Utf8PathBuf>,
    toolchain: Option<Toolchain>,
    /// For the user, and not part of the JSON.
    #[serde(skip)]
    pub notices: Vec<String>,
}

/// The attributes of one `gpu_toolchain`, which `bazel/toolchain.bzl` describes.
#[derive(Default, Serialize)]
struct Toolchain {
    gpus: String,
    target_env: Variables,
    #[serde(skip_serializing_if = "Option::is_none")]
    compiler: Option<Utf8PathBuf>,
    #[serde(skip_serializing_if = "Option::is_none")]
    problem: Option<String>,
    #[serde(skip_serializing_if = "Option::is_none")]
    compiler_env: Option<Variables>,
    #[serde(skip_serializing_if = "Option::is_none")]
    data_home: Option<Utf8PathBuf>,
    installs: Vec<String>,
}

/// Looks for what the machine has of `vendor`, and puts a copy of gpushim at `copy`. The actions run that copy, so a
/// settings file beside the original cannot reach them.
pub fn run(machine: &Machine, protocol: u32, copy: Option<&Utf8Path>, vendor: Option<Vendor>) -> Result<Discovery> {
    let executable = &machine.context.executable;
    if protocol != PROTOCOL {
        return Err(Error::unsupported(format!("{executable} and the Bazel module are of different versions"))
            .fix("install the module's version of gpushim, or name one in --repo_env=GPUSHIM=PATH"));
    }
    if let Some(copy) = copy {
        Entry::Copy(executable.clone()).write(copy)?;
    }

    let mut notices = Vec::new();
    let toolchain = vendor.map(|vendor| toolchain(machine, vendor, &mut notices)).transpose()?;
    let mut files = watched_files(&machine.context);
    let directories = Vec::from_iter(installed::home(&machine.context).filter(|_| vendor == Some(Vendor::Cuda)));
    // An install counts from when its record is written, which is some time after its directory was made.
    files.extend(
        directories
            .iter()
            .flat_map(|home| files::children(home))
            .filter(|dir| dir.is_dir())
            .map(|dir| dir.join(installed::RECORD)),
    );
    Ok(Discovery { variables: watched_variables(), files, directories, toolchain, notices })
}

fn watched_variables() -> Vec<String> {
    let mut names = Vec::new();
    names.extend(cuda::search::ROOT_VARIABLES);
    names.extend(rocm::variables::ROOTS);
    names.push(rocm::compiler::LIST_FILE_VARIABLE);
    names.extend(ROCM_PARTS);
    names.extend(SEARCH_VARIABLES);
    names.extend(target_list_variables(Vendor::Cuda));
    names.extend(target_list_variables(Vendor::Hip));
    // These are watched because the compilers that this step probes see them. They are deliberately kept from the
    // actions, as Bazel keeps `CPATH` from its own C++ actions. They name files that Bazel does not track, and they
    // would put one user's shell into cache keys that all share: conda's activation, for one, writes an absolute path
    // into `NVCC_PREPEND_FLAGS`. A build gives such flags through `copts`, `--copt` or its C++ toolchain.
    names.extend(variables::shaping_a_compile());

    let own_settings = config::KEYS.iter().map(|key| config::variable(key.name));
    own_settings.chain(names.into_iter().map(String::from)).collect()
}

/// Every place where a settings file would be read, a file that lists AMD GPUs, and gpushim itself.
fn watched_files(context: &Context) -> Vec<Utf8PathBuf> {
    let mut files: Vec<_> = context.shims.iter().map(|shim| shim.with_file_name(config::FILE_NAME)).collect();
    files.extend(context.config_home().map(|dir| dir.join(config::FILE_NAME)));
    files.extend(context.path_var("GPUSHIM_CONFIG"));
    files.extend(context.path_var(rocm::compiler::LIST_FILE_VARIABLE));
    files.push(context.executable.clone());
    files
}

/// A missing compiler is not an error here. The build may name one with a flag.
fn toolchain(machine: &Machine, vendor: Vendor, notices: &mut Vec<String>) -> Result<Toolchain> {
    let mut toolchain = Toolchain { target_env: target_lists(machine, vendor), ..Toolchain::default() };
    let mut gpu_trouble = None;
    match vendor {
        Vendor::Cuda => {
            let detection = gpu::nvidia::detect(machine)?;
            toolchain.gpus = text::join(detection.archs(), ",");
            gpu_trouble = detection.trouble;
            toolchain.data_home = machine.context.data_home().map(|dir| files::parent(&dir).to_owned());
            toolchain.installs = installed_libraries(&machine.context);
        }
        Vendor::Hip => {
            match amd::gpus(machine) {
                Ok(gpus) => toolchain.gpus = text::join(gpus, ","),
                Err(trouble) => gpu_trouble = Some(trouble),
            }
            toolchain.compiler_env = Some(values_of(machine, ROCM_PARTS));
        }
    }
    if let Some(trouble) = gpu_trouble {
        notices.push(format!("no GPU found: {trouble}"));
    }

    match Sdk::choose(machine, vendor) {
        Ok(sdk) => toolchain.compiler = Some(unresolved_compiler(machine, vendor, &sdk)),
        Err(Error { cause, fix: Some(fix), .. }) => toolchain.problem = Some(format!("{cause}\nfix: {fix}")),
        Err(Error { cause, .. }) => toolchain.problem = Some(cause),
    }
    Ok(toolchain)
}

/// A line for each library that `setup` installed. The toolkit is laid out again when one of them changes.
fn installed_libraries(context: &Context) -> Vec<String> {
    let mut installs = installed::every(context);
    installs.retain(|install| matches!(install.record.product, Product::Library | Product::Cudnn));
    // The time tells apart two installs that have had the same directory.
    let written = |install: &Install| install.dir.join(installed::RECORD).metadata().map_or(0, |record| record.mtime());
    installs.iter().map(|install| format!("{} {}", files::name(&install.dir), written(install))).collect()
}

/// The compiler's path before links were resolved, so that a build follows `/usr/local/cuda` when that link is moved.
fn unresolved_compiler(machine: &Machine, vendor: Vendor, sdk: &Sdk) -> Utf8PathBuf {
    if let Some(setting) = vendor.compiler_setting(&machine.settings) {
        let named = setting.program(&machine.context, vendor.key());
        if leads_to_compiler(&named, sdk) {
            return named;
        }
    }
    let searched = match sdk {
        Sdk::Cuda(toolkit) => where_found(cuda::search::candidates(machine), toolkit),
        Sdk::Hip(rocm) => where_found(rocm::search::candidates(machine), rocm),
    };
    match searched {
        Some(path) if leads_to_compiler(&path, sdk) => path,
        _ => sdk.compiler().to_owned(),
    }
}

fn where_found<T: PartialEq>(mut candidates: impl Iterator<Item = Candidate<T>>, wanted: &T) -> Option<Utf8PathBuf> {
    let candidate = candidates.find(|candidate| candidate.found.as_ref() == Ok(wanted))?;
    Some(candidate.path)
}

fn leads_to_compiler(path: &Utf8Path, sdk: &Sdk) -> bool {
    match (path.canonicalize_utf8(), sdk.compiler().canonicalize_utf8()) {
        (Ok(real), Ok(compiler)) => real == compiler && !programs::is_gpushim(path),
        _ => false,
    }
}

/// The variables in which other tools, such as CMake and PyTorch, list a vendor's targets.
fn target_list_variables(vendor: Vendor) -> Vec<&'static str> {
    match vendor {
        Vendor::Cuda => cuda_targets::VARIABLES.map(|(name, _)| name).into(),
        Vendor::Hip => hip::VARIABLES.into(),
    }
}

/// Every list of targets that is set. The `settings` step picks one, when Bazel's flags have said which toolkit it is.
fn target_lists(machine: &Machine, vendor: Vendor) -> Variables {
    let settings = &machine.settings;
    let default = match vendor {
        Vendor::Cuda => ("arch", &settings.arch),
        Vendor::Hip => ("hip_arch", &settings.hip_arch),
    };
    let mut lists = values_of(machine, target_list_variables(vendor));
    for (key, setting) in [default, ("force_arch", &settings.force_arch)] {
        if let Some(setting) = setting {
            lists.insert(config::variable(key), setting.value.clone());
        }
    }
    lists
}

/// The variables among `names` that are set.
fn values_of(machine: &Machine, names: impl IntoIterator<Item = &'static str>) -> Variables {
    names.into_iter().filter_map(|name| Some((name.into(), machine.context.var(name)?.into()))).collect()
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn the_fetch_watches_every_variable_that_shapes_a_compile() {
        let watched = watched_variables();
        for name in variables::shaping_a_compile() {
            assert!(watched.iter().any(|watched| watched == name), "{name}");
        }
    }
}
