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

/// Whether a word that this nvcc rejects was meant for the host compiler. Another release's
/// option was not: GCC would swallow some of those, and a probe for them would wrongly succeed.
pub fn is_host_flag(word: &str) -> bool {
    let name = word.split('=').next().unwrap_or(word);
    if nvcc_options::is_in_some_release(name) {
        return SHARED_WITH_NVCC.contains(&name);
    }
    // nvcc's own `-m64` would come last and win, in silence.
    if ["-m16", "-m32", "-mx32"].contains(&word) {
        return false;
    }
    takes_separate_value(word)
        || HOST_FLAGS.contains(&word)
        || HOST_PREFIXES.iter().any(|prefix| word.starts_with(prefix))
}
