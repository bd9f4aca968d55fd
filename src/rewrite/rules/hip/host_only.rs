//! Distributions' hardening flags are for the CPU, and fail in the device pass.

use crate::model::args::hip::{compiles_hip, is_host_only};
use crate::model::args::{Arg, Invocation};
use crate::rewrite::facts::hip::HipFacts;
use crate::rewrite::rules::{Changes, translate_each};

pub fn apply(command: &Invocation, facts: &HipFacts) -> Changes {
    let has_device_pass = compiles_hip(command, facts.is_hipcc);
    translate_each(command, "this flag is for the host alone", |arg| {
        (has_device_pass && is_host_only(arg)).then(|| vec![Arg::option("-Xarch_host", &arg.words[0])])
    })
}
