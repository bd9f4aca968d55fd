//! Adds `-allow-unsupported-compiler` for a host compiler that works although the toolkit's version check refuses it.
//!
//! An example is clang 21 on CUDA 12.9, whose `crt/host_config.h` stops at clang 19.

use crate::model::args::{Arg, Invocation};
use crate::rewrite::facts::cuda::CudaFacts;
use crate::rewrite::rules::{Changes, ensure};

pub fn apply(command: &Invocation, facts: &CudaFacts) -> Changes {
    let Some(host) = &facts.host else { return Ok(Vec::new()) };
    if !host.repairs.allow_unsupported {
        return Ok(Vec::new());
    }
    let reason = "the host compiler fails the toolkit's version check, and passes a trial compile";
    ensure(command, reason, [Arg::flag("-allow-unsupported-compiler")])
}
