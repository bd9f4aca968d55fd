//! A C driver compiles C++ but does not link it.

use crate::model::args::nvcc_queries::{Phase, phase};
use crate::model::args::{Arg, Invocation};
use crate::rewrite::facts::cuda::CudaFacts;
use crate::rewrite::rules::{Changes, translate_each};

pub fn apply(command: &Invocation, facts: &CudaFacts) -> Changes {
    let driver =
        facts.host.as_ref().and_then(|host| host.cxx_driver.as_ref()).filter(|_| phase(command) == Phase::Link);
    let Some(ccbin) = driver.map(|driver| Arg::option("-ccbin", driver)) else { return Ok(Vec::new()) };
    translate_each(command, "a link needs the C++ driver", |arg| {
        (arg.is("-ccbin") && *arg != ccbin).then(|| vec![ccbin.clone()])
    })
}
