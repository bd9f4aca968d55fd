//! Says so when the build will not run on this machine. It may be meant for another, so nothing changes.

use super::retarget::builds_device_code;
use crate::base::text::join;
use crate::model::arch::{covers, gencode, probes};
use crate::model::args::Invocation;
use crate::rewrite::facts::cuda::CudaFacts;
use crate::rewrite::rules::{Change, Changes};

pub fn apply(command: &Invocation, facts: &CudaFacts) -> Changes {
    let hardware = &facts.targets.hardware;
    if hardware.gpus.is_empty() || !builds_device_code(command) {
        return Ok(Vec::new());
    }
    let targets = hardware.expand(&gencode::requested(command).unwrap_or_default());
    if targets.is_empty() || hardware.gpus.iter().any(|gpu| covers(&targets, *gpu)) {
        return Ok(Vec::new());
    }
    // A probe's code is not meant to run.
    if !probes::probed_targets(command).is_empty() {
        return Ok(Vec::new());
    }
    let targets = join(targets, ", ");
    let gpus = join(hardware.gpus.iter().map(|gpu| format!("sm_{gpu}")), ", ");
    let notice = format!("{targets} will not run on this machine's {gpus}; GPUSHIM_FORCE_ARCH=native builds for it");
    Change::aloud(notice).if_any()
}
