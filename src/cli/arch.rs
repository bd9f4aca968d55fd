//! `gpushim arch`.

use crate::arch::{Request, render};
use crate::config::Log;
use crate::error::Result;
use crate::facts::cuda_targets::TargetFacts;
use crate::probe::Machine;
use crate::{discover, report};

/// Print the targets that a command naming none would get
#[derive(clap::Args)]
pub struct Args {
    /// The dialect to print
    #[arg(long, value_enum, default_value_t, ignore_case = true)]
    format: Format,
}

#[derive(Clone, Copy, Default, PartialEq, clap::ValueEnum)]
enum Format {
    #[default]
    Gencode,
    Cmake,
    Bazel,
    Torch,
}

pub fn run(machine: &Machine, args: Args) -> Result<()> {
    let (toolkit, _) = discover::cuda::choose(machine)?;
    let facts = TargetFacts::gather(machine, &toolkit.capabilities(machine)?)?;
    let unlisted = if args.format == Format::Bazel && facts.hardware.gpus.is_empty() {
        Request::Portable
    } else {
        Request::Native
    };
    let fitted = facts.chosen(unlisted)?;
    fitted.losses.iter().filter(|_| machine.settings.log != Log::Quiet).for_each(report::notice);
    let render = match args.format {
        Format::Gencode => render::gencode,
        Format::Cmake => render::cmake,
        Format::Bazel => render::bazel,
        Format::Torch => render::torch,
    };
    report::print(render(&fitted.targets) + "\n")
}
