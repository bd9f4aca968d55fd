//! `gpushim run`.

use std::ffi::OsString;
use std::process::{Command, ExitCode};

use crate::base::error::{Error, Result};
use crate::base::report;
use crate::commands::environment::Options;
use crate::sys::process;
use crate::toolkit::Machine;

/// Run a command with the shims first on PATH and the toolkit's variables set
#[derive(clap::Args)]
pub struct Args {
    #[command(flatten)]
    options: Options,
    /// The command and its arguments
    #[arg(required = true, trailing_var_arg = true)]
    command: Vec<OsString>,
}

pub fn run(machine: &Machine, args: Args) -> Result<ExitCode> {
    let mut command = Command::new(&args.command[0]);
    process::change_environment(&mut command, &super::env::variables(machine, args.options)?);
    let error = process::exec(command.args(&args.command[1..]));
    report::error(&Error::new(format!("cannot run {}: {error}", args.command[0].display())));
    // The codes that a shell gives.
    Ok(ExitCode::from(if error.kind() == std::io::ErrorKind::NotFound { 127 } else { 126 }))
}
