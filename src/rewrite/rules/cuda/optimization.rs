//! `-O`, `-Os`, `-Og`, `-Oz` and `-Ofast`: nvcc takes only numbers, and fails on these.

use crate::model::args::lists::to_host;
use crate::model::args::{Arg, Invocation, Kind};
use crate::rewrite::facts::cuda::CudaFacts;
use crate::rewrite::rules::{Change, Changes};

const NAMED_LEVELS: [&str; 4] = ["s", "g", "z", "fast"];

pub fn apply(command: &Invocation, _: &CudaFacts) -> Changes {
    if !command.args.iter().any(is_gcc_level) {
        return Ok(Vec::new());
    }
    let mut overridden = command.positions(|arg| is_gcc_level(arg) || is_numbered_level(arg));
    let Some(last_at) = overridden.pop() else {
        return Ok(Vec::new());
    };
    // nvcc puts its own level after the host's flags, so in `-O2 -Xcompiler -Os` the `-O2` would win. It has to go.
    let mut change = Change::silent("nvcc takes only numbered levels, and the last level given counts");
    change = change.remove(overridden);

    let last = &command.args[last_at];
    if last.kind == Kind::Foreign {
        // To GCC, `-O` alone is `-O1`.
        change = change.replace(last_at, [Arg::assignment("-O", "1")]);
    } else if is_gcc_level(last) {
        change = change.replace(last_at, [to_host([format!("-O{}", last.text())])]);
    }
    change.if_any()
}

fn is_gcc_level(arg: &Arg) -> bool {
    arg.name == "-O" && (arg.kind == Kind::Foreign || NAMED_LEVELS.contains(&arg.text()))
}

fn is_numbered_level(arg: &Arg) -> bool {
    arg.is("-O") && arg.text().parse::<u32>().is_ok()
}
