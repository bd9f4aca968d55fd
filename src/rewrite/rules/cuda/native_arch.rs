//! `-arch=native` means the GPUs that gpushim sees. nvcc's own detection fails on a GPU newer than itself.

use super::retarget;
use crate::model::arch::{Request, gencode};
use crate::model::args::Invocation;
use crate::rewrite::facts::cuda::CudaFacts;
use crate::rewrite::rules::Changes;

pub fn apply(command: &Invocation, facts: &CudaFacts) -> Changes {
    let requests = gencode::requested(command).unwrap_or_default();
    if !requests.contains(&Request::Native) || retarget::probes_for_a_missing_target(command, facts) {
        return Ok(Vec::new());
    }
    let reason = match facts.targets.list_for_native() {
        Some(list) => format!("there is no GPU, and {} lists these", list.origin),
        None => "these fit this machine's GPUs".into(),
    };
    let requests = facts.targets.resolve_native(requests)?;
    retarget::to_fitted(command, facts.targets.fit(&requests), reason)
}
