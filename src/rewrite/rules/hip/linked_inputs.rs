//! hipcc 5.2 puts `-x hip` before each source, and clang applies that to every later input.
//!
//! So `hipcc a.cpp libhelper.so` compiles the library as HIP, and fails with pages of "source file is not valid UTF-8".

use crate::model::args::nvcc_queries::is_versioned_library;
use crate::model::args::{Arg, Invocation, Kind};
use crate::rewrite::facts::hip::HipFacts;
use crate::rewrite::rules::{Change, Changes};

const SOURCE_SUFFIXES: [&str; 8] = [".c", ".C", ".cc", ".cpp", ".cu", ".cuh", ".cxx", ".hip"];
const LINKED_SUFFIXES: [&str; 4] = [".a", ".lo", ".o", ".so"];

pub fn apply(command: &Invocation, facts: &HipFacts) -> Changes {
    if !facts.is_hipcc || command.has("-x") {
        return Ok(Vec::new());
    }
    // This is clang's long spelling of `-x none`. After the short one, hipcc would stop marking the sources.
    let reset = Arg::assignment("--language", "none");
    let has_suffix = |arg: &Arg, suffixes: &[&str]| suffixes.iter().any(|end| arg.bytes().ends_with(end.as_bytes()));
    let mut change = Change::silent("hipcc's own `-x hip` would reach this input, which is for the linker");
    let mut is_after_source = false;
    for (at, arg) in command.args.iter().enumerate() {
        if *arg == reset {
            is_after_source = false;
        } else if arg.kind != Kind::Input {
            continue;
        } else if has_suffix(arg, &SOURCE_SUFFIXES) {
            is_after_source = true;
        } else if is_after_source && (has_suffix(arg, &LINKED_SUFFIXES) || is_versioned_library(arg.bytes())) {
            change = change.replace(at, [reset.clone(), arg.clone()]);
            is_after_source = false;
        }
    }
    change.if_any()
}
