//! The C++ toolchain's warning flags, for the host code of a GPU source.
//!
//! nvcc gives the host compiler text that it has preprocessed and rewritten. That has lost its comments and macros, and
//! has gained casts, declarations and line markers, so some warnings fire whatever the source says. Those are switched
//! off by name, since a group such as `-Wextra` may bring them. The lists come from CUDA 12.4 to 13.2, with every
//! warning of GCC 12 and of clang 16.

use crate::model::args::Arg;
use crate::model::args::lists::to_host;
use crate::toolkit::host::identity::Family;

const FALSE_IN_BOTH: &str = "implicit-fallthrough old-style-cast unknown-pragmas unused-macros \
                             zero-as-null-pointer-constant";

const FALSE_IN_GCC: &str = "conditionally-supported missing-declarations redundant-decls suggest-attribute=noreturn \
                            unused-const-variable useless-cast";

/// The first is there because an older clang does not know all the others.
const FALSE_IN_CLANG: &str = "unknown-warning-option c++98-compat-pedantic comma extra-semi-stmt gnu-line-marker \
                              missing-prototypes reserved-identifier unsafe-buffer-usage used-but-marked-unused";

/// `host` is `None` if gpushim has replaced the toolchain's compiler by another, which may refuse its flags.
pub fn for_nvcc(asked: &[&str], host: Option<Family>) -> Option<Arg> {
    let also_false = match host? {
        Family::Gcc => FALSE_IN_GCC,
        Family::Clang => FALSE_IN_CLANG,
    };
    // GCC's complaint of the line markers has no name of its own.
    let kept = asked.iter().filter(|flag| !flag.contains("pedantic")).map(|flag| flag.to_string());
    let off = also_false.split(' ').chain(FALSE_IN_BOTH.split(' ')).map(|name| format!("-Wno-{name}"));
    (!asked.is_empty()).then(|| to_host(kept.chain(off)))
}

/// For a clang that is not the toolchain's compiler. It finds fault with other things, so nothing is made an error.
pub fn for_another_clang(asked: &[&str]) -> Vec<String> {
    let mut words = Vec::new();
    for flag in asked.iter().filter(|flag| !flag.starts_with("-Wno-error") && **flag != "-Werror") {
        let warning =
            if flag.ends_with("pedantic-errors") { "-Wpedantic".into() } else { flag.replace("-Werror=", "-W") };
        words.extend(["-Xarch_host".into(), warning]);
    }
    if !words.is_empty() {
        words.insert(0, "-Wno-unknown-warning-option".into());
    }
    words
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn a_compiler_that_is_not_the_toolchains_gets_no_errors() {
        let asked = ["-Wall", "-Werror", "-Werror=shadow", "-Wno-error=comma", "-pedantic-errors"];
        assert!(for_nvcc(&asked, None).is_none());
        assert_eq!(
            for_another_clang(&asked).join(" "),
            "-Wno-unknown-warning-option -Xarch_host -Wall -Xarch_host -Wshadow -Xarch_host -Wpedantic"
        );
    }
}
