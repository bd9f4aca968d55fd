//! `nvcc ARGS` and `gpushim nvcc ARGS`.

use std::ffi::OsString;
use std::process::ExitCode;

use crate::context::Context;
use crate::discover::root_record;
use crate::error::{Error, Result};
use crate::planner::{self, Compiler};
use crate::probe::{Machine, PROBING};
use crate::{exec, setup};

#[derive(clap::Args)]
pub struct Args {
    /// The compiler's arguments
    #[arg(trailing_var_arg = true, allow_hyphen_values = true)]
    pub arguments: Vec<OsString>,
}

pub fn run(compiler: Compiler, arguments: &[OsString], sets_up: bool) -> Result<ExitCode> {
    let context = Context::current()?;
    if context.var(PROBING).is_some() {
        return Err(Error::new("a program that gpushim was examining leads back to gpushim"));
    }
    let mut machine = Machine::new(context)?;
    machine.root = root_record::around_shim(&machine.context);
    if sets_up && compiler == Compiler::Nvcc {
        setup::ensure_toolkit(&machine)?;
    }
    exec::run(&planner::plan(&machine, compiler, arguments)?, machine.settings.log)
}
