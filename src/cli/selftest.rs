//! `gpushim selftest`.

use camino::{Utf8Path, Utf8PathBuf};

use crate::base::error::{Error, ErrorContext, Result};
use crate::base::{files, report};
use crate::commands::selftest;
use crate::commands::selftest::kernels::{KERNELS, write_sources};
use crate::sys::signals;
use crate::toolkit::probe::gpu;
use crate::toolkit::{Machine, discover};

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
    let absolute = |dir: &Utf8Path| camino::absolute_utf8(dir).context(format_args!("use `{dir}`"));
    if let Some(dir) = &args.prebuilt {
        return test(machine, None, &absolute(dir)?, false);
    }
    let (toolkit, _) = discover::cuda::choose(machine)?;
    report::print(format!("CUDA {} at {}\n", toolkit.capabilities(machine)?.version, toolkit.compiler))?;
    match &args.keep {
        Some(dir) if !files::children(dir).is_empty() => {
            Err(Error::new(format!("{dir} is not empty")).fix("name a new directory"))
        }
        Some(dir) => {
            std::fs::create_dir_all(dir).context(format_args!("create {dir}"))?;
            test(machine, Some(&toolkit.compiler), &absolute(dir)?, true)
        }
        None => selftest::in_scratch(|dir| test(machine, Some(&toolkit.compiler), dir, false)),
    }
}

fn test(machine: &Machine, nvcc: Option<&Utf8Path>, dir: &Utf8Path, keeps: bool) -> Result<()> {
    let detection = gpu::detect(machine)?;
    let has_gpu = !detection.gpus.is_empty();
    match (detection.gpus.first(), &detection.trouble) {
        (Some(gpu), _) => report::print(format!("GPU: {} (sm_{})\n", gpu.name, gpu.arch))?,
        (None, trouble) => {
            report::print(format!("GPU: none ({})\n", trouble.as_deref().unwrap_or("no driver or no device")))?
        }
    }
    nvcc.map_or(Ok(()), |_| write_sources(dir))?;
    let mut tally = Tally::default();
    for kernel in &KERNELS {
        let build = |nvcc| {
            selftest::build_program(machine, nvcc, dir, kernel)?;
            if has_gpu || keeps { selftest::build_image(machine, nvcc, dir, kernel) } else { Ok(()) }
        };
        let is_built = nvcc.map_or(Ok(true), |nvcc| tally.step(kernel.name, "compile", Some(build(nvcc))))?;
        let runs = is_built && has_gpu;
        tally.step(
            kernel.name,
            "run the host side",
            is_built.then(|| selftest::run_program(machine, dir, kernel, false)),
        )?;
        tally.step(
            kernel.name,
            "run on the GPU as a program",
            runs.then(|| selftest::run_program(machine, dir, kernel, true)),
        )?;
        tally.step(
            kernel.name,
            "run on the GPU through cudarc",
            runs.then(|| selftest::run_image(machine, dir, kernel)),
        )?;
    }
    let Tally { passed, failed, skipped } = tally;
    report::print(format!("{passed} passed, {failed} failed, {skipped} skipped\n"))?;
    if failed == 0 { Ok(()) } else { Err(Error::new("the self-test failed").fix("gpushim doctor")) }
}

#[derive(Default)]
struct Tally {
    passed: u32,
    failed: u32,
    skipped: u32,
}

impl Tally {
    /// Reports a step, with `None` for one that did not run, and says whether it passed.
    fn step(&mut self, kernel: &str, what: &str, outcome: Option<Result<()>>) -> Result<bool> {
        signals::check()?;
        let (word, count, detail) = match &outcome {
            Some(Ok(())) => ("ok", &mut self.passed, String::new()),
            Some(Err(error)) => ("FAILED", &mut self.failed, crate::base::text::itemized(error.cause.lines())),
            None => ("skipped", &mut self.skipped, String::new()),
        };
        *count += 1;
        report::print(format!("{word:8}{kernel}: {what}{detail}\n"))?;
        Ok(outcome == Some(Ok(())))
    }
}
