//! The C++ toolchain's flags for a GPU compiler. Objects from both go into one program, so they must agree.

use crate::model::args::lists::{join_escaped, to_host};
use crate::model::args::{Arg, gcc, os};

const WITH_SEPARATE_VALUE: [&str; 6] = ["-D", "-U", "-I", "-isystem", "-include", "-x"];
/// They concern only the toolchain's own driver. ROCm's clang rejects the first and loses its headers with the second.
const DRIVERS_OWN: [&str; 3] = ["-fno-canonical-system-headers", "-no-canonical-prefixes", "-x"];
/// What is not plain text between double quotes.
pub const SHELL_EXPANDS: [char; 3] = ['$', '`', '\\'];

/// Each flag with its value. Warnings are left out, since both compilers feed the host generated code.
fn kept(words: &[String]) -> Vec<Vec<&str>> {
    let mut words = words.iter().map(String::as_str);
    let mut flags = Vec::new();
    while let Some(word) = words.next() {
        let has_value = WITH_SEPARATE_VALUE.contains(&word) || gcc::takes_separate_value(word);
        let flag: Vec<_> = [word].into_iter().chain(has_value.then(|| words.next()).flatten()).collect();
        flags.extend((!is_warning(word) && !DRIVERS_OWN.contains(&word)).then_some(flag));
    }
    flags
}

fn is_warning(word: &str) -> bool {
    // The last goes with the toolchain's own definition of `__DATE__`.
    let is_needed = ["-Wa,", "-Wp,", "-Wno-builtin-macro-redefined"].iter().any(|start| word.starts_with(start));
    (word.starts_with("-W") && !is_needed) || word.trim_start_matches('-').starts_with("pedantic")
}

pub fn for_clang(words: &[String]) -> Vec<String> {
    kept(words).concat().into_iter().map(Into::into).collect()
}

pub fn for_nvcc(words: &[String]) -> Vec<Arg> {
    let flags = kept(words);
    let last_dialect = flags.iter().rposition(|flag| flag[0].starts_with("-std="));
    let translate = |(at, flag): (usize, &Vec<&str>)| {
        let joined = flag.concat();
        let value_of = |option: &'static str| Some((option, joined.strip_prefix(option)?));
        // The host's last pass reads text that is already preprocessed, and must not get these again.
        Some(match ["-D", "-U", "-include", "-std="].into_iter().find_map(value_of) {
            Some(("-std=", _)) if Some(at) != last_dialect => return None,
            Some(("-std=", dialect)) => Arg::assignment("-std", dialect),
            // nvcc's own options would have its shell expand these.
            Some(_) if joined.contains(SHELL_EXPANDS) => to_host(flag),
            Some(("-include", header)) => Arg::option("-include", header),
            Some((option, name)) => Arg::option(option, os(join_escaped([name]))),
            None => to_host(flag),
        })
    };
    flags.iter().enumerate().filter_map(translate).collect()
}

#[cfg(test)]
mod tests {
    use super::*;
    use crate::base::text::join;

    #[test]
    fn what_shapes_an_object_is_kept_and_warnings_are_not() {
        let words = "-Wall -std=c++14 -D A=1,2 -fno-canonical-system-headers -isystem -Wdir -pedantic -O2 -std=c++17";
        let words: Vec<_> = words.split(' ').map(String::from).collect();
        assert_eq!(for_clang(&words).join(" "), "-std=c++14 -D A=1,2 -isystem -Wdir -O2 -std=c++17");
        let nvcc = join(for_nvcc(&words).iter().flat_map(|arg| &arg.words).map(|word| word.display()), " ");
        assert_eq!(nvcc, r"-D A=1\,2 -Xcompiler -isystem,-Wdir -Xcompiler -O2 -std=c++17");
    }
}
