//! The toolkit that a command runs with, as plain data. `toolkit/` finds it, and asks it questions.

use std::fmt;

use camino::Utf8PathBuf;
use serde::{Deserialize, Serialize};

use super::arch::Arch;
use super::arch::fit::Hardware;
use crate::base::cpu::Cpu;
use crate::base::version::Version;

#[derive(Debug, Clone)]
#[expect(clippy::large_enum_variant, reason = "a plan has one, behind an Rc")]
pub enum Toolchain {
    /// For a host compiler's command, `hardware` has only the toolkit's version.
    Cuda {
        toolkit: Toolkit,
        hardware: Hardware,
    },
    Rocm(Rocm),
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
    /// Where the layout keeps more headers and libraries, which nvcc does not search by itself.
    pub other_prefixes: Vec<Utf8PathBuf>,
    /// Prefixes with libraries that are no part of the toolkit, and never hide one of its own.
    pub supplements: Vec<Utf8PathBuf>,
    /// Changes when any part that shapes a compile does.
    pub identity: String,
    /// Present if the directories above are those for another CPU than this machine's.
    pub cross: Option<Cross>,
}

/// What an nvcc says that it can do.
#[derive(Debug, Clone, Default, Serialize, Deserialize)]
pub struct Capabilities {
    pub version: Version,
    /// Oldest first, with the `a` and `f` variants.
    pub archs: Vec<Arch>,
    /// The values of `-std`.
    pub dialects: Vec<String>,
    /// The values of `-Werror`.
    pub error_kinds: Vec<String>,
}

#[derive(Debug, Clone, Copy, PartialEq)]
pub struct Cross {
    pub cpu: Cpu,
    /// Without it sources compile, and only a link that brings its own runtime works.
    pub has_runtime: bool,
    /// The value for `-target-dir`, where nvcc would not take the right directory by itself.
    pub target_dir: Option<&'static str>,
}

#[derive(Debug, Clone, Copy, Default, PartialEq)]
pub enum Layout {
    /// One directory with everything, as NVIDIA's installer makes it.
    #[default]
    System,
    /// Spread over `/usr`.
    Debian,
    /// A conda environment, shared with other packages.
    Conda,
    /// Under `site-packages/nvidia`.
    Wheel,
    /// Part of NVIDIA's HPC SDK, which keeps the math libraries apart.
    HpcSdk,
}

impl fmt::Display for Layout {
    fn fmt(&self, f: &mut fmt::Formatter) -> fmt::Result {
        f.write_str(match self {
            Self::System => "NVIDIA's",
            Self::Debian => "Debian's",
            Self::Conda => "conda",
            Self::Wheel => "wheel",
            Self::HpcSdk => "HPC SDK",
        })
    }
}

#[derive(Debug, Clone, Default, PartialEq, Serialize)]
pub struct Rocm {
    /// The directory that holds `include/hip`.
    pub top: Utf8PathBuf,
    /// AMD is retiring it, so it may be missing.
    pub hipcc: Option<Utf8PathBuf>,
    pub clang: Utf8PathBuf,
    /// `libamdhip64.so`, perhaps with a version after it.
    pub runtime: Utf8PathBuf,
    /// The directory of `ocml.bc` and the other bitcode that is linked into each kernel.
    pub device_libs: Option<Utf8PathBuf>,
}
