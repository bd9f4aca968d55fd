//! `-Wl,a,b`, `-z now` and their kin go to the linker word by word.

use std::os::unix::ffi::OsStrExt;

use super::host_flags::is_escaped_for_nvcc;
use crate::model::args::lists::to_linker;
use crate::model::args::nvcc_queries::{forwards_unknown_flags, linker_words};
use crate::model::args::{Invocation, Kind};
use crate::rewrite::facts::cuda::CudaFacts;
use crate::rewrite::rules::{Changes, translate_each};

/// nvcc wraps the whole link in a group, and only some linkers let groups nest.
const GROUPING: [&[u8]; 4] = [b"--start-group", b"--end-group", b"-(", b"-)"];

pub fn apply(command: &Invocation, _: &CudaFacts) -> Changes {
    let forwards = forwards_unknown_flags(command);
    translate_each(command, "nvcc takes the linker's flags through -Xlinker", |arg| {
        let words = match arg.name.as_str() {
            _ if arg.kind != Kind::Foreign || (forwards && is_escaped_for_nvcc(arg)) => return None,
            "-z" | "-u" | "-T" | "-rpath" if arg.value.is_some() => {
                arg.words.iter().map(|word| word.as_bytes().into()).collect()
            }
            name if name.starts_with("-Wl,") => linker_words(arg),
            _ => return None,
        };
        Some(words.iter().filter(|word| !GROUPING.contains(&word.as_slice())).map(|word| to_linker(word)).collect())
    })
}
