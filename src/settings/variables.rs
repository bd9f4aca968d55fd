//! The environment variables that shape a compile without showing on its command line.
//!
//! This is the only such list. The probe cache, the keys of compiler caches and Bazel's fetch all read it, so a
//! variable that is added here reaches all three.

use std::ffi::OsStr;
use std::os::unix::ffi::OsStrExt;

use super::context::Context;
use crate::base::digest;

/// nvcc reads these as if they were arguments. gpushim parses them, so their effect shows in a plan.
pub const NVCC_ARGUMENTS: &[&str] = &["NVCC_APPEND_FLAGS", "NVCC_CCBIN", "NVCC_PREPEND_FLAGS"];

/// nvcc reads these to find its steps, or passes them on. `nvcc.profile` extends most of them, and keeps what the
/// environment had.
const NVCC_STEPS: &[&str] = &[
    "CICC_PATH",
    "CUDAFE_FLAGS",
    "INCLUDES",
    "LIBRARIES",
    "LLVMC_FLAGS",
    "LLVMDIS_FLAGS",
    "NVASM_FLAGS",
    "NVDISASM_FLAGS",
    "NVLINK_FLAGS",
    "NVVMIR_LIBRARY_DIR",
    "NVVM_FLAGS",
    "NV_NVVM_VERSION",
    "OCG_FLAGS",
    "PTXAS_FLAGS",
    "SYSTEM_INCLUDES",
    "compiler-bindir",
];

/// These choose the headers, programs and flags of GCC and clang.
///
/// `SOURCE_DATE_EPOCH` is left out. It matters only to a source that uses `__DATE__` or `__TIME__`, and a build that
/// sets it to the time of its last commit would otherwise never find anything in a cache.
const HOST_COMPILER: &[&str] = &[
    "BINUTILS_ROOT",
    "CCC_OVERRIDE_OPTIONS",
    "CLANG_NO_DEFAULT_CONFIG",
    "COMPILER_PATH",
    "CPATH",
    "CPLUS_INCLUDE_PATH",
    "C_INCLUDE_PATH",
    "GCC_COMPARE_DEBUG",
    "GCC_EXEC_PREFIX",
    "GCC_ROOT",
];

/// These name the compiler behind the wrappers of HDF5, Intel MPI, MPICH, Open MPI and Spack.
pub const WRAPPED_COMPILER: &[&str] = &[
    "HDF5_CC",
    "HDF5_CLINKER",
    "HDF5_CXX",
    "HDF5_CXXLINKER",
    "I_MPI_CC",
    "I_MPI_CXX",
    "MPICH_CC",
    "MPICH_CXX",
    "OMPI_CC",
    "OMPI_CXX",
    "OMPI_MPICC",
    "OMPI_MPICXX",
    "SPACK_CC",
    "SPACK_CXX",
];

/// These choose the flags that the wrappers of MPI, Cray and Nix add.
const WRAPPER_FLAGS: &[&str] = &[
    "CRAY_CPU_TARGET",
    "I_MPI_CC_PROFILE",
    "I_MPI_CXX_PROFILE",
    "I_MPI_ROOT",
    "MPICC_PROFILE",
    "MPICXX_PROFILE",
    "NIX_CFLAGS_COMPILE",
    "OMPI_CFLAGS",
    "OMPI_CPPFLAGS",
    "OMPI_CXXFLAGS",
    "OPAL_PREFIX",
    "PE_ENV",
];

/// hipcc turns these into arguments for clang. The variables that say where ROCm is, or which targets to build, are
/// not here, because gpushim reads them itself and their effect shows in a plan.
const HIPCC: &[&str] = &[
    "HCC_EXTRA_LIBRARIES",
    "HIPCC_COMPILE_FLAGS_APPEND",
    "HIPCC_LINK_FLAGS_APPEND",
    "HIP_CLANG_HCC_COMPAT_MODE",
    "HIP_COMPILER",
    "HIP_COMPILE_CXX_AS_HIP",
    "HIP_PLATFORM",
    "HIP_ROCCLR_HOME",
    "HIP_RUNTIME",
];

/// The dynamic loader reads these, and GCC does some of its arithmetic in shared libraries.
const LOADER: &[&str] = &["LD_LIBRARY_PATH", "LD_PRELOAD"];

/// With one of these, GCC appends to a depfile that no option names.
pub const WRITING_DEPENDENCIES: &[&str] = &["DEPENDENCIES_OUTPUT", "SUNPRO_DEPENDENCIES"];

/// Shells, terminals and make change these from one command to the next, and they steer no compiler. Probes get a
/// `TMPDIR` of their own.
const BOOKKEEPING: &[&str] = &[
    "CARGO_MAKEFLAGS",
    "COLUMNS",
    "DISPLAY",
    "GNUMAKEFLAGS",
    "LINES",
    "MAKEFLAGS",
    "MAKELEVEL",
    "MAKEOVERRIDES",
    "MFLAGS",
    "OLDPWD",
    "PWD",
    "SHLVL",
    "TMPDIR",
    "WINDOWID",
    "_",
];
const BOOKKEEPING_PREFIXES: &[&str] = &["GPUSHIM_", "MAKE_", "SSH_", "TERM", "TMUX", "XDG_SESSION_"];

/// Every variable that can change what a given compiler makes of given arguments.
pub fn shaping_a_compile() -> impl Iterator<Item = &'static str> {
    [NVCC_ARGUMENTS, NVCC_STEPS, HOST_COMPILER, WRAPPED_COMPILER, WRAPPER_FLAGS, HIPCC].into_iter().flatten().copied()
}

/// Every variable that can change what ptxas or GCC makes of a given command.
pub fn shaping_a_step() -> impl Iterator<Item = &'static str> {
    [NVCC_STEPS, HOST_COMPILER, LOADER].into_iter().flatten().copied()
}

/// The variables that are set and that a probe's compiler will see, for the key under which its answer is cached.
pub fn seen_by_probes(context: &Context) -> Vec<(&'static str, &OsStr)> {
    let inherited = shaping_a_compile().filter(|name| !NVCC_ARGUMENTS.contains(name));
    // The linker shims that gpushim puts on `COMPILER_PATH` change no answer.
    let value = |name| if name == "COMPILER_PATH" { context.var_os(name) } else { context.actual(name) };
    inherited.filter_map(|name| Some((name, value(name)?))).collect()
}

/// A digest of the whole environment that a probe sees, less the bookkeeping. No list can be complete for a wrapper
/// script or for a failure, since `LD_PRELOAD`, `PATH` or a site's own variable may be behind either.
pub fn environment_digest(context: &Context) -> String {
    let variables = context.all_actual().filter(|(name, _)| may_steer_a_probe(name));
    // JSON would spell each byte as a number. No name or value holds a NUL.
    let words: Vec<_> = variables.flat_map(|(name, value)| [name.as_bytes(), value.as_bytes()]).collect();
    digest::of_bytes(&words.join(&0))
}

fn may_steer_a_probe(name: &OsStr) -> bool {
    let name = name.to_string_lossy();
    let is_bookkeeping =
        BOOKKEEPING.contains(&&*name) || BOOKKEEPING_PREFIXES.iter().any(|prefix| name.starts_with(prefix));
    !is_bookkeeping && !NVCC_ARGUMENTS.contains(&&*name)
}
