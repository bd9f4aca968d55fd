//! One compile from start to end: `nvcc ARGS`, `hipcc ARGS` or `hipclang++ ARGS`.

pub(super) mod includes;
pub(super) mod nesting;
mod seed;

use std::ffi::OsString;
use std::process::ExitCode;

use super::caches::ccache::callback::Callback;
use super::caches::ccache::preprocess;
use super::caches::launcher;
use super::downloads::Downloads;
use super::exec;
use super::journal::{self, Verdict};
use super::retry::{self, lock_step};
use super::threads::{self, Claim};
use crate::base::error::{ErrorKind, Result};
use crate::catalog::repairs::RETRY;
use crate::model::args::nvcc_queries::is_relocatable;
use crate::model::compiler::Compiler;
use crate::model::plan::Plan;
use crate::rewrite::planner;
use crate::settings::context::Context;
use crate::toolkit::{Machine, root};

/// The machine as a shim sees it, which is tied to the root that the shim runs from.
pub fn shims_machine() -> Result<Machine> {
    let context = Context::current()?;
    nesting::refuse_loop(&context)?;
    let mut machine = Machine::new(context)?;
    machine.root = root::record::around_shim(&machine.context);
    Ok(machine)
}

pub fn run(machine: &Machine, compiler: Compiler, arguments: &[OsString]) -> Result<ExitCode> {
    run_with(machine, compiler, arguments, Downloads::default()).inspect_err(|error| {
        if matches!(error.kind, ErrorKind::Unsupported | ErrorKind::MixedToolkits | ErrorKind::NeedsLockStep) {
            journal::note_failure(machine, Verdict { is_of_hip: compiler.is_hip(), ..Verdict::of_refusal(error) });
        }
    })
}

/// `downloads` says whether a library may be installed that the command turns out to need.
pub fn run_with(
    machine: &Machine,
    compiler: Compiler,
    arguments: &[OsString],
    mut downloads: Downloads,
) -> Result<ExitCode> {
    loop {
        let callback = match compiler {
            Compiler::Nvcc => Callback::received(&machine.context)?,
            _ => None,
        };
        let mut plan = match &callback {
            Some(callback) => callback.plan(arguments)?,
            None => compilers_plan(machine, compiler, arguments)?,
        };
        nesting::prevent_loop(machine, &mut plan);
        lock_step::keep_in_plan(machine, &mut plan)?;

        if let Some(request) = preprocess::Request::recognize(&plan, callback.as_ref()) {
            return request.answer(machine, &plan, arguments);
        }
        if !plan.work.can_be_retried || !machine.settings.allows(RETRY) {
            let claim = finish(machine, &mut plan)?;
            return exec::run(machine, &plan, claim);
        }
        // There is no code if the toolkit has gained a library, which calls for a new plan.
        if let Some(code) = retry::run(machine, &plan, &|plan| finish(machine, plan), &mut downloads)? {
            // The process is about to end. Freeing the plan's words would only take time.
            std::mem::forget(plan);
            return Ok(code);
        }
    }
}

/// The plan as it will run, and the cores claimed for it.
pub fn prepare(machine: &Machine, compiler: Compiler, arguments: &[OsString]) -> Result<(Plan, Claim)> {
    let mut plan = compilers_plan(machine, compiler, arguments)?;
    lock_step::keep_in_plan(machine, &mut plan)?;
    let claim = finish(machine, &mut plan)?;
    Ok((plan, claim))
}

/// The planner's result, with the one step that the pure rules cannot take.
fn compilers_plan(machine: &Machine, compiler: Compiler, arguments: &[OsString]) -> Result<Plan> {
    let mut plan = planner::plan(machine, compiler, arguments)?;
    if plan.work.has_our_seed && is_relocatable(&plan.command) {
        seed::make_unique(&mut plan)?;
    }
    Ok(plan)
}

/// Puts the launcher before the compiler, and claims cores for it. Each attempt at a compile goes through this.
fn finish(machine: &Machine, plan: &mut Plan) -> Result<Claim> {
    launcher::wrap(machine, plan)?;
    Ok(threads::claim(machine, plan))
}
