//! Gives a device link that names no target those of its objects.
//!
//! With nvcc 12.4 to 13.5, `nvcc a.o` for an object built with `-dc -arch=sm_90` links for the default target.
//! nvlink only warns, and the program has no kernels.

use crate::model::arch::{Request, all_link_into, common_link_targets, gencode};
use crate::model::args::Invocation;
use crate::rewrite::facts::cuda::CudaFacts;
use crate::rewrite::rules::{Change, Changes};

pub fn apply(command: &Invocation, facts: &CudaFacts) -> Changes {
    let objects = &facts.linked_targets;
    if objects.is_empty() || command.args.iter().any(gencode::is_target_option) {
        return Ok(Vec::new());
    }
    if let Ok(default) = facts.targets.chosen(Request::Native)
        && default.targets.iter().all(|target| all_link_into(objects, target.arch))
    {
        return Ok(Vec::new());
    }
    let arguments = gencode::gencodes(&common_link_targets(objects));
    Change::silent("no target is named, and the objects hold these").append(arguments).if_any()
}
