//! `-isystem /usr/include` moves the host compiler's C library ahead of its C++ library. `<cstdlib>` and `<cmath>`
//! then fail with "stdlib.h: No such file or directory", since they reach the C library by `#include_next`.

use crate::model::args::lists::{Style, path_option, split, to_host};
use crate::model::args::nvcc_queries::host_words_of;
use crate::model::args::{Arg, Invocation, os};
use crate::rewrite::facts::cuda::{CudaFacts, IncludeNextRepair};
use crate::rewrite::rules::{Changes, ensure, translate_each};

const REASON: &str = "the C library's headers must come after the C++ library's";

pub fn apply(command: &Invocation, facts: &CudaFacts) -> Changes {
    match &facts.include_next {
        None => Ok(Vec::new()),
        Some(IncludeNextRepair::AlsoSearch(dir)) => ensure(command, REASON, [to_host([format!("-idirafter{dir}")])]),
        Some(IncludeNextRepair::SearchLast(c_library)) => translate_each(command, REASON, |arg| {
            if arg.is("-isystem") { move_in_nvcc_list(arg, c_library) } else { move_in_host_words(arg, c_library) }
        }),
    }
}

fn move_in_nvcc_list(arg: &Arg, c_library: &[Vec<u8>]) -> Option<Vec<Arg>> {
    let dirs = split(arg.bytes(), Style::Paths);
    if !dirs.iter().any(|dir| c_library.contains(dir)) {
        return None;
    }
    let mut args = Vec::new();
    for dir in dirs {
        if c_library.contains(&dir) {
            args.push(to_host(["-idirafter".into(), os(dir)]));
        } else {
            args.push(path_option("-isystem", dir));
        }
    }
    Some(args)
}

fn move_in_host_words(arg: &Arg, c_library: &[Vec<u8>]) -> Option<Vec<Arg>> {
    let words = host_words_of(arg);
    let mut mended = words.clone();
    for (at, word) in words.iter().enumerate() {
        let Some(joined) = word.strip_prefix(b"-isystem") else {
            continue;
        };
        let dir = match words.get(at + 1) {
            Some(next) if joined.is_empty() => next.as_slice(),
            _ => joined,
        };
        if c_library.iter().any(|spelling| spelling == dir) {
            mended[at] = [b"-idirafter", joined].concat();
        }
    }
    if mended == words {
        return None;
    }
    Some(vec![to_host(mended.iter().map(os))])
}
