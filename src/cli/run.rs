//! `gpushim run`.

use std::ffi::OsString;
use std::io::ErrorKind;
use std::process::ExitCode;

use crate::base::error::Result;
use crate::base::report;
use crate::commands::environment::{self, Options};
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
    let (program, arguments) = (&args.command[0], &args.command[1..]);
    let error = environment::build(machine, args.options)?.exec(program, arguments);
    report::notice(format_args!("error: cannot run {}: {error}", program.display()));
    // These are the codes that a shell gives.
    Ok(ExitCode::from(if error.kind() == ErrorKind::NotFound { 127 } else { 126 }))
}
