//! The compilers that gpushim stands in for.

use std::ffi::OsStr;

/// The shim's name for ROCm's clang. CMake refuses any HIP compiler with "hipcc" in its path.
pub const HIP_CLANG: &str = "hipclang++";

#[derive(Debug, Clone, Copy, PartialEq)]
pub enum Compiler {
    Nvcc,
    Hipcc,
    /// ROCm's clang, with no hipcc in between.
    HipClang,
}

impl Compiler {
    pub const ALL: [Self; 3] = [Self::Nvcc, Self::Hipcc, Self::HipClang];

    /// The file name under which gpushim answers as this compiler.
    pub fn name(self) -> &'static str {
        match self {
            Self::Nvcc => "nvcc",
            Self::Hipcc => "hipcc",
            Self::HipClang => HIP_CLANG,
        }
    }

    pub fn named(name: &OsStr) -> Option<Self> {
        Self::ALL.into_iter().find(|compiler| name == compiler.name())
    }
}
