//! Removes the `-ccbin` that conda's activation script puts in `NVCC_PREPEND_FLAGS`.
//!
//! It would override the user's `NVCC_CCBIN`, and draw an "incompatible redefinition" warning beside the build's own
//! `-ccbin`. It can also be left over from another environment, and then names a compiler that is not on PATH.

use crate::model::args::Invocation;
use crate::model::args::nvcc_queries::is_condas_ccbin;
use crate::rewrite::facts::cuda::CudaFacts;
use crate::rewrite::rules::{Changes, translate_each};

pub fn apply(command: &Invocation, _: &CudaFacts) -> Changes {
    let reason = "conda put this in NVCC_PREPEND_FLAGS; its compiler stays a candidate";
    translate_each(command, reason, |arg| if is_condas_ccbin(arg) { Some(Vec::new()) } else { None })
}
