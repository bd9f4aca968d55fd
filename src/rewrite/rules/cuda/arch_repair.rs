//! Drops, raises or renames the targets that this toolkit lacks.

use super::retarget;
use crate::model::arch::{Request, gencode};
use crate::model::args::Invocation;
use crate::model::args::nvcc_queries::{Phase, phase};
use crate::rewrite::facts::cuda::CudaFacts;
use crate::rewrite::rules::Changes;

pub fn apply(command: &Invocation, facts: &CudaFacts) -> Changes {
    let hardware = &facts.targets.hardware;
    let Some(requests) = gencode::requested(command) else { return Ok(Vec::new()) };
    // `native` is still here only if its own rule is switched off, and then it is nvcc's to expand.
    if requests.contains(&Request::Native) || hardware.supported.is_empty() {
        return Ok(Vec::new());
    }
    if retarget::probes_for_a_missing_target(command, facts) {
        return Ok(Vec::new());
    }
    let requested = hardware.expand(&requests);
    let mut raised = hardware.raise_to_local_gpus(&requested);
    // Otherwise the list may be meant for an old GPU elsewhere. `legacy` says that it is only the project that is old.
    if raised.is_none() && facts.is_legacy {
        raised = hardware.raise_to_oldest(&requested);
    }
    // A cubin is loaded by name for the GPU that it was asked for, so another one cannot stand in for it.
    let fitted = match raised {
        Some(raised) if phase(command) != Phase::Cubin => raised,
        _ => hardware.fit(&requested)?,
    };
    if fitted.targets == requested {
        return Ok(Vec::new());
    }
    let reason = "this toolkit has another name for the target".into();
    retarget::to_arguments(command, gencode::arguments(&fitted.targets), reason, &fitted.losses)
}
