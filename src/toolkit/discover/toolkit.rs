//! A CUDA toolkit's parts, whatever its layout.

use camino::{Utf8Path, Utf8PathBuf};

use super::{programs, root_record};
use crate::base::error::Result;
use crate::base::{files, text};
use crate::toolkit::probe::cache::stamp;
use crate::toolkit::probe::nvcc::Capabilities;
use crate::toolkit::{Machine, probe};

const LIBDEVICE: &str = "libdevice.10.bc";
const DEBIAN_TOP: &str = "lib/nvidia-cuda-toolkit";
/// Wheels that keep their own folder beside CUDA 13's shared one.
const COMPANION_WHEELS: [&str; 4] = ["cudnn", "nccl", "nvshmem", "cusparselt"];
/// How CUDA's files start, for the layout that mixes them with the system's.
const DEBIAN_HEADERS: &[&str] = &[
    "builtin_types",
    "cccl",
    "channel_descriptor",
    "common_functions",
    "cooperative_groups",
    "crt",
    "cuComplex",
    "cub",
    "cuda",
    "cudnn",
    "cufft",
    "cufile",
    "cupti",
    "curand",
    "cusolver",
    "cusparse",
    "device_",
    "driver_",
    "fatbinary",
    "host_config",
    "host_defines",
    "library_types",
    "math_constants",
    "math_functions",
    "mma.h",
    "nccl",
    "npp",
    "nv",
    "sm_",
    "surface_",
    "texture_",
    "thrust",
    "vector_",
];
const DEBIAN_LIBRARIES: &[&str] = &[
    "libcublas",
    "libcudadevrt",
    "libcudart",
    "libcudnn",
    "libcufft",
    "libcufile",
    "libculibos",
    "libcupti",
    "libcurand",
    "libcusolver",
    "libcusparse",
    "libnccl",
    "libnpp",
    "libnvJitLink",
    "libnvToolsExt",
    "libnvjpeg",
    "libnvptx",
    "libnvrtc",
    "libnvvm",
];

#[derive(Debug, Clone, Copy, Default, PartialEq)]
pub enum Layout {
    #[default]
    System,
    Debian,
    Conda,
    Wheel,
    HpcSdk,
}

impl std::fmt::Display for Layout {
    fn fmt(&self, f: &mut std::fmt::Formatter) -> std::fmt::Result {
        f.write_str(match self {
            Self::System => "NVIDIA's",
            Self::Debian => "Debian's",
            Self::Conda => "conda",
            Self::Wheel => "wheel",
            Self::HpcSdk => "HPC SDK",
        })
    }
}

#[derive(Debug, Clone, Default, PartialEq)]
pub struct Toolkit {
    /// What to run: the real nvcc, or a wrapper around it.
    pub compiler: Utf8PathBuf,
    pub layout: Layout,
    /// Holds `bin/nvcc.profile`.
    pub top: Utf8PathBuf,
    /// Holds `cuda_runtime.h`.
    pub include: Utf8PathBuf,
    /// Holds the runtime library.
    pub lib: Utf8PathBuf,
    pub libdevice: Utf8PathBuf,
    /// Prefixes with more headers and libraries, which nvcc does not search by itself.
    pub extras: Vec<Utf8PathBuf>,
    /// Changes when any part that shapes a compile does.
    pub identity: String,
}

/// The names under `targets/` that this machine's CPU goes by.
pub fn target_dirs() -> &'static [&'static str] {
    if cfg!(target_arch = "aarch64") { &["sbsa-linux", "aarch64-linux"] } else { &["x86_64-linux"] }
}

pub fn multiarch_lib(prefix: &Utf8Path) -> Utf8PathBuf {
    prefix.join(format!("lib/{}-linux-gnu", std::env::consts::ARCH))
}

impl Toolkit {
    /// The toolkit that `program` belongs to or leads to, or why there is none.
    pub fn of(machine: &Machine, program: &Utf8Path) -> Result<Self, String> {
        if !files::is_executable(program) {
            return Err(if files::parent(files::parent(program)).exists() {
                "no nvcc there"
            } else {
                "no such directory"
            }
            .into());
        }
        if programs::is_gpushim(program) {
            return Self::of(machine, &root_record::stands_for(program, |record| record.nvcc)?);
        }
        if let Some(compiler) = files::link_chain(program).find_map(|path| real_compiler(machine, path)) {
            return Self::around(files::parent(&compiler), compiler.clone());
        }
        if programs::is_compiler_cache(program) {
            return Err("it is a compiler cache".into());
        }
        let bin = probe::nvcc::wrapped_bin(machine, program).map_err(|error| error.cause)?;
        let bin = bin
            .and_then(|bin| bin.canonicalize_utf8().ok())
            .ok_or("it has no nvcc.profile beside it and leads to no real nvcc")?;
        Self::around(&bin, program.to_owned())
    }

