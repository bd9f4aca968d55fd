//! Conda's `-ccbin` overrides `NVCC_CCBIN`, clashes with the build's own, and outlives its environment.

use crate::args::Invocation;
use crate::args::nvcc_queries::is_condas_ccbin;
use crate::facts::cuda::CudaFacts;
use crate::rules::{Changes, translate_each};

pub fn apply(command: &Invocation, _: &CudaFacts) -> Changes {
    translate_each(command, "conda put this in NVCC_PREPEND_FLAGS; its compiler stays a candidate", |arg| {
        is_condas_ccbin(arg).then(Vec::new)
    })
}
