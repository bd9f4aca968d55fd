//! The variables that lead other tools to a root.

pub mod shells;
pub mod xla;

use std::collections::BTreeMap;

use camino::{Utf8Path, Utf8PathBuf};

use crate::base::error::{Error, Result};
use crate::base::{files, text};
use crate::model::arch::render;
use crate::model::compiler::HIP_CLANG;
use crate::rewrite::facts::cuda_targets::TargetFacts;
use crate::rewrite::facts::hip::misleading_variables;
use crate::run::caches::SCCACHE_BUSTER;
use crate::settings::context::Context;
use crate::settings::exported::{self, Exported};
use crate::toolkit::Machine;
use crate::toolkit::discover::rocm_install::Rocm;
use crate::toolkit::discover::toolkit::{Layout, Toolkit};
use crate::toolkit::discover::{libraries, python};
use crate::toolkit::probe::generated::{self, DRIVER_LIBRARIES};
use crate::toolkit::probe::gpu::is_stub_dir;
use crate::toolkit::root::{Contents, FINGERPRINT};

/// What hand-written Makefiles call the toolkit, with `/usr/local/cuda` as their default.
const MAKEFILE_ROOTS: [&str; 4] = ["CUDADIR", "CUDAPATH", "CUDA_DIR", "CUDA_INSTALL_PATH"];
/// In the order they must be loaded.
const PRELOADED: [&str; 3] = ["nvJitLink", "cublasLt", "cublas"];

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
pub type Variables = BTreeMap<String, Option<String>>;

/// `hip_fingerprint` is for an sccache that runs outside the shim.
pub fn variables(
    machine: &Machine,
    contents: &Contents,
    options: Options,
    hip_fingerprint: Option<String>,
) -> Result<Variables> {
    let root = crate::toolkit::root::cached(machine, contents)?;
    let exported = Exported { root: Some(root.clone()), ..Exported::default() };
    let mut builder = Builder { context: &machine.context, root: &root, exported, variables: Variables::new() };
    builder.prepend("PATH", [root.join("bin")])?;
    let active = python::active_site_packages(&machine.context).into_iter().map(|(site, _)| site);
    let toolkits_site = contents
        .toolkit
        .iter()
        .filter(|toolkit| toolkit.layout == Layout::Wheel)
        .map(|toolkit| files::parent(files::parent(&toolkit.top)).to_owned());
    let wheels = text::unique(toolkits_site.chain(active).flat_map(|site| python::wheel_lib_dirs(&site)));
    let mut loaded = wheels.clone();
    if let Some(toolkit) = &contents.toolkit {
        builder.add_cuda(machine, toolkit)?;
        loaded.extend(toolkit.lib_dirs());
    }
    if let Some(cudnn) = &contents.cudnn {
        builder.set_unless_valid("CUDNN_INCLUDE_DIR", root.join("include"));
        builder.set_unless_valid("CUDNN_LIBRARY", root.join("lib64/libcudnn.so"));
        // Its own folder may be a whole conda prefix's `lib`, which would shadow the system's libraries.
        loaded.extend((!loaded.iter().any(|dir| cudnn.library.starts_with(dir))).then(|| root.join("lib64")));
    }
    if let Some(rocm) = &contents.rocm {
        builder.add_hip(machine, rocm);
        loaded.push(files::parent(&rocm.runtime).into());
    }
    if let Some(sdk) = crate::toolkit::root::vulkan_sdk(machine) {
        builder.set("VULKAN_SDK", Some(sdk.into()));
    }
    if machine.context.which("ccache").is_some() {
        builder.set("CCACHE_COMPILERCHECK", Some(format!("{FINGERPRINT} %compiler%")));
    }
    if let Some(buster) = hip_fingerprint {
        let users = builder.users(SCCACHE_BUSTER).unwrap_or_default();
        builder.set(SCCACHE_BUSTER, Some(format!("{users}gpushim-{buster}")));
    }
    if options.preload {
        builder.prepend("LD_PRELOAD", preloads(&wheels)?)?;
    }
    if options.driver_stubs {
        loaded.push(driver_stubs(machine, &root)?);
    }
    let system = libraries::system_dirs(machine);
    builder.prepend("LD_LIBRARY_PATH", text::unique(loaded).into_iter().filter(|dir| !system.contains(dir)))?;
    Ok(builder.finish())
}

fn preloads(wheels: &[Utf8PathBuf]) -> Result<Vec<Utf8PathBuf>> {
    let found: Vec<_> =
        PRELOADED.iter().filter_map(|name| wheels.iter().find_map(|dir| libraries::versioned(dir, name))).collect();
    match found.iter().find(|library| library.as_str().contains(' ')) {
        _ if found.is_empty() => {
            Err(Error::new("--preload found no nvJitLink or cuBLAS wheel").fix("activate the virtualenv that has them"))
        }
        Some(library) => Err(Error::new(format!("LD_PRELOAD cannot hold {library}, which has a space in it"))),
        None => Ok(found),
    }
}

