//! One compile from start to end: `nvcc ARGS`, `hipcc ARGS` or `hipclang++ ARGS`.

use std::ffi::OsString;
use std::process::ExitCode;

use super::threads::{self, Claim};
use super::{caches, exec};
use crate::base::error::{Error, Result};
use crate::model::compiler::Compiler;
use crate::model::plan::Plan;
use crate::rewrite::planner;
use crate::settings::context::Context;
use crate::toolkit::discover::root_record;
use crate::toolkit::{Machine, PROBING};

/// The machine as a shim sees it, which is tied to the root that the shim runs from.
pub fn shims_machine() -> Result<Machine> {
    let context = Context::current()?;
    if context.var(PROBING).is_some() {
        return Err(Error::refused("a program that gpushim was examining leads back to gpushim"));
    }
    let mut machine = Machine::new(context)?;
    machine.root = root_record::around_shim(&machine.context);
    Ok(machine)
}

pub fn run(machine: &Machine, compiler: Compiler, arguments: &[OsString]) -> Result<ExitCode> {
    let (plan, claim) = prepare(machine, compiler, arguments)?;
    if plan.work.preprocesses_in_part && caches::summary::is_asked_by_ccache() {
        caches::summary::write(machine, &plan)?;
        return Ok(ExitCode::SUCCESS);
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
