//! Gives clang a libstdc++ that nvcc's front end can read.

use crate::model::args::Invocation;
use crate::model::args::lists::to_host;
use crate::rewrite::facts::cuda::CudaFacts;
use crate::rewrite::rules::{Changes, ensure};

pub fn apply(command: &Invocation, facts: &CudaFacts) -> Changes {
    let flags = facts.host.as_ref().map(|host| &host.repairs.library_flags).filter(|flags| !flags.is_empty());
    ensure(command, "nvcc cannot read the C++ library that this clang picks by itself", flags.map(to_host))
}
