//! `nvcc ARGS` and `gpushim nvcc ARGS`.

use std::ffi::OsString;
use std::process::ExitCode;

use crate::context::Context;
use crate::discover::root_record;
use crate::error::{Error, Result};
use crate::plan::Plan;
use crate::planner::{self, Compiler};
use crate::probe::{Machine, PROBING};
use crate::threads::{self, Claim};
use crate::{caches, exec, setup};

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
    let (plan, claim) = prepare(&machine, compiler, arguments)?;
    if plan.work.preprocesses_in_part && caches::summary::is_asked_by_ccache() {
        return caches::summary::write(&machine, &plan).map(|()| ExitCode::SUCCESS);
    }
    exec::run(&plan, machine.settings.log, claim)
}

/// The plan as it will run, and the cores claimed for it.
pub fn prepare(machine: &Machine, compiler: Compiler, arguments: &[OsString]) -> Result<(Plan, Claim)> {
    let mut plan = planner::plan(machine, compiler, arguments)?;
    caches::launcher::wrap(machine, compiler, &mut plan)?;
    let claim = threads::claim(machine, &mut plan);
    Ok((plan, claim))
}
