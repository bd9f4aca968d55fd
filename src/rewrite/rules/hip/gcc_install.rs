//! clang takes the newest GCC installation even when that has no C++ headers.

use super::quietly;
use crate::model::args::Invocation;
use crate::rewrite::facts::hip::HipFacts;
use crate::rewrite::rules::{Change, Changes};

pub fn apply(command: &Invocation, facts: &HipFacts) -> Changes {
    Change::silent("the GCC that clang picks by itself has no C++ headers")
        .append(quietly(command, facts.gcc_flag.clone()))
        .if_any()
}
