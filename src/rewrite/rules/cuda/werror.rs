//! GCC's `-Werror` and `-Werror=NAME` collide with nvcc's option of that name, and fail even with forwarding.

use std::os::unix::ffi::OsStrExt;

use crate::model::args::lists::{Style, split, to_host};
use crate::model::args::{Arg, Invocation, Kind};
use crate::rewrite::facts::cuda::CudaFacts;
use crate::rewrite::rules::{Changes, translate_each};

pub fn apply(command: &Invocation, facts: &CudaFacts) -> Changes {
    translate_each(command, "this -Werror is the host compiler's", |arg| {
        if is_for_host(arg, &facts.nvcc.error_kinds) { Some(vec![to_host(&arg.words)]) } else { None }
    })
}

fn is_for_host(arg: &Arg, nvccs_kinds: &[String]) -> bool {
    if arg.name != "-Werror" {
        return false;
    }
    // The parser found no list of kinds after it.
    if arg.kind == Kind::Foreign {
        return true;
    }
    // GCC has neither `-Werror NAME` nor `--Werror=NAME`.
    if !arg.words[0].as_bytes().starts_with(b"-Werror=") {
        return false;
    }
    let kinds = split(arg.bytes(), Style::Paths);
    let names_one_of_nvccs = nvccs_kinds.iter().any(|known| kinds.iter().any(|kind| kind == known.as_bytes()));
    // nvcc accepts an empty list.
    !kinds.is_empty() && !names_one_of_nvccs
}
