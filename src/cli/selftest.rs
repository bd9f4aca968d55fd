//! `gpushim selftest`.

use camino::Utf8PathBuf;

use crate::base::error::{Error, Result};
use crate::base::{report, text};
use crate::commands::selftest::{self, Event, Mode, Outcome, Tally};
use crate::toolkit::Machine;

/// Compile the example kernels and, with a GPU, run them and check the results
#[derive(clap::Args)]
pub struct Args {
    /// Build in this new or empty directory and keep it, to run elsewhere with --prebuilt
    #[arg(long, value_name = "DIR", conflicts_with = "prebuilt")]
    keep: Option<Utf8PathBuf>,
    /// Run what --keep built, which needs no toolkit
    #[arg(long, value_name = "DIR")]
    prebuilt: Option<Utf8PathBuf>,
}

pub fn run(machine: &Machine, args: Args) -> Result<()> {
    let mode = args.prebuilt.map(Mode::Prebuilt).or(args.keep.map(Mode::Keep)).unwrap_or(Mode::Temporary);
    let Tally { passed, failed, skipped } = selftest::run(machine, mode, &mut |event| report::print(line(event)))?;
    report::print(format!("{passed} passed, {failed} failed, {skipped} skipped\n"))?;
    if failed == 0 { Ok(()) } else { Err(Error::tool_failed("the self-test failed").fix("gpushim doctor")) }
}

fn line(event: Event) -> String {
    match event {
        Event::Toolkit { version, nvcc } => format!("CUDA {version} at {nvcc}\n"),
        Event::Gpus(detection) => match detection.gpus.first() {
            Some(gpu) => format!("GPU: {} (sm_{})\n", gpu.name, gpu.arch),
            None => format!("GPU: none ({})\n", detection.trouble.as_deref().unwrap_or("no driver or no device")),
        },
        Event::Step { kernel, step, outcome } => match outcome {
            Outcome::Passed => format!("ok      {kernel}: {step}\n"),
            Outcome::Skipped => format!("skipped {kernel}: {step}\n"),
            Outcome::Failed(error) => format!("FAILED  {kernel}: {step}{}\n", text::itemized(error.cause.lines())),
        },
    }
}
