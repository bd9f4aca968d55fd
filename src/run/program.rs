//! The program of a plan, as a command that can be started.

use std::ffi::{OsStr, OsString};
use std::process::Command;

use camino::Utf8PathBuf;

use crate::model::plan::Plan;
use crate::sys::process::Launch;
use crate::toolkit::Machine;

/// The plan's program with its arguments and environment, ready to start.
pub fn command(plan: &Plan) -> Command {
    launch(plan, &plan.arguments).into()
}

/// The plan's program and environment, with these arguments.
pub fn launch(plan: &Plan, arguments: &[OsString]) -> Launch {
    Launch { argv0: plan.argv0.clone().map(Into::into), ..in_environment_of(plan, plan.program.as_os_str(), arguments) }
}

pub fn in_environment_of(plan: &Plan, program: &OsStr, arguments: &[OsString]) -> Launch {
    let env = plan.env.iter().map(|(name, value)| (name.into(), value.clone())).collect();
    Launch { env, ..Launch::new(program, arguments) }
}

pub fn temporary_dir(machine: &Machine, plan: &Plan) -> Utf8PathBuf {
    // The `missing-tmpdir` rule removes the variable if its directory is gone.
    match machine.context.path_var("TMPDIR") {
        Some(dir) if !plan.env.contains_key("TMPDIR") => dir,
        _ => "/tmp".into(),
    }
}