fn driver_stubs(machine: &Machine, root: &Utf8Path) -> Result<Utf8PathBuf> {
    let stub = |name| {
        Some((format!("lib{name}.so.1"), root.join(format!("lib64/stubs/lib{name}.so"))))
            .filter(|(_, stub)| stub.exists())
    };
    let stubs: Vec<_> = DRIVER_LIBRARIES.iter().filter_map(|library| stub(library.name)).collect();
    if stubs.is_empty() {
        return Err(Error::new("--driver-stubs needs a CUDA toolkit").fix("gpushim setup cuda"));
    }
    generated::links(machine, &stubs)
}

struct Builder<'a> {
    context: &'a Context,
    root: &'a Utf8Path,
    exported: Exported,
    variables: Variables,
}

impl Builder<'_> {
    fn users(&self, name: &str) -> Option<String> {
        self.context.var_os(name).map(|value| value.to_string_lossy().into_owned())
    }

    fn set(&mut self, name: &str, value: Option<String>) {
        self.exported.values.insert(name.into(), (value.clone(), self.users(name)));
        self.variables.insert(name.into(), value);
    }

    fn set_unless_set(&mut self, name: &str, value: impl Into<String>) {
        if self.context.var(name).is_none() {
            self.set(name, Some(value.into()));
        }
    }

    /// A path of the user's stays if something is there.
    fn set_unless_valid(&mut self, name: &str, path: Utf8PathBuf) {
        if path.exists() && !self.context.path_var(name).is_some_and(|theirs| theirs.exists()) {
            self.set(name, Some(path.into()));
        }
    }

    fn prepend(&mut self, name: &str, entries: impl IntoIterator<Item = Utf8PathBuf>) -> Result<()> {
        if self.context.var_os(name).is_some_and(|list| list.to_str().is_none()) {
            return Err(Error::new(format!("{name} is not valid UTF-8")));
        }
        let ours: Vec<String> = entries.into_iter().map(Into::into).collect();
        let theirs = self.users(name).unwrap_or_default();
        // To the loader an empty entry is the working directory, and a stub is a driver with no GPUs.
        let is_harmful =
            |entry: &&str| name == "LD_LIBRARY_PATH" && (entry.is_empty() || is_stub_dir(Utf8Path::new(entry)));
        let theirs = theirs.split(':').filter(|entry| !theirs.is_empty() && !is_harmful(entry));
        let list = text::join(ours.iter().map(String::as_str).chain(theirs), ":");
        if !list.is_empty() || self.context.actual(name).is_some() {
            self.variables.insert(name.into(), Some(list).filter(|list| !list.is_empty()));
        }
        self.exported.entries.extend((!ours.is_empty()).then(|| (name.into(), ours)));
        Ok(())
    }

    fn add_cuda(&mut self, machine: &Machine, toolkit: &Toolkit) -> Result<()> {
        let root = self.root;
        for name in crate::toolkit::discover::cuda::ROOT_VARIABLES {
            self.set(name, Some(root.to_string()));
        }
        for name in MAKEFILE_ROOTS {
            self.set_unless_valid(name, root.into());
        }
        // CMake would find conda's or the system's nvcc before it looked at PATH.
        self.set_unless_set("CUDACXX", root.join("bin/nvcc"));
        self.set_unless_valid("CUDA_INCLUDE_DIRS", root.join("include"));
        self.set_unless_valid("NVML_LIB_PATH", root.join("lib64/stubs/libnvidia-ml.so"));
        self.prepend("LIBRARY_PATH", [root.join("lib64"), root.join("lib64/stubs")])?;
        let flags = self.users("XLA_FLAGS").unwrap_or_default();
        if !xla::data_dir(&flags).is_some_and(xla::holds_libdevice) {
            self.set("XLA_FLAGS", Some(xla::with_data_dir(&flags, root)));
        }
        // Targets that cannot be built are the compile's to report, and no reason to have no environment.
        if let Ok(fitted) = TargetFacts::gather(machine, &toolkit.capabilities(machine)?)?.chosen_for_bazel() {
            self.set_unless_set("CUDA_BAZEL_ARCHS", render::bazel(&fitted.targets));
        }
        Ok(())
    }

    fn add_hip(&mut self, machine: &Machine, rocm: &Rocm) {
        let was_removed =
            |name: &&String| self.context.exported.is_ours(name, None) && self.context.actual(name).is_none();
        let removed: Vec<_> = self.context.exported.values.keys().filter(was_removed).cloned().collect();
        for name in misleading_variables(machine, rocm).into_iter().chain(removed.iter().map(String::as_str)) {
            self.set(name, None);
        }
        for name in crate::toolkit::discover::rocm::ROOT_VARIABLES.into_iter().filter(|_| !rocm.is_in_system_prefix()) {
            self.set(name, Some(rocm.top.to_string()));
        }
        self.set_unless_set("HIP_PLATFORM", "amd");
        if self.context.var("HIP_PLATFORM").is_none_or(|platform| platform == "amd") {
            self.set_unless_set("HIPCXX", self.root.join("bin").join(HIP_CLANG));
        }
    }

    /// Whatever an earlier export set and this one does not goes back to the user's value.
    fn finish(mut self) -> Variables {
        let earlier = &self.context.exported;
        for name in earlier.values.keys().chain(earlier.entries.keys()) {
            let users = self.users(name);
            self.variables.entry(name.clone()).or_insert(users);
        }
        self.variables.insert(exported::VARIABLE.into(), serde_json::to_string(&self.exported).ok());
        self.variables
    }
}
