//! The command line. A compile is recognised before clap is touched.

mod arch;
mod compile;
mod explain;
mod selftest;
mod setup;

use std::ffi::OsString;
use std::path::Path;
use std::process::ExitCode;

use clap::{Parser, Subcommand};

use crate::context::Context;
use crate::error::{Doing, Error, Result};
use crate::planner::Compiler;
use crate::probe::{Machine, driver};
use crate::report;
use crate::selftest::launch;

/// A drop-in nvcc and hipcc that repairs flags and environment, then runs the real compiler
#[derive(Parser)]
#[command(name = "gpushim", version, arg_required_else_help = true)]
struct Cli {
    /// With nvcc: first install the default CUDA toolkit if there is none
    #[arg(long)]
    setup: bool,
    #[command(subcommand)]
    command: Command,
}

#[derive(Subcommand)]
enum Command {
    /// Compile with nvcc; a link or copy named nvcc does the same
    Nvcc(compile::Args),
    Explain(explain::Args),
    Arch(arch::Args),
    Setup(setup::Args),
    Selftest(selftest::Args),
}

pub fn dispatch(words: &[OsString]) -> Result<ExitCode> {
    let compiler_at = |at: usize| Compiler::named(Path::new(words.get(at)?).file_name()?);
    let first = words.get(1).map(OsString::as_os_str).unwrap_or_default();
    let sets_up = first == "--setup";
    if let Some(compiler) = compiler_at(0) {
        return compile::run(compiler, &words[1..], false);
    }
    let at = if sets_up { 2 } else { 1 };
    if let Some(compiler) = words.get(at).and_then(|word| Compiler::named(word)) {
        return compile::run(compiler, &words[at + 1..], sets_up);
    }
    if first == driver::CHILD_ARGUMENT {
        return report::print(serde_json::to_vec(&driver::report()).doing("report")?).map(|()| ExitCode::SUCCESS);
    }
    if let (true, Some(image)) = (first == launch::CHILD_ARGUMENT, words.get(2)) {
        return launch::check(image.as_ref()).map(|()| ExitCode::SUCCESS);
    }
    let cli = Cli::parse_from(words);
    if cli.setup {
        return Err(Error::new("--setup goes with a compile").fix("gpushim --setup nvcc ARGS"));
    }
    let machine = Machine::new(Context::current()?)?;
    match cli.command {
        Command::Nvcc(args) => return compile::run(Compiler::Nvcc, &args.arguments, false),
        Command::Explain(args) => explain::run(&machine, args)?,
        Command::Arch(args) => arch::run(&machine, args)?,
        Command::Setup(args) => setup::run(&machine, args)?,
        Command::Selftest(args) => selftest::run(&machine, args)?,
    }
    Ok(ExitCode::SUCCESS)
}
