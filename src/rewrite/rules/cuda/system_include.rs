//! `-isystem /usr/include` puts the C library before the C++ library, whose `#include_next` then fails.

use camino::Utf8Path;

use crate::model::args::lists::{Style, path_option, shell_words, split, to_host};
use crate::model::args::{Arg, Invocation, os};
use crate::rewrite::facts::cuda::CudaFacts;
use crate::rewrite::rules::{Changes, translate_each};

pub fn apply(command: &Invocation, _: &CudaFacts) -> Changes {
    translate_each(command, "the C library's headers must come after the C++ library's", |arg| match () {
        _ if !arg.text().contains("usr") => None,
        _ if arg.is("-isystem") => in_nvcc_list(arg),
        _ if arg.is("-Xcompiler") => in_host_list(arg),
        _ => None,
    })
}

fn is_c_library(dir: &[u8]) -> bool {
    str::from_utf8(dir)
        .map(Utf8Path::new)
        .is_ok_and(|dir| dir == "/usr/include" || dir.ends_with("sysroot/usr/include"))
}

fn in_nvcc_list(arg: &Arg) -> Option<Vec<Arg>> {
    let dirs = split(arg.bytes(), Style::Paths);
    let place = |dir: &Vec<u8>| {
        if is_c_library(dir) { to_host(["-idirafter".into(), os(dir)]) } else { path_option("-isystem", dir) }
    };
    dirs.iter().any(|dir| is_c_library(dir)).then(|| dirs.iter().map(place).collect())
}

fn in_host_list(arg: &Arg) -> Option<Vec<Arg>> {
    let words = shell_words(arg.bytes(), Style::Escaped);
    let moved = |(at, word): (usize, &Vec<u8>)| match word.strip_prefix(b"-isystem") {
        Some(b"") if words.get(at + 1).is_some_and(|dir| is_c_library(dir)) => b"-idirafter".to_vec(),
        Some(dir) if is_c_library(dir) => [b"-idirafter", dir].concat(),
        _ => word.clone(),
    };
    let mended: Vec<_> = words.iter().enumerate().map(moved).collect();
    (mended != words).then(|| vec![to_host(mended.iter().map(os))])
}
