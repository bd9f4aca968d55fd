//! `min_std` raises an older `-std`. The same setting raises g++'s, so every file of the build agrees.

use crate::model::args::lists::{Style, join_escaped, split};
use crate::model::args::nvcc_queries::{cxx_sources, host_words};
use crate::model::args::{Arg, Invocation, os};
use crate::model::standard;
use crate::rewrite::facts::cuda::CudaFacts;
use crate::rewrite::rules::{Change, Changes, translate_each};

const REASON: &str = "the `min_std` setting asks for a newer standard";

pub fn apply(command: &Invocation, facts: &CudaFacts) -> Changes {
    let Some(year) = facts.min_std else {
        return Ok(Vec::new());
    };
    let names_none = !command.has("-std") && !host_words(command).iter().any(|word| word.starts_with(b"-std="));
    if names_none && standard::is_older(standard::DEFAULT, year) && cxx_sources(command).next().is_some() {
        return Change::silent(REASON).append([Arg::assignment("-std", format!("c++{year}"))]).if_any();
    }
    translate_each(command, REASON, |arg| Some(vec![raised(arg, year)?]))
}

/// The argument with each older standard in it raised, whether that is nvcc's own or is meant for the host compiler.
pub fn raised(arg: &Arg, year: u32) -> Option<Arg> {
    if arg.is("-std") {
        return Some(Arg::assignment("-std", standard::raised(arg.text(), year)?));
    }
    if !arg.is("-Xcompiler") {
        return None;
    }
    // One item may hold several flags with spaces between them, as in `-Xcompiler "-O2 -std=c++11"`.
    let raise_word = |word: &[u8]| {
        let flag = word.strip_prefix(b"\"").unwrap_or(word);
        let flag = flag.strip_suffix(b"\"").unwrap_or(flag);
        match standard::raised_flag(flag, year) {
            Some(raised) => bstr::ByteSlice::replace(word, flag, raised),
            None => word.to_vec(),
        }
    };
    let raise_item = |item: &Vec<u8>| bstr::join(" ", item.split(|byte| *byte == b' ').map(raise_word));
    let items = split(arg.bytes(), Style::Escaped);
    let raised: Vec<_> = items.iter().map(raise_item).collect();
    if raised == items { None } else { Some(Arg::option("-Xcompiler", os(join_escaped(raised)))) }
}
