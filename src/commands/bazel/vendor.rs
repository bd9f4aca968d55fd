//! One view of a CUDA toolkit and of a ROCm.

use camino::{Utf8Path, Utf8PathBuf};

use crate::base::error::Result;
use crate::base::files;
use crate::model::compiler::Compiler;
use crate::settings::config::{Setting, Settings};
use crate::toolkit::Machine;
use crate::toolkit::discover::rocm_install::Rocm;
use crate::toolkit::discover::toolkit::{Layout, Toolkit};
use crate::toolkit::discover::{cuda, libraries, rocm};
use crate::toolkit::root::Contents;
use crate::toolkit::root::tree::{Entry, Tree};

/// What nvcc runs or reads, as a root names it.
const CUDA_TOOLS: &[&str] = &[
    "bin/cicc",
    "bin/crt",
    "bin/cudafe++",
    "bin/fatbinary",
    "bin/nvlink",
    "bin/ptxas",
    "lib64/libcudadevrt.a",
    "lib64/libnvvm.so",
    "nvvm/bin",
    "nvvm/libdevice",
];
const LLVM_TOOLS: &[&str] = &["clang-offload-bundler", "lld", "llvm-link", "llvm-mc"];
/// How ROCm's headers start, where they are mixed with the system's.
const ROCM_HEADERS: &[&str] = &["amd_comgr", "hip", "hsa", "miopen", "rccl", "roc", "thrust"];

#[derive(Clone, Copy, PartialEq, clap::ValueEnum)]
pub enum Vendor {
    Cuda,
    Hip,
}

impl Vendor {
    /// The key of the setting that names the compiler, which is also the name of Bazel's flag.
    pub fn key(self) -> &'static str {
        if self == Self::Cuda { "nvcc" } else { "hipcc" }
    }

    /// hipcc would put the arguments through a shell, so HIP goes straight to clang.
    pub fn compiler(self) -> Compiler {
        if self == Self::Cuda { Compiler::Nvcc } else { Compiler::HipClang }
    }

    pub fn setting(self, settings: &mut Settings) -> &mut Option<Setting> {
        if self == Self::Cuda { &mut settings.nvcc } else { &mut settings.hipcc }
    }

    pub fn choose(self, machine: &Machine) -> Result<Sdk> {
        Ok(match self {
            Self::Cuda => Sdk::Cuda(cuda::choose(machine)?.0),
            Self::Hip => Sdk::Hip(rocm::choose(machine)?.0),
        })
    }
}

#[derive(PartialEq)]
pub enum Sdk {
    Cuda(Toolkit),
    Hip(Rocm),
}

/// Files and directories by name, under `include`, `lib64` and others as in a root.
pub type Parts = std::collections::BTreeMap<Utf8PathBuf, Entry>;

impl Sdk {
    pub fn compiler(&self) -> &Utf8Path {
        match self {
            Self::Cuda(toolkit) => &toolkit.compiler,
            Self::Hip(rocm) => rocm.compiler(),
        }
    }

    pub fn top(&self) -> &Utf8Path {
        match self {
            Self::Cuda(toolkit) => &toolkit.top,
            Self::Hip(rocm) => &rocm.top,
        }
    }

    /// The directories that hold its headers and nobody else's.
    pub fn own_include_dirs(&self) -> Vec<Utf8PathBuf> {
        match self {
            Self::Cuda(toolkit) if toolkit.layout != Layout::Debian => toolkit.include_dirs(),
            Self::Hip(rocm) if !rocm.is_in_system_prefix() => vec![rocm.top.join("include")],
            _ => Vec::new(),
        }
    }

    pub fn parts(&self, machine: &Machine) -> Parts {
        match self {
            Self::Cuda(toolkit) => Tree::of(machine, &Contents::cuda(machine, toolkit)).entries,
            Self::Hip(rocm) => {
                let mut tree = Tree::default();
                let is_rocms = |path: &Utf8PathBuf| {
                    !rocm.is_in_system_prefix() || ROCM_HEADERS.iter().any(|start| files::name(path).starts_with(start))
                };
                for header in files::children(&rocm.top.join("include")).into_iter().filter(is_rocms) {
                    tree.link(format!("include/{}", files::name(&header)), header);
                }
                let dir = files::parent(&rocm.runtime);
                for path in files::children(dir) {
                    let Some((name, _)) =
                        files::name(&path).strip_prefix("lib").and_then(|rest| rest.split_once(".so"))
                    else {
                        continue;
                    };
                    // A plain name sorts before its versions, and the first link stays.
                    let library = if path.extension() == Some("so") { None } else { libraries::versioned(dir, name) };
                    tree.link(format!("lib64/lib{name}.so"), library.unwrap_or_else(|| path.clone()));
                }
                tree.entries
            }
        }
    }

    /// What shapes a compile, besides the headers.
    pub fn tools(&self, parts: &Parts) -> Vec<Utf8PathBuf> {
        let mut tools = vec![self.compiler().to_owned()];
        match self {
            Self::Cuda(toolkit) => {
                tools.extend(["nvcc", "nvcc.profile"].map(|name| toolkit.bin().join(name)));
                tools.extend(CUDA_TOOLS.iter().filter_map(|name| match parts.get(Utf8Path::new(name))? {
                    Entry::Link(target) => Some(target.clone()),
                    _ => None,
                }));
            }
            Self::Hip(rocm) => {
                let clang = rocm.clang.canonicalize_utf8().unwrap_or_else(|_| rocm.clang.clone());
                tools.extend(LLVM_TOOLS.iter().map(|name| clang.with_file_name(name)));
                let resources = files::children(&files::parent(files::parent(&clang)).join("lib/clang"));
                tools.extend(resources.iter().map(|dir| dir.join("include")));
                tools.extend(rocm.device_libs.iter().cloned().chain([clang]));
            }
        }
        tools.retain(|tool| tool.exists());
        crate::base::text::unique(tools)
    }
}
