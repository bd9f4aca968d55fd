//! One view of a CUDA toolkit and of a ROCm, so that each action is written once for both.

use std::collections::BTreeMap;

use camino::{Utf8Path, Utf8PathBuf};

use crate::base::error::Result;
use crate::base::{files, text};
use crate::catalog::{cuda_files, rocm_files};
use crate::model::vendor::Vendor;
use crate::toolkit::cuda::toolkit::{Layout, Toolkit};
use crate::toolkit::rocm::install::{Rocm, resource_home};
use crate::toolkit::root::entries::{Entry, Tree};
use crate::toolkit::root::{Contents, keep_nvtx_from_cccl};
use crate::toolkit::{Machine, cuda, libraries, rocm};

/// What nvcc runs or reads outside `bin`, by its path in a root.
const CUDA_PARTS: [&str; 4] = ["lib64/libcudadevrt.a", "lib64/libnvvm.so", "nvvm/bin", "nvvm/libdevice"];

/// The toolkit that was chosen for a `Vendor`.
pub enum Sdk {
    Cuda(Toolkit),
    Hip(Rocm),
}

/// An SDK's files and directories, by their paths in a root: `include/cuda.h`, `lib64/libcudart.so` and so on.
pub type Parts = BTreeMap<Utf8PathBuf, Entry>;

impl Sdk {
    pub fn choose(machine: &Machine, vendor: Vendor) -> Result<Self> {
        match vendor {
            Vendor::Cuda => cuda::choice::choose(machine).map(|choice| Self::Cuda(choice.toolkit)),
            Vendor::Hip => rocm::search::choose(machine).map(|(rocm, _)| Self::Hip(rocm)),
        }
    }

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

    /// The directories that hold its headers, unless it shares them with the rest of the system.
    pub fn own_include_dirs(&self) -> Vec<Utf8PathBuf> {
        match self {
            Self::Cuda(toolkit) if toolkit.layout != Layout::Debian => toolkit.include_dirs(),
            Self::Hip(rocm) if !rocm.is_in_system_prefix() => vec![rocm.top.join("include")],
            _ => Vec::new(),
        }
    }

    pub fn parts(&self, machine: &Machine) -> Parts {
        match self {
            Self::Cuda(toolkit) => {
                let mut tree = Tree::of(machine, &Contents::cuda(machine, toolkit));
                link_cupti(toolkit, &mut tree);
                link_added_headers(toolkit, &mut tree);
                keep_nvtx_from_cccl(&mut tree, toolkit);
                tree.entries
            }
            Self::Hip(rocm) => {
                let mut tree = Tree::default();
                link_rocm_headers(rocm, &mut tree);
                link_rocm_libraries(rocm, &mut tree);
                tree.entries
            }
        }
    }

    /// The files that shape a compile, besides the headers.
    pub fn tools(&self, parts: &Parts) -> Vec<Utf8PathBuf> {
        let mut tools = vec![self.compiler().to_owned()];
        match self {
            Self::Cuda(toolkit) => tools.extend(cuda_tools(toolkit, parts)),
            Self::Hip(rocm) => tools.extend(rocm_tools(rocm)),
        }
        tools.retain(|tool| tool.exists());
        text::unique(tools)
    }
}

/// NVIDIA's installers keep CUPTI apart from the other libraries.
fn link_cupti(toolkit: &Toolkit, tree: &mut Tree) {
    if toolkit.cross.is_some() {
        return;
    }
    for dir in ["include", "lib64"] {
        for path in files::children(&toolkit.top.join("extras/CUPTI").join(dir)) {
            tree.link(Utf8Path::new(dir).join(files::name(&path)), path);
        }
    }
}

/// A root has headers that include those of NCCL and the like by their full path, which Bazel takes for an undeclared
/// input. It puts a target's own directories before the toolkit's anyway, so links serve here.
fn link_added_headers(toolkit: &Toolkit, tree: &mut Tree) {
    for header in toolkit.supplements.iter().flat_map(|prefix| files::children(&prefix.join("include"))) {
        if let Some(entry @ Entry::Text(_)) = tree.entries.get_mut(&Utf8Path::new("include").join(files::name(&header)))
        {
            *entry = Entry::Link(header);
        }
    }
}

fn link_rocm_headers(rocm: &Rocm, tree: &mut Tree) {
    for header in files::children(&rocm.top.join("include")) {
        let name = files::name(&header);
        let belongs_to_rocm =
            !rocm.is_in_system_prefix() || rocm_files::HEADERS.iter().any(|start| name.starts_with(start));
        if belongs_to_rocm {
            tree.link(format!("include/{name}"), header);
        }
    }
}

/// Gives each shared library its plain name `libNAME.so`, even if only `libNAME.so.5` is installed.
fn link_rocm_libraries(rocm: &Rocm, tree: &mut Tree) {
    let dir = files::parent(&rocm.runtime);
    // An installed `libNAME.so` sorts before its versions, and a tree keeps the first link that gets a name.
    for path in files::children(dir) {
        let Some(name) = libraries::name_of_shared(files::name(&path)) else {
            continue;
        };
        let mut library = path.clone();
        if path.extension() != Some("so") {
            library = libraries::versioned(dir, name).unwrap_or(library);
        }
        tree.link(format!("lib64/lib{name}.so"), library);
    }
}

fn cuda_tools(toolkit: &Toolkit, parts: &Parts) -> Vec<Utf8PathBuf> {
    let mut tools = vec![toolkit.bin().join("nvcc"), toolkit.bin().join("nvcc.profile")];
    let in_bin = cuda_files::run_by_nvcc().map(|name| Utf8Path::new("bin").join(name));
    for path in in_bin.chain(CUDA_PARTS.map(Utf8PathBuf::from)) {
        if let Some(Entry::Link(target)) = parts.get(&path) {
            tools.push(target.clone());
        }
    }
    tools
}

fn rocm_tools(rocm: &Rocm) -> Vec<Utf8PathBuf> {
    let clang = rocm.clang.canonicalize_utf8().unwrap_or_else(|_| rocm.clang.clone());
    let mut tools: Vec<_> = rocm_files::RUN_BY_CLANG.iter().map(|name| clang.with_file_name(name)).collect();
    for resource_dir in resource_home(&clang).iter().flat_map(|home| files::children(home)) {
        tools.push(resource_dir.join("include"));
    }
    tools.extend(rocm.device_libs.clone());
    tools.push(clang);
    tools
}
