//! nvcc links its inputs, then `-Xlinker`, then `-l`. That parts `--whole-archive` and the like
//! from the libraries they were meant for, so those libraries go through `-Xlinker` too.

use crate::model::args::lists::{Style, split, to_linker, to_tool};
use crate::model::args::nvcc_queries::{Phase, is_versioned_library, linker_words, phase};
use crate::model::args::{Arg, Invocation, Kind};
use crate::rewrite::facts::cuda::CudaFacts;
use crate::rewrite::rules::{Change, Changes};

/// Linker flags that act on what follows them, without their dashes.
const POSITIONAL: &[&str] = &[
    "Bdynamic",
    "Bstatic",
    "as-needed",
    "call_shared",
    "dn",
    "dy",
    "no-as-needed",
    "no-whole-archive",
    "non_shared",
    "pop-state",
    "push-state",
    "static",
    "whole-archive",
];

pub fn apply(command: &Invocation, facts: &CudaFacts) -> Changes {
    let positional = |(at, arg): (usize, &Arg)| {
        (arg.is("-Xlinker") && linker_words(arg).iter().any(|word| is_positional(word))).then_some(at)
    };
    let marks: Vec<_> = command.args.iter().enumerate().filter_map(positional).collect();
    let (Some(&first), Some(&last), Phase::Link) = (marks.first(), marks.last(), phase(command)) else {
        return Ok(Vec::new());
    };
    let is_misplaced_input = |at: usize, arg: &Arg| {
        at > first && arg.kind == Kind::Input && is_library(arg.bytes()) && *arg != placeholder(facts)
    };
    let inputs: Vec<_> = command.args.iter().enumerate().filter(|(at, arg)| is_misplaced_input(*at, arg)).collect();
    let mut change = Change::silent("nvcc would move these libraries away from the linker flags around them")
        .append(placeholder_input(command, inputs.len(), facts));
    let last = inputs.last().map_or(last, |(at, _)| last.max(*at));
    for (at, input) in inputs {
        change = change.replace(at, to_both_linkers(input.bytes()));
    }
    for (at, arg) in command.all("-l").filter(|(at, _)| *at < last) {
        change = change.replace(
            at,
            split(arg.bytes(), Style::Paths).iter().flat_map(|name| to_both_linkers(&[b"-l", &name[..]].concat())),
        );
    }
    change.if_any()
}

fn is_library(path: &[u8]) -> bool {
    path.ends_with(b".a") || path.ends_with(b".so") || is_versioned_library(path)
}

fn is_positional(word: &[u8]) -> bool {
    is_library(word)
        || (word.starts_with(b"-")
            && str::from_utf8(word).is_ok_and(|flag| POSITIONAL.contains(&flag.trim_start_matches('-'))))
}

/// The device linker still has to see an archive, for the relocatable code in it.
fn to_both_linkers(word: &[u8]) -> Vec<Arg> {
    [to_linker(word)].into_iter().chain((!word.ends_with(b".so")).then(|| to_tool("-Xnvlink", word))).collect()
}

/// A library that nvcc links in any case.
fn placeholder(facts: &CudaFacts) -> Arg {
    Arg::input(facts.toolkit.lib.join("libcudadevrt.a"))
}

/// nvcc refuses a link with no input, which is what is left if all of them are `moved`.
pub fn placeholder_input(command: &Invocation, moved: usize, facts: &CudaFacts) -> Option<Arg> {
    (moved == command.inputs().count()).then(|| placeholder(facts))
}
