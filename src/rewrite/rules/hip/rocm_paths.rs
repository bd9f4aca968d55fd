//! Points the compiler at the chosen ROCm, and at no other.

use super::quietly;
use crate::model::args::Invocation;
use crate::rewrite::facts::hip::HipFacts;
use crate::rewrite::rules::{Change, Changes};

pub fn apply(command: &Invocation, facts: &HipFacts) -> Changes {
    let rocm = &facts.rocm;
    let change = Change::silent(format!("ROCm is at {}", rocm.top));
    let change = facts.misleading.iter().fold(change, |change, name| change.env(name, None::<&str>));
    match facts.is_hipcc {
        true if rocm.is_in_system_prefix() => change,
        true => change.env("ROCM_PATH", Some(&rocm.top)),
        false if command.has("--rocm-path") => change,
        false => change.append(quietly(command, [format!("--rocm-path={}", rocm.top)])),
    }
    .if_any()
}
