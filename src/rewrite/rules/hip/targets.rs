//! Fills in, forces and repairs AMD targets.

use crate::base::text::join;
use crate::model::arch::amd;
use crate::model::args::hip::{TARGET, compiles_hip, links_device_code};
use crate::model::args::{Arg, Invocation};
use crate::rewrite::facts::hip::HipFacts;
use crate::rewrite::rules::{Change, Changes};

pub fn apply(command: &Invocation, facts: &HipFacts) -> Changes {
    let named: Vec<_> = command.all(TARGET).collect();
    if !compiles_hip(command, facts.is_hipcc) && !links_device_code(command) && named.is_empty() {
        // Even for `--version`, hipcc would run a script to look for GPUs, which fails aloud if there are none.
        let list = facts.chosen().ok().filter(|_| facts.is_hipcc).map(|(targets, _)| join(targets, ","));
        return list.map_or(Ok(Vec::new()), |list| {
            Change::silent("this spares hipcc its own search for GPUs").env("HCC_AMDGPU_TARGET", Some(list)).if_any()
        });
    }
    let (targets, mut losses) = match facts.forced.is_some() || named.is_empty() {
        true => facts.chosen()?,
        false => facts.hardware.fit(
            &amd::parse(&join(named.iter().map(|(_, arg)| arg.text()), ",")).map_err(|error| error.within(TARGET))?,
        )?,
    };
    let gpus = &facts.hardware.gpus;
    if !gpus.is_empty() && !targets.iter().any(|target| gpus.iter().any(|gpu| target.runs_on(gpu))) {
        losses.push(format!("{} will not run on this machine's {}", join(&targets, ", "), join(gpus, ", ")));
    }
    let change = if losses.is_empty() {
        Change::silent("these are the targets, one to an option")
    } else {
        Change::aloud(losses.join("; "))
    };
    let arguments: Vec<_> = targets.iter().map(|target| Arg::assignment(TARGET, target.to_string())).collect();
    if named.iter().map(|(_, arg)| &arg.words).eq(arguments.iter().map(|arg| &arg.words)) {
        return change.if_any();
    }
    change.remove(named.into_iter().map(|(at, _)| at)).append(arguments).if_any()
}
