//! Exactly one absolute `-ccbin`, naming the compiler that passed the trial.

use crate::args::{Arg, Invocation};
use crate::facts::cuda::CudaFacts;
use crate::rules::{Change, Changes};

pub fn apply(command: &Invocation, facts: &CudaFacts) -> Changes {
    let Some(host) = &facts.host else { return Ok(Vec::new()) };
    let what = host.identity.describe();
    let change = match (&host.warning, &host.replaces) {
        (Some(warning), _) => Change::aloud(warning),
        (_, Some(replaced)) => {
            Change::aloud(format!("using {} ({what}) as the host compiler in place of {replaced}", host.path))
        }
        _ => Change::silent(format!("{what} ({}) passes a trial compile", host.source)),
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
