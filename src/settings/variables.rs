//! The environment variables that shape a compile without showing on its command line.
//!
//! This is the only such list. The probe cache, the keys of compiler caches and Bazel's fetch all read it, so a
//! variable that is added here reaches all three.

use std::ffi::OsStr;

use super::context::Context;

/// nvcc reads these as if they were arguments. gpushim parses them, so their effect shows in a plan.
pub const NVCC_ARGUMENTS: &[&str] = &["NVCC_APPEND_FLAGS", "NVCC_CCBIN", "NVCC_PREPEND_FLAGS"];

/// nvcc passes these to its steps. `nvcc.profile` extends most of them, and keeps what the environment had.
const NVCC_STEPS: &[&str] =
    &["CUDAFE_FLAGS", "INCLUDES", "LIBRARIES", "NVVM_FLAGS", "OCG_FLAGS", "PTXAS_FLAGS", "SYSTEM_INCLUDES"];

/// These choose the headers and programs of GCC and clang, or the compiler behind an MPI wrapper.
const HOST_COMPILER: &[&str] = &[
    "CCC_OVERRIDE_OPTIONS",
    "COMPILER_PATH",
    "CPATH",
    "CPLUS_INCLUDE_PATH",
    "C_INCLUDE_PATH",
    "GCC_EXEC_PREFIX",
    "MPICH_CXX",
    "OMPI_CXX",
];

/// hipcc turns these into arguments for clang.
const HIPCC: &[&str] =
    &["HIPCC_COMPILE_FLAGS_APPEND", "HIP_CLANG_HCC_COMPAT_MODE", "HIP_COMPILE_CXX_AS_HIP", "HIP_PLATFORM"];

/// Every variable that can change what a given compiler makes of given arguments.
pub fn shaping_a_compile() -> impl Iterator<Item = &'static str> {
    [NVCC_ARGUMENTS, NVCC_STEPS, HOST_COMPILER, HIPCC].into_iter().flatten().copied()
}

/// The variables that are set and that a probe's compiler will see, for the key under which its answer is cached.
pub fn seen_by_probes(context: &Context) -> Vec<(&'static str, &OsStr)> {
    let inherited = shaping_a_compile().filter(|name| !NVCC_ARGUMENTS.contains(name));
    inherited.filter_map(|name| Some((name, context.actual(name)?))).collect()
}
