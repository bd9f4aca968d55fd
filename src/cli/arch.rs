//! `gpushim arch`.

use crate::base::error::Result;
use crate::base::report;
use crate::model::arch::{Request, Target, render};
use crate::model::args::Invocation;
use crate::rewrite::facts::cuda_targets::TargetFacts;
use crate::rewrite::facts::hip::HipFacts;
use crate::settings::config::Log;
use crate::toolkit::{Machine, discover};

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
    /// AMD targets
    Hip,
}

pub fn run(machine: &Machine, args: Args) -> Result<()> {
    let (list, losses) = match args.format {
        Format::Gencode => cuda(machine, render::gencode, false)?,
        Format::Cmake => cuda(machine, render::cmake, false)?,
        Format::Torch => cuda(machine, render::torch, false)?,
        Format::Bazel => cuda(machine, render::bazel, true)?,
        Format::Hip => {
            let (rocm, _) = discover::rocm::choose(machine)?;
            let (targets, losses) = HipFacts::gather(machine, rocm, true, &Invocation::default())?.chosen()?;
            (crate::base::text::join(targets, ";"), losses)
        }
    };
    losses.iter().filter(|_| machine.settings.log != Log::Quiet).for_each(report::notice);
    report::print(list + "\n")
}

fn cuda(machine: &Machine, render: fn(&[Target]) -> String, is_for_bazel: bool) -> Result<(String, Vec<String>)> {
    let (toolkit, _) = discover::cuda::choose(machine)?;
    let facts = TargetFacts::gather(machine, &toolkit.capabilities(machine)?)?;
    let fitted = if is_for_bazel { facts.chosen_for_bazel()? } else { facts.chosen(Request::Native)? };
    Ok((render(&fitted.targets), fitted.losses))
}
