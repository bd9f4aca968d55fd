//! A command that names no target gets those of the settings, else those of the GPUs present.

use super::retarget;
use crate::model::arch::{Request, gencode};
use crate::model::args::Invocation;
use crate::rewrite::facts::cuda::CudaFacts;
use crate::rewrite::rules::Changes;

pub fn apply(command: &Invocation, facts: &CudaFacts) -> Changes {
    if command.args.iter().any(gencode::is_target_option) {
        return Ok(Vec::new());
    }
    match facts.targets.default.clone() {
        Some(list) => retarget::to_requests(
            command,
            facts,
            &list.requests?,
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
