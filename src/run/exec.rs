//! Starts the program of a plan.

use std::os::unix::process::CommandExt;
use std::process::{Command, ExitCode};

use super::notices;
use super::threads::Claim;
use crate::base::error::{ErrorContext, Result};
use crate::model::plan::Plan;
use crate::sys::{process, signals};
use crate::toolkit::Machine;

/// The plan's program with its arguments and environment, ready to start.
pub fn command(plan: &Plan) -> Command {
    let mut command = Command::new(&plan.program);
    command.arg0(plan.argv0.as_ref().unwrap_or(&plan.program)).args(&plan.arguments);
    process::change_environment(&mut command, &plan.env);
    command
}

/// Becomes the compiler, for a command whose failure gpushim has no use for.
pub fn run(machine: &Machine, plan: &Plan, claim: Claim) -> Result<ExitCode> {
    notices::announce(machine, plan);
    let mut command = command(plan);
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
