//! A device link for another target than its objects' succeeds, and gives a program with no kernels.

use crate::model::arch::{Code, Request, Target, gencode, sorted};
use crate::model::args::Invocation;
use crate::rewrite::facts::cuda::CudaFacts;
use crate::rewrite::rules::{Change, Changes};

pub fn apply(command: &Invocation, facts: &CudaFacts) -> Changes {
    let objects = &facts.linked_targets;
    if objects.is_empty() || command.args.iter().any(gencode::is_target_option) {
        return Ok(Vec::new());
    }
    let all_serve =
        |wanted: &Target| objects.iter().all(|object| object.iter().any(|target| target.runs_on(wanted.arch)));
    if facts.targets.chosen(Request::Native).is_ok_and(|default| default.targets.iter().all(all_serve)) {
        return Ok(Vec::new());
    }
    let built = objects.iter().flatten().filter(|target| target.code != Code::Ptx || target.arch.is_plain());
    let targets = sorted(built.map(|target| Target::machine(target.arch)).filter(all_serve));
    Change::silent("no target is named, and the objects hold these").append(gencode::gencodes(&targets)).if_any()
}