    fn around(bin: &Utf8Path, compiler: Utf8PathBuf) -> Result<Self, String> {
        let top = files::parent(bin).to_owned();
        let (layout, extras) = layout_of(&top);
        let usr = files::parent(files::parent(&top));
        let mut homes: Vec<_> =
            target_dirs().iter().map(|target| top.join("targets").join(target)).chain([top.clone()]).collect();
        homes.extend(if layout == Layout::Debian { vec![usr.to_owned()] } else { extras.clone() });
        let home = homes
            .iter()
            .find(|home| home.join("include/cuda_runtime.h").exists())
            .ok_or("cuda_runtime.h is missing")?;
        let libdevice = ["nvvm/libdevice", "libdevice"].map(|dir| top.join(dir).join(LIBDEVICE));
        let libdevice = libdevice.into_iter().find(|path| path.exists()).ok_or("nvvm/libdevice is missing")?;
        let lib = if layout == Layout::Debian { multiarch_lib(usr) } else { lib_of(home) };
        let include = home.join("include");
        let parts = [
            bin.join("nvcc.profile"),
            bin.join("ptxas"),
            top.join("nvvm/bin/cicc"),
            include.join("cuda_runtime.h"),
            include.join("crt/host_config.h"),
        ];
        let identity = crate::base::digest::of(&(&compiler, &top, stamp(&compiler), parts.map(|part| stamp(&part))));
        let extras = extras.iter().filter(|extra| **extra != top).cloned().collect();
        Ok(Self { compiler, layout, top, include, lib, libdevice, extras, identity })
    }

    pub fn capabilities(&self, machine: &Machine) -> Result<Capabilities> {
        probe::nvcc::capabilities(machine, &self.compiler, &self.identity)
    }

    pub fn bin(&self) -> Utf8PathBuf {
        self.top.join("bin")
    }

    /// CUDA 12's wheels keep the runtime's headers in another wheel than the compiler.
    pub fn include_is_unknown_to_nvcc(&self) -> bool {
        self.layout == Layout::Wheel && !self.include.starts_with(&self.top)
    }

    pub fn include_dirs(&self) -> Vec<Utf8PathBuf> {
        text::unique(
            [self.include.clone()]
                .into_iter()
                .chain(self.extras.iter().map(|extra| extra.join("include")).filter(|dir| dir.exists())),
        )
    }

    pub fn lib_dirs(&self) -> Vec<Utf8PathBuf> {
        text::unique(
            [self.lib.clone()]
                .into_iter()
                .chain(self.extras.iter().map(|extra| lib_of(extra)).filter(|dir| dir.exists())),
        )
    }

    pub fn stubs(&self) -> Utf8PathBuf {
        self.lib.join("stubs")
    }

    /// The toolkit's own entries of one of its include directories.
    pub fn headers_in(&self, dir: &Utf8Path) -> Vec<Utf8PathBuf> {
        self.own_entries(dir, DEBIAN_HEADERS)
    }

    pub fn libraries_in(&self, dir: &Utf8Path) -> Vec<Utf8PathBuf> {
        self.own_entries(dir, DEBIAN_LIBRARIES)
    }

    fn own_entries(&self, dir: &Utf8Path, prefixes: &[&str]) -> Vec<Utf8PathBuf> {
        let mut entries = files::children(dir);
        entries.retain(|entry| {
            self.layout != Layout::Debian || prefixes.iter().any(|prefix| files::name(entry).starts_with(prefix))
        });
        entries
    }
}

fn lib_of(prefix: &Utf8Path) -> Utf8PathBuf {
    Some(prefix.join("lib64")).filter(|dir| dir.exists()).unwrap_or_else(|| prefix.join("lib"))
}

/// The nvcc with a profile that `path` is, or that a vendor's wrapper at `path` would run.
fn real_compiler(machine: &Machine, path: Utf8PathBuf) -> Option<Utf8PathBuf> {
    let has_profile = |nvcc: &Utf8PathBuf| nvcc.with_file_name("nvcc.profile").exists();
    let prefix = files::parent(files::parent(&path));
    let wrapped = match files::name(prefix) {
        _ if has_profile(&path) => return Some(path),
        "usr" => vec![prefix.join(DEBIAN_TOP)],
        "compilers" => {
            machine.context.path_var("NVHPC_CUDA_HOME").into_iter().chain(hpc_toolkits(files::parent(prefix))).collect()
        }
        _ => return None,
    };
    wrapped.into_iter().filter_map(|top| Some(top.join("bin").canonicalize_utf8().ok()?.join("nvcc"))).find(has_profile)
}

/// The toolkits of one HPC SDK release, its default first.
pub fn hpc_toolkits(release: &Utf8Path) -> Vec<Utf8PathBuf> {
    let cuda = release.join("cuda");
    let default = cuda.join("bin").canonicalize_utf8().ok().map(|bin| files::parent(&bin).to_owned());
    text::unique(default.into_iter().chain(files::versioned_children(&cuda, "")))
}

fn layout_of(top: &Utf8Path) -> (Layout, Vec<Utf8PathBuf>) {
    let above = files::parent(top);
    if top.ends_with(DEBIAN_TOP) {
        return (Layout::Debian, Vec::new());
    }
    if files::name(above) == "nvidia" && files::name(top) == "cuda_nvcc" {
        let shared = files::versioned_children(above, "cu");
        return (
            Layout::Wheel,
            files::children(above).into_iter().filter(|dir| dir.is_dir() && !shared.contains(dir)).collect(),
        );
    }
    if files::name(above) == "nvidia"
        && files::name(top).strip_prefix("cu").is_some_and(|major| major.parse::<u32>().is_ok())
    {
        return (
            Layout::Wheel,
            COMPANION_WHEELS.iter().map(|name| above.join(name)).filter(|dir| dir.exists()).collect(),
        );
    }
    let math = above.with_file_name("math_libs").join(files::name(top));
    if files::name(above) == "cuda" && math.exists() {
        let nccl = above.with_file_name("comm_libs").join(files::name(top)).join("nccl");
        return (Layout::HpcSdk, [math, nccl].into_iter().filter(|dir| dir.exists()).collect());
    }
    (if top.join("conda-meta").exists() { Layout::Conda } else { Layout::System }, Vec::new())
}
