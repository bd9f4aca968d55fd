//! A command that names no target gets those of the settings, else those of the GPUs present.

use super::retarget;
use crate::arch::{Request, gencode};
use crate::args::Invocation;
use crate::facts::cuda::CudaFacts;
use crate::rules::Changes;

pub fn apply(command: &Invocation, facts: &CudaFacts) -> Changes {
    if command.args.iter().any(gencode::is_target_option) {
        return Ok(Vec::new());
    }
    match facts.targets.default.clone().transpose()? {
        Some(list) => retarget::to_requests(
            command,
            facts,
            &list.requests,
            format!("no target is named, and {} lists these", list.origin),
        ),
        None => retarget::to_requests(
            command,
            facts,
            &[Request::Native],
            "no target is named, and these fit this machine's GPUs".into(),
        ),
    }
}
