//! The GCC and clang options that builds hand to nvcc.

use super::nvcc_options;

/// Options whose value is the next word.
const WITH_SEPARATE_VALUE: &[&str] = &[
    "--param",
    "--sysroot",
    "-B",
    "-MQ",
    "-T",
    "-Xassembler",
    "-Xclang",
    "-Xpreprocessor",
    "-gcc-toolchain",
    "-idirafter",
    "-imacros",
    "-imultilib",
    "-iprefix",
    "-iquote",
    "-isysroot",
    "-iwithprefix",
    "-iwithprefixbefore",
    "-mllvm",
    "-rpath",
    "-specs",
    "-target",
    "-u",
    "-z",
];

/// Options that take no value, and that no prefix below covers.
const HOST_FLAGS: &[&str] = &[
    "--coverage",
    "--pedantic",
    "--pedantic-errors",
    "--static",
    "-H",
    "-P",
    "-Qunused-arguments",
    "-ansi",
    "-coverage",
    "-dM",
    "-no-canonical-prefixes",
    "-no-pie",
    "-nodefaultlibs",
    "-nostartfiles",
    "-p",
    "-pedantic",
    "-pedantic-errors",
    "-pie",
    "-pipe",
    "-pthread",
    "-rdynamic",
    "-s",
    "-static",
    "-trigraphs",
    "-undef",
];

/// How whole families of options start.
const HOST_PREFIXES: &[&str] = &[
    "--gcc-install-dir=",
    "--gcc-toolchain=",
    "--ld-path=",
    "--param=",
    "--specs=",
    "--sysroot=",
    "--target=",
    "-B",
    "-W",
    "-f",
    "-g",
    "-idirafter",
    "-imacros",
    "-iquote",
    "-isysroot",
    "-m",
    "-nostd",
    "-rtlib=",
    "-shared-lib",
    "-specs=",
    "-static-",
    "-stdlib=",
    "-unwindlib=",
];

/// GCC options that a later nvcc took over with the same meaning.
const SHARED_WITH_NVCC: &[&str] =
    &["-Wconversion", "-ffinite-math-only", "-fmax-errors", "-fno-signed-zeros", "-frandom-seed", "-stdlib"];

pub fn takes_separate_value(name: &str) -> bool {
    WITH_SEPARATE_VALUE.contains(&name)
}

/// Whether a word that this nvcc rejects was meant for the host compiler.
pub fn is_host_flag(word: &str) -> bool {
    let name = word.split('=').next().unwrap_or(word);
    // An option of another nvcc release has to fail here. GCC would accept some of them with a meaning of its own,
    // and a build that probes for the option would be told that nvcc has it.
    if nvcc_options::is_in_some_release(name) {
        return SHARED_WITH_NVCC.contains(&name);
    }
    // nvcc puts its own `-m64` after the host flags, so these would be accepted and have no effect.
    if ["-m16", "-m32", "-mx32"].contains(&word) {
        return false;
    }
    takes_separate_value(word)
        || HOST_FLAGS.contains(&word)
        || HOST_PREFIXES.iter().any(|prefix| word.starts_with(prefix))
}
