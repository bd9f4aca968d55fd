//! Gives clang a libstdc++ that nvcc's front end can read.
//!
//! clang takes the newest GCC's library, or libc++. Conda's clang 21 takes libstdc++ 16, for example, on which
//! CUDA 13.2 fails even though it supports that clang.

use crate::model::args::Invocation;
use crate::model::args::lists::to_host;
use crate::rewrite::facts::cuda::CudaFacts;
use crate::rewrite::rules::{Changes, ensure};

pub fn apply(command: &Invocation, facts: &CudaFacts) -> Changes {
    let Some(host) = &facts.host else { return Ok(Vec::new()) };
    let flags = &host.repairs.library_flags;
    if flags.is_empty() {
        return Ok(Vec::new());
    }
    ensure(command, "nvcc cannot read the C++ library that this clang picks by itself", [to_host(flags)])
}
