//! Drops, raises or renames the targets that this toolkit lacks.

use super::retarget;
use crate::model::arch::{Request, gencode};
use crate::model::args::Invocation;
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
    let fitted = hardware.fit(&requested)?;
    if fitted.targets == requested {
        return Ok(Vec::new());
    }
    let reason = "this toolkit has another name for the target".into();
    retarget::to_arguments(command, gencode::arguments(&fitted.targets), reason, &fitted.losses)
}
