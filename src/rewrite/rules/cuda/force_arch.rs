//! `GPUSHIM_FORCE_ARCH` replaces whatever targets the command names.

use super::retarget;
use crate::model::arch::gencode;
use crate::model::args::Invocation;
use crate::rewrite::facts::cuda::CudaFacts;
use crate::rewrite::rules::Changes;

pub fn apply(command: &Invocation, facts: &CudaFacts) -> Changes {
    let Some(forced) = &facts.targets.forced else { return Ok(Vec::new()) };
    if retarget::probes_for_a_missing_target(command, facts) {
        return Ok(Vec::new());
    }
    // A link that names no target has those of its objects, and must keep their suffixes as the compiles did.
    let replaced = [gencode::named(command), facts.linked_targets.concat()].concat();
    let fitted = facts.targets.fit_forced(&forced.requests.clone()?, &replaced);
    retarget::to_fitted(command, fitted, format!("{} replaces the command's targets", forced.origin))
}
