//! Gives a link the C++ driver when `-ccbin` names a C driver.
//!
//! PyTorch passes `-ccbin $CC`. A C driver such as `clang-16` compiles C++, but does not link the C++ library.

use crate::model::args::nvcc_queries::{Phase, phase};
use crate::model::args::{Arg, Invocation};
use crate::rewrite::facts::cuda::CudaFacts;
use crate::rewrite::rules::{Changes, translate_each};

pub fn apply(command: &Invocation, facts: &CudaFacts) -> Changes {
    let Some(host) = &facts.host else { return Ok(Vec::new()) };
    let Some(driver) = &host.cxx_driver else { return Ok(Vec::new()) };
    if phase(command) != Phase::Link {
        return Ok(Vec::new());
    }
    let ccbin = Arg::option("-ccbin", driver);
    translate_each(command, "a link needs the C++ driver", |arg| {
        if arg.is("-ccbin") && *arg != ccbin { Some(vec![ccbin.clone()]) } else { None }
    })
}
