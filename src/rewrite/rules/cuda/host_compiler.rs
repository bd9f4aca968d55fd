//! Exactly one absolute `-ccbin`, naming the compiler that passed the trial.

use crate::model::args::{Arg, Invocation};
use crate::rewrite::facts::cuda::CudaFacts;
use crate::rewrite::rules::{Change, Changes};

pub fn apply(command: &Invocation, facts: &CudaFacts) -> Changes {
    let Some(host) = &facts.host else { return Ok(Vec::new()) };
    let change = match host.notice() {
        Some(notice) => Change::aloud(notice),
        None => Change::silent(format!("{} ({}) passes a trial compile", host.identity.describe(), host.source)),
    };
    let ccbin = Arg::option("-ccbin", &host.path);
    let mut present: Vec<_> = command.all("-ccbin").collect();
    match present.pop() {
        Some((_, last)) if *last == ccbin => change,
        Some((at, _)) => change.replace(at, [ccbin]),
        None => change.append([ccbin]),
    }
    .remove(present.into_iter().map(|(at, _)| at))
    .if_any()
}
