//! Says so when the build will not run on this machine. It may be meant for another, so nothing changes.

use super::retarget::builds_device_code;
use crate::base::text::join;
use crate::model::arch::gencode;
use crate::model::args::Invocation;
use crate::rewrite::facts::cuda::CudaFacts;
use crate::rewrite::rules::{Change, Changes};

pub fn apply(command: &Invocation, facts: &CudaFacts) -> Changes {
    let hardware = &facts.targets.hardware;
    if hardware.gpus.is_empty() || !builds_device_code(command) {
        return Ok(Vec::new());
    }
    let targets = hardware.expand(&gencode::requested(command).unwrap_or_default());
    if targets.is_empty() || targets.iter().any(|target| hardware.gpus.iter().any(|gpu| target.runs_on(*gpu))) {
        return Ok(Vec::new());
    }
    let gpus = join(hardware.gpus.iter().map(|gpu| format!("sm_{gpu}")), ", ");
    Change::aloud(format!(
        "{} will not run on this machine's {gpus}; GPUSHIM_FORCE_ARCH=native builds for it",
        join(targets, ", ")
    ))
    .if_any()
}
