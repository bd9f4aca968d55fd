//! Shared by the target rules: puts a list of targets in place of the command's.

use crate::model::arch::fit::Fitted;
use crate::model::arch::{Code, Request, Target, gencode};
use crate::model::args::nvcc_queries::{Phase, cuda_sources, phase};
use crate::model::args::{Arg, Invocation};
use crate::rewrite::facts::cuda::CudaFacts;
use crate::rewrite::rules::{Change, Changes};

/// Whether the targets shape the output. For host code they only set a macro, which earns no notice.
pub fn builds_device_code(command: &Invocation) -> bool {
    command.has("-dlink") || (phase(command) != Phase::Preprocess && cuda_sources(command).next().is_some())
}

/// Builds for `requests`, fitted to the toolkit and to the kind of output.
pub fn to_requests(command: &Invocation, facts: &CudaFacts, requests: &[Request], reason: String) -> Changes {
    let Fitted { targets, mut losses } = match facts.targets.fit(requests) {
        Err(_) if !builds_device_code(command) && phase(command) != Phase::Link => return Ok(Vec::new()),
        fitted => fitted?,
    };
    let optimizes_at_link = command.has_any(&["-dlto", "-lto"]) && cuda_sources(command).next().is_some();
    let takes_one = optimizes_at_link || matches!(phase(command), Phase::Ptx | Phase::Cubin);
    let arguments = match targets.first().filter(|_| takes_one) {
        Some(oldest) => {
            if phase(command) == Phase::Link && targets.iter().any(|target| target.arch != oldest.arch) {
                losses.push(format!("-dlto in one step allows one target: building for {oldest} and its PTX"));
            }
            vec![Arg::assignment(
                "-arch",
                Target { code: if oldest.code == Code::Lto { Code::Ptx } else { oldest.code }, ..*oldest }.to_string(),
            )]
        }
        None => gencode::arguments(&targets),
    };
    to_arguments(command, arguments, reason, &losses)
}

pub fn to_arguments(command: &Invocation, arguments: Vec<Arg>, reason: String, losses: &[String]) -> Changes {
    let change = match losses {
        [] => Change::silent(reason),
        _ if builds_device_code(command) => Change::aloud(losses.join("; ")),
        _ => Change::silent(losses.join("; ")),
    };
    let present: Vec<_> = command.args.iter().enumerate().filter(|(_, arg)| gencode::is_target_option(arg)).collect();
    if present.iter().map(|(_, arg)| *arg).eq(&arguments) {
        return change.if_any();
    }
    change.remove(present.into_iter().map(|(at, _)| at)).append(arguments).if_any()
}
