//! The names of repairs, which `gpushim explain` shows and `GPUSHIM_DISABLE` takes.
//!
//! A rule that no other code refers to has its name only in its row of `RULES`, in `rewrite/rules/`.

/// Declares a constant for each name, and `ALL`, so that none can be left out of that list.
macro_rules! names {
    ($($constant:ident = $name:literal,)*) => {
        $(pub const $constant: &str = $name;)*
        pub const ALL: &[&str] = &[$($constant),*];
    };
}

names! {
    // Choices that are made before a command is read.
    GPU_DETECTION = "gpu-detection",
    TOOLKIT_PREFERENCE = "toolkit-preference",
    OWN_TOOLS = "own-tools",
    // Applied while parsing, since the rules have to see what they bring in.
    AT_FILE = "at-file",
    EXTRA_FLAGS = "extra-flags",
    // Rules whose effect other code has to know of. The trial compile, for one, must not count on a rule that is off.
    ALLOW_UNSUPPORTED = "allow-unsupported",
    DEFAULT_ARCH = "default-arch",
    DEVICE_PROPERTIES = "device-properties",
    GLIBC_HEADERS = "glibc-headers",
    HIP_PLATFORM = "hip-platform",
    HOST_COMPILER = "host-compiler",
    HOST_LTO = "host-lto",
    KERNEL_LINKAGE = "kernel-linkage",
    LIBSTDCXX = "libstdcxx",
    MIN_STD = "min-std",
    ONE_TOOLKIT = "one-toolkit",
    RUNTIME_PATH = "runtime-path",
    // Applied to the finished plan.
    LAUNCHER = "launcher",
    MISSING_TMPDIR = "missing-tmpdir",
    REUSE = "reuse",
    STEPS = "steps",
    THREADS = "threads",
    TOOLKIT_ROOT = "toolkit-root",
    // Applied to the whole build by `gpushim run`.
    CMAKE_POLICY = "cmake-policy",
    STANDARD_PATHS = "standard-paths",
    // What follows a failure. Without `retry` there is no second attempt, and the compiler's messages are not read.
    RETRY = "retry",
    ADVICE = "advice",
    // The mends in `diagnose/`.
    CCCL_NAMES = "cccl-names",
    CUDA_DRIVER = "cuda-driver",
    CUDA_RUNTIME = "cuda-runtime",
    CXX_RUNTIME = "cxx-runtime",
    DEFAULT_VIRTUAL_ARCH = "default-virtual-arch",
    DEPRECATED_TYPES = "deprecated-types",
    DEVICE_LINK = "device-link",
    HOST_HEADERS = "host-headers",
    IMPLIED_HEADERS = "implied-headers",
    LOCK_STEP_WARPS = "lock-step-warps",
    OLD_SIGNATURES = "old-signatures",
    OLD_SYSROOT = "old-sysroot",
    OWN_ATOMIC_ADD = "own-atomic-add",
    RAISE_STANDARD = "raise-standard",
    RELOCATABLE_CODE = "relocatable-code",
    REMOVED_HEADERS = "removed-headers",
    RENAMED_API = "renamed-api",
    SPECIFIC_TARGET = "specific-target",
    TOOLKIT_WARNINGS = "toolkit-warnings",
}
