//! Starts the program of a plan.

use std::os::unix::process::CommandExt;
use std::process::{Command, ExitCode};

use super::threads::Claim;
use crate::base::error::{ErrorContext, Result};
use crate::base::report;
use crate::model::plan::Plan;
use crate::settings::config::Log;
use crate::sys::{process, signals};

/// Becomes the compiler, so that its streams, exit code and signals are the caller's to see.
pub fn run(plan: &Plan, log: Log, claim: Claim) -> Result<ExitCode> {
    match log {
        Log::Quiet => {}
        Log::Notice => plan.notices().for_each(|notice| report::notice(&notice.reason)),
        Log::Debug => plan.explanation().lines().filter(|line| !line.is_empty()).for_each(report::notice),
    }
    let mut command = Command::new(&plan.program);
    command.arg0(plan.argv0.as_ref().unwrap_or(&plan.program)).args(&plan.arguments);
    process::change_environment(&mut command, &plan.env);
    if !claim.holds_tokens() {
        return Err(process::exec(&mut command)).context(format_args!("run {}", plan.program));
    }
    // A jobserver's tokens have to be given back, so gpushim stays as the compiler's parent.
    let deferred = signals::defer();
    let status = process::supervise(&mut command);
    drop(claim);
    drop(deferred);
    Ok(process::end_like(status.context(format_args!("run {}", plan.program))?))
}
