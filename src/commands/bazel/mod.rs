//! `gpushim bazel`: the module's fetch, and each of its actions. The Starlark side is in `bazel/`.

mod compile;
mod cxx_flags;
mod device_link;
mod discover;
mod library;
mod outputs;
mod settings;
mod toolkit;
mod vendor;

use std::process::ExitCode;

use crate::base::error::Result;
use crate::toolkit::Machine;

#[derive(clap::Args)]
pub struct Args {
    #[command(subcommand)]
    step: Step,
}

#[derive(clap::Subcommand)]
enum Step {
    Discover(discover::Args),
    Toolkit(toolkit::Args),
    Settings(settings::Args),
    Library(library::Args),
    Compile(compile::Args),
    DeviceLink(device_link::Args),
}

pub fn run(machine: &Machine, args: Args) -> Result<ExitCode> {
    match args.step {
        Step::Compile(args) => return compile::run(args),
        Step::DeviceLink(args) => return device_link::run(machine, args),
        Step::Discover(args) => discover::run(machine, args)?,
        Step::Toolkit(args) => toolkit::run(machine, args)?,
        Step::Settings(args) => settings::run(machine, args)?,
        Step::Library(args) => library::run(machine, args)?,
    }
    Ok(ExitCode::SUCCESS)
}
