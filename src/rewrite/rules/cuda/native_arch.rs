//! `-arch=native` means the GPUs that gpushim sees. nvcc's own look fails on a GPU newer than itself.

use super::retarget;
use crate::model::arch::{Request, gencode};
use crate::model::args::Invocation;
use crate::rewrite::facts::cuda::CudaFacts;
use crate::rewrite::rules::Changes;

pub fn apply(command: &Invocation, facts: &CudaFacts) -> Changes {
    let Some(requests) = gencode::requested(command).filter(|requests| requests.contains(&Request::Native)) else {
        return Ok(Vec::new());
    };
    // On a build machine with no GPU, the list that was set for it is the best meaning of "native".
    let listed = facts.targets.default.clone().filter(|_| facts.targets.hardware.gpus.is_empty());
    let Some(list) = listed else {
        return retarget::to_requests(command, facts, &requests, "these fit this machine's GPUs".into());
    };
    let requests: Vec<_> =
        requests.into_iter().filter(|request| *request != Request::Native).chain(list.requests?).collect();
    retarget::to_requests(command, facts, &requests, format!("there is no GPU, and {} lists these", list.origin))
}
