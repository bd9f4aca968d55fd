//! The one place that runs a plan.

use std::collections::BTreeMap;
use std::ffi::OsStr;
use std::os::unix::process::{CommandExt, ExitStatusExt};
use std::process::{Command, ExitCode};

use crate::config::Log;
use crate::error::{Doing, Result};
use crate::plan::Plan;
use crate::probe::{interrupt, process};
use crate::report;
use crate::threads::Claim;

/// Becomes the compiler, so that its streams, exit code and signals are the caller's to see.
pub fn run(plan: &Plan, log: Log, claim: Claim) -> Result<ExitCode> {
    match log {
        Log::Quiet => {}
        Log::Notice => plan.notices().for_each(|notice| report::notice(&notice.reason)),
        Log::Debug => plan.explanation().lines().filter(|line| !line.is_empty()).for_each(report::notice),
    }
    let mut command = Command::new(&plan.program);
    command.arg0(plan.argv0.as_ref().unwrap_or(&plan.program)).args(&plan.arguments);
    change_environment(&mut command, &plan.env);
    if !claim.holds_tokens() {
        return Err(command.exec()).doing(format_args!("run {}", plan.program));
    }
    // A jobserver's tokens have to be given back, which takes a parent.
    let deferred = interrupt::defer();
    let status = process::supervise(&mut command);
    drop(claim);
    drop(deferred);
    let status = status.doing(format_args!("run {}", plan.program))?;
    status.signal().into_iter().for_each(interrupt::die_of);
    Ok(ExitCode::from(status.code().unwrap_or(1) as u8))
}

/// Sets each variable, or removes it for `None`.
pub fn change_environment(command: &mut Command, variables: &BTreeMap<String, Option<impl AsRef<OsStr>>>) {
    for (name, value) in variables {
        match value {
            Some(value) => command.env(name, value),
            None => command.env_remove(name),
        };
    }
}
