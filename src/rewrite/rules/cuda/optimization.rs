//! `-O`, `-Os`, `-Og`, `-Oz` and `-Ofast`: nvcc takes only numbers.

use crate::model::args::lists::to_host;
use crate::model::args::{Arg, Invocation, Kind};
use crate::rewrite::facts::cuda::CudaFacts;
use crate::rewrite::rules::{Change, Changes};

pub fn apply(command: &Invocation, _: &CudaFacts) -> Changes {
    let is_gccs = |arg: &Arg| arg.kind == Kind::Foreign || ["s", "g", "z", "fast"].contains(&arg.text());
    let is_level = |arg: &Arg| arg.name == "-O" && (is_gccs(arg) || arg.text().parse::<u32>().is_ok());
    let mut levels: Vec<_> = command.args.iter().enumerate().filter(|(_, arg)| is_level(arg)).collect();
    let Some((at, last)) = levels.iter().any(|(_, arg)| is_gccs(arg)).then(|| levels.pop()).flatten() else {
        return Ok(Vec::new());
    };
    // nvcc puts its own level after the host's flags, where an overridden one would win again.
    let change = Change::silent("nvcc takes only numbered levels, and the last level given counts")
        .remove(levels.iter().map(|(at, _)| *at));
    match last.kind {
        Kind::Foreign => change.replace(at, [Arg::assignment("-O", "1")]),
        _ if is_gccs(last) => change.replace(at, [to_host([format!("-O{}", last.text())])]),
        _ => change,
    }
    .if_any()
}
