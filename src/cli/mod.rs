//! The command line. A compile is recognised before clap is touched.

mod arch;
mod bazel;
mod check;
mod compile;
mod completions;
mod doctor;
mod env;
mod explain;
mod install;
mod list;
mod run;
mod selftest;
mod setup;
mod toolchain;

use std::ffi::OsString;
use std::path::Path;
use std::process::ExitCode;

use clap::{CommandFactory, Parser, Subcommand};

use crate::base::error::{Error, ErrorContext, Result};
use crate::base::report;
use crate::commands::selftest::launch;
use crate::model::compiler::Compiler;
use crate::settings::context::Context;
use crate::toolkit::Machine;
use crate::toolkit::discover::root_record;
use crate::toolkit::probe::driver;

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
    /// Compile with hipcc; a link or copy named hipcc does the same
    Hipcc(compile::Args),
    Explain(explain::Args),
    Run(run::Args),
    Env(env::Args),
    /// Write a lasting toolkit root with the shims and the CMake toolchain file
    Install(install::Args),
    /// Remove a root that `install` wrote
    Uninstall(install::Args),
    Toolchain(toolchain::Args),
    Completions(completions::Args),
    /// Print the manual page, in roff
    Man,
    #[command(hide = true)]
    Bazel(bazel::Args),
    Arch(arch::Args),
    List(list::Args),
    Doctor(doctor::Args),
    Check(check::Args),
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
    if words.first().is_some_and(|program| Path::new(program).ends_with(crate::toolkit::root::FINGERPRINT)) {
        let fingerprint = crate::run::caches::fingerprint::of_program(Machine::new(Context::current()?)?, first)?;
        return report::print(fingerprint).map(|()| ExitCode::SUCCESS);
    }
    let at = if sets_up { 2 } else { 1 };
    if let Some(compiler) = words.get(at).and_then(|word| Compiler::named(word)) {
        return compile::run(compiler, &words[at + 1..], sets_up);
    }
    if first == driver::CHILD_ARGUMENT {
        return report::print(serde_json::to_vec(&driver::report()).context("report")?).map(|()| ExitCode::SUCCESS);
    }
    if let (true, Some(image)) = (first == launch::CHILD_ARGUMENT, words.get(2)) {
        return launch::check(image.as_ref()).map(|()| ExitCode::SUCCESS);
    }
    let cli = Cli::parse_from(words);
    if cli.setup {
        return Err(Error::new("--setup goes with a compile").fix("gpushim --setup nvcc ARGS"));
    }
    let mut machine = Machine::new(Context::current()?)?;
    // These choose afresh. The others speak of what `nvcc` would do in this shell.
    if !matches!(cli.command, Command::Run(_) | Command::Env(_) | Command::Install(_)) {
        machine.root = root_record::around_shim(&machine.context)
            .or_else(|| machine.context.exported.root.clone().filter(|root| root.exists()));
    }
    match cli.command {
        Command::Nvcc(args) => return compile::run(Compiler::Nvcc, &args.arguments, false),
        Command::Hipcc(args) => return compile::run(Compiler::Hipcc, &args.arguments, false),
        Command::Run(args) => return run::run(&machine, args),
        Command::Env(args) => env::run(&machine, args)?,
        Command::Install(args) => install::install(&machine, args)?,
        Command::Uninstall(args) => install::uninstall(args)?,
        Command::Toolchain(args) => toolchain::run(&machine, args)?,
        Command::Bazel(args) => return bazel::run(&machine, args),
        Command::List(args) => list::run(&machine, args)?,
        Command::Doctor(args) => return doctor::run(&machine, args),
        Command::Check(args) => return check::run(&machine, args),
        Command::Completions(args) => completions::script(args, Cli::command())?,
        Command::Man => completions::manual(Cli::command())?,
        Command::Explain(args) => explain::run(&machine, args)?,
        Command::Arch(args) => arch::run(&machine, args)?,
        Command::Setup(args) => setup::run(&machine, args)?,
        Command::Selftest(args) => selftest::run(&machine, args)?,
    }
    Ok(ExitCode::SUCCESS)
}
