//! Compiles the embedded kernels through the shim, and runs them.

pub mod kernels;
pub mod launch;

use std::os::unix::process::CommandExt;
use std::process::Command;

use camino::{Utf8Path, Utf8PathBuf};

use self::kernels::Kernel;
use crate::base::error::{Error, ErrorContext, Result};
use crate::sys::process::{COMPILER_TIMEOUT, ask};
use crate::sys::signals;
use crate::toolkit::Machine;
use crate::toolkit::probe::gpu;

/// Runs `work` in a directory that is gone afterwards, even after Ctrl-C.
pub fn in_scratch<T>(work: impl FnOnce(&Utf8Path) -> Result<T>) -> Result<T> {
    let _deferred = signals::defer();
    let scratch = tempfile::tempdir().context("make a temporary directory")?;
    work(&Utf8PathBuf::try_from(scratch.path().to_owned()).context("use TMPDIR")?)
}

fn succeed(command: &mut Command) -> Result<()> {
    let answer = ask(command, COMPILER_TIMEOUT)?;
    answer
        .status
        .success()
        .then_some(())
        .ok_or_else(|| Error::new(format!("{}{}", answer.stdout, answer.stderr).trim_end()))
}

fn compile(machine: &Machine, nvcc: &Utf8Path, dir: &Utf8Path, kernel: &Kernel, arguments: &[&str]) -> Result<()> {
    let mut command = machine.context.command(&machine.context.executable);
    command
        .arg0("nvcc")
        .current_dir(dir)
        .env("GPUSHIM_NVCC", nvcc)
        .env("GPUSHIM_LOG", "quiet")
        .env("GPUSHIM_STRICT", "0")
        .env("TMPDIR", dir);
    succeed(command.args((kernel.sources.len() > 1).then_some("-rdc=true")).args(kernel.sources).args(arguments))
}

/// Builds `dir/NAME`. The sources must be in `dir`.
pub fn build_program(machine: &Machine, nvcc: &Utf8Path, dir: &Utf8Path, kernel: &Kernel) -> Result<()> {
    compile(machine, nvcc, dir, kernel, &["-o", kernel.name])
}

/// Builds `dir/NAME.fatbin`, which the driver can load.
pub fn build_image(machine: &Machine, nvcc: &Utf8Path, dir: &Utf8Path, kernel: &Kernel) -> Result<()> {
    let image = format!("{}.fatbin", kernel.name);
    let arguments: Vec<_> =
        (kernel.sources.len() > 1).then_some("-dlink").into_iter().chain(["-fatbin", "-o", &image]).collect();
    compile(machine, nvcc, dir, kernel, &arguments)
}

pub fn run_program(machine: &Machine, dir: &Utf8Path, kernel: &Kernel, on_gpu: bool) -> Result<()> {
    let mut command = machine.context.command(dir.join(kernel.name));
    succeed(if on_gpu { command.arg("--require-gpu") } else { command.env("CUDA_VISIBLE_DEVICES", "") })
}

pub fn run_image(machine: &Machine, dir: &Utf8Path, kernel: &Kernel) -> Result<()> {
    succeed(gpu::driver_child(machine).arg(launch::CHILD_ARGUMENT).arg(dir.join(format!("{}.fatbin", kernel.name))))
}
