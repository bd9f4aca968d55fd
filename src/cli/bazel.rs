//! `gpushim bazel`: what the Bazel module asks.

use crate::error::{Error, Result};
use crate::probe::Machine;

#[derive(clap::Args)]
pub struct Args {}

pub fn run(_: &Machine, _: Args) -> Result<std::process::ExitCode> {
    Err(Error::new("the Bazel module is not written yet"))
}
