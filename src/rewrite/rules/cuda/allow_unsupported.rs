//! Gets a compiler that works past the toolkit's check of its version.

use crate::model::args::{Arg, Invocation};
use crate::rewrite::facts::cuda::CudaFacts;
use crate::rewrite::rules::{Changes, ensure};

pub fn apply(command: &Invocation, facts: &CudaFacts) -> Changes {
    let is_needed = facts.host.as_ref().is_some_and(|host| host.repairs.allow_unsupported);
    let flag = is_needed.then(|| Arg::flag("-allow-unsupported-compiler"));
    ensure(command, "the host compiler fails the toolkit's version check, and passes a trial compile", flag)
}
