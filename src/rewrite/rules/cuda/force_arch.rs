//! `GPUSHIM_FORCE_ARCH` replaces whatever targets the command names.

use super::retarget;
use crate::model::args::Invocation;
use crate::rewrite::facts::cuda::CudaFacts;
use crate::rewrite::rules::Changes;

pub fn apply(command: &Invocation, facts: &CudaFacts) -> Changes {
    let Some(forced) = facts.targets.forced.clone() else { return Ok(Vec::new()) };
    retarget::to_requests(
        command,
        facts,
        &forced.requests?,
        format!("{} replaces the command's targets", forced.origin),
    )
}
