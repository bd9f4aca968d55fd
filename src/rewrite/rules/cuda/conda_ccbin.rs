//! Conda's `-ccbin` overrides `NVCC_CCBIN`, clashes with the build's own, and outlives its environment.

use crate::model::args::Invocation;
use crate::model::args::nvcc_queries::is_condas_ccbin;
use crate::rewrite::facts::cuda::CudaFacts;
use crate::rewrite::rules::{Changes, translate_each};

pub fn apply(command: &Invocation, _: &CudaFacts) -> Changes {
    translate_each(command, "conda put this in NVCC_PREPEND_FLAGS; its compiler stays a candidate", |arg| {
        is_condas_ccbin(arg).then(Vec::new)
    })
}
