//! Drops, raises or renames the targets that this toolkit lacks.

use super::retarget;
use crate::model::arch::{Request, gencode};
use crate::model::args::Invocation;
use crate::rewrite::facts::cuda::CudaFacts;
use crate::rewrite::rules::Changes;

pub fn apply(command: &Invocation, facts: &CudaFacts) -> Changes {
    let hardware = &facts.targets.hardware;
    let requests = gencode::requested(command)
        .filter(|requests| !requests.contains(&Request::Native) && !hardware.supported.is_empty());
    let targets = hardware.expand(&requests.unwrap_or_default());
    let fitted = hardware.fit(&targets)?;
    if fitted.targets == targets {
        return Ok(Vec::new());
    }
    retarget::to_arguments(
        command,
        gencode::arguments(&fitted.targets),
        "this toolkit has another name for the target".into(),
        &fitted.losses,
    )
}
