//! The environment of `gpushim run` and `gpushim env`: the variables that lead other tools to a root.

mod builder;
mod cuda;
mod loader;
pub mod shells;
pub mod xla;

use std::collections::BTreeMap;
use std::ffi::{OsStr, OsString};
use std::io;
use std::process::Command;

use camino::{Utf8Path, Utf8PathBuf};

use self::builder::Builder;
use crate::base::error::Result;
use crate::base::report;
use crate::model::compiler::HIP_CLANG;
use crate::rewrite::facts::hip::misleading_variables;
use crate::run::caches;
use crate::settings::config::Log;
use crate::sys::process;
use crate::toolkit::Machine;
use crate::toolkit::discover::rocm;
use crate::toolkit::discover::rocm_install::Rocm;
use crate::toolkit::root::{self, Contents};

/// Where `execvp` looks when there is no PATH.
const DEFAULT_PATH: [&str; 2] = ["/bin", "/usr/bin"];

#[derive(Debug, Clone, Copy, Default, clap::Args)]
pub struct Options {
    /// Preload the wheels' nvJitLink and cuBLAS, so that a system toolkit's older copies cannot win
    #[arg(long)]
    pub preload: bool,
    /// Put stand-ins for libcuda.so.1 and libnvidia-ml.so.1 on the library path, for CI with no GPU
    #[arg(long)]
    pub driver_stubs: bool,
}

/// Variables to set, or with `None` to remove.
pub type Variables = BTreeMap<String, Option<OsString>>;

pub struct Environment {
    pub root: Utf8PathBuf,
    pub variables: Variables,
}

impl Environment {
    /// Becomes `program`, and so returns only if that could not be started.
    pub fn exec(&self, program: &OsStr, arguments: &[OsString]) -> io::Error {
        let mut command = Command::new(program);
        process::change_environment(&mut command, &self.variables);
        process::exec(command.args(arguments))
    }
}

/// Finds the toolkits, makes their root, and works out the variables.
pub fn build(machine: &Machine, options: Options) -> Result<Environment> {
    let contents = Contents::discover(machine)?;
    if contents.is_empty() && machine.settings.log != Log::Quiet {
        report::notice("no CUDA toolkit and no ROCm found; `gpushim doctor` says more");
    }
    let root = root::cached(machine, &contents)?;
    let mut builder = Builder::new(&machine.context, &root);

    let mut programs = vec![root.join("bin")];
    if machine.context.var_os("PATH").is_none() {
        programs.extend(DEFAULT_PATH.map(Utf8PathBuf::from));
    }
    builder.prepend("PATH", programs);

    if let Some(toolkit) = &contents.toolkit {
        cuda::add_variables(&mut builder, machine, toolkit, &root)?;
    }
    if contents.cudnn.is_some() {
        builder.set_unless_valid("CUDNN_INCLUDE_DIR", &root.join("include"));
        builder.set_unless_valid("CUDNN_LIBRARY", &root.join("lib64/libcudnn.so"));
    }
    if let Some(rocm) = &contents.rocm {
        add_hip_variables(&mut builder, machine, rocm, &root);
    }
    if let Some(sdk) = root::vulkan_sdk(machine) {
        builder.set("VULKAN_SDK", sdk);
    }
    for (name, value) in caches::outer_variables(machine) {
        builder.set(&name, value);
    }
    loader::add_variables(&mut builder, machine, &contents, &root, options)?;
    Ok(Environment { variables: builder.finish(), root })
}

fn add_hip_variables(builder: &mut Builder, machine: &Machine, rocm: &Rocm, root: &Utf8Path) {
    let context = &machine.context;
    for name in misleading_variables(machine, rocm) {
        builder.remove(name);
    }
    // A variable that an earlier export removed is not there to be found misleading, but must not come back.
    for name in context.exported.values.keys() {
        if context.actual(name).is_none() && context.exported.is_ours(name, None) {
            builder.remove(name);
        }
    }
    if !rocm.is_in_system_prefix() {
        for name in rocm::ROOT_VARIABLES {
            builder.set(name, rocm.top.as_str());
        }
    }
    builder.set_unless_set("HIP_PLATFORM", "amd");
    if context.var("HIP_PLATFORM").is_none_or(|platform| platform == "amd") {
        builder.set_unless_set("HIPCXX", root.join("bin").join(HIP_CLANG));
    }
}
