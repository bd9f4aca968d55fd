//! `-Wl,a,b`, `-z now` and the like, which nvcc refuses, go to the linker word by word.

use crate::model::args::forwarding::Forwarding;
use crate::model::args::lists::to_linker;
use crate::model::args::nvcc_queries::{host_words_of, linker_words};
use crate::model::args::{Arg, Invocation, Kind};
use crate::rewrite::facts::cuda::CudaFacts;
use crate::rewrite::rules::{Changes, translate_each};

/// The linker's options that GCC or clang takes without `-Wl,`. Each has a separate value.
const TAKEN_BY_DRIVER: [&str; 4] = ["-z", "-u", "-T", "-rpath"];
const GROUPING: [&[u8]; 4] = [b"--start-group", b"--end-group", b"-(", b"-)"];

pub fn apply(command: &Invocation, _: &CudaFacts) -> Changes {
    let forwarding = Forwarding::of(command);
    translate_each(command, "nvcc takes the linker's flags through -Xlinker", |arg| {
        if arg.kind != Kind::Foreign || forwarding.accepts(arg) {
            return None;
        }
        if arg.name.starts_with("-Wl,") {
            return Some(to_linker_ungrouped(&linker_words(arg)));
        }
        if TAKEN_BY_DRIVER.contains(&arg.name.as_str()) && arg.value.is_some() {
            return Some(to_linker_ungrouped(&host_words_of(arg)));
        }
        None
    })
}

/// Hands the words to the linker, except those that start or end a group.
///
/// nvcc already puts the whole link in one group, and gold fails on another inside it with "May not nest groups".
pub fn to_linker_ungrouped(words: &[Vec<u8>]) -> Vec<Arg> {
    words.iter().filter(|word| !GROUPING.contains(&word.as_slice())).map(|word| to_linker(word)).collect()
}
