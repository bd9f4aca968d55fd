//! Runs a compiler's own steps: side by side on cores that are idle, and not at all where an earlier result fits.
//!
//! Nothing is shown until the steps have ended. So whatever goes wrong here, the compiler itself can still be run in
//! their place, and the user sees only that.

mod kept;
mod late_input;
mod listing;
mod module_ids;
mod output;
mod reuse;
mod schedule;
mod scratch;
mod split;

use std::os::unix::process::ExitStatusExt;
use std::process::ExitStatus;

use self::reuse::Reuse;
use self::schedule::Schedule;
use self::scratch::Scratch;
use super::{command_line, program};
use crate::base::report;
use crate::catalog::repairs::{REUSE, STEPS, THREADS};
use crate::model::args::{Arg, os};
use crate::model::compiler::Compiler;
use crate::model::plan::{Forecast, NO_GPU_SOURCE, Plan, Way};
use crate::model::steps::Obstacle;
use crate::model::steps::request::Request;
use crate::settings::config::Log;
use crate::sys::process::{Children, Ended, Stream};
use crate::toolkit::Machine;

/// What the plan's command line allows. No program is started, and no core is claimed yet.
pub fn request(machine: &Machine, plan: &Plan) -> Result<Request, Obstacle> {
    let settings = &machine.settings;
    plan.work.steps.clone().ok_or(NO_GPU_SOURCE)??;
    if let Some(name) = [STEPS, THREADS].into_iter().find(|name| !settings.allows(name)) {
        return Err(format!("`{name}` is disabled"));
    }
    if settings.threads == Some(1) {
        return Err("the `threads` setting is 1".into());
    }
    // Two steps would read from one pipe at once, and the dry run would use up an options file that is one.
    if plan.work.reads_stdin || plan.arguments.iter().any(|word| command_line::names_a_pipe(&Arg::input(word))) {
        return Err("it reads from a pipe".into());
    }
    let (arguments, command) = (&plan.arguments, &plan.command);
    if let Some(input) = command.inputs().find(|input| !std::path::Path::new(&os(input.bytes())).is_file()) {
        return Err(format!("its input {input} is not a file"));
    }
    match plan.compiler {
        Compiler::Nvcc => Request::for_nvcc(arguments, command, plan.work.parallelism),
        _ => Request::for_clang(arguments, command),
    }
}

/// Whether the steps can save work, and so are worth running on one core too.
pub fn may_reuse(machine: &Machine, plan: &Plan) -> bool {
    kept::check(machine, plan).is_ok()
}

/// Gives the plan the way that it would really go and what it would reuse, which only its dry run can show.
pub fn foresee(machine: &Machine, plan: &mut Plan) {
    let graph = match &plan.way {
        Way::Steps(request) => listing::foresee(machine, plan, request),
        Way::Whole(obstacle) => Err(obstacle.clone()),
    };
    let forecast = match graph {
        Ok((graph, reusable)) => reuse::forecast(machine, plan, &graph, reusable),
        Err(obstacle) => {
            plan.way = Way::Whole(obstacle);
            Forecast::nothing("the compiler runs its steps itself")
        }
    };
    if plan.compiler == Compiler::Nvcc && plan.work.steps.is_some() {
        plan.forecast = Some(forecast);
    }
}

/// Hands `take` what the compiler would have printed. With `merges`, all of that counts as `Stderr`.
///
/// Returns `None` if the compiler itself has to be run. Nothing has been printed then.
pub fn run(machine: &Machine, plan: &Plan, merges: bool, mut take: impl FnMut(Stream, &[u8])) -> Option<Ended> {
    let Way::Steps(request) = &plan.way else { return None };
    // Signals wait for as long as this lives, so it has to outlive the temporary files.
    let mut children = Children::shielded().ok()?;
    let mut scratch = Scratch::new(&program::temporary_dir(machine, plan)).ok()?;
    let outcome = listing::read(plan, request, &mut children, scratch.dir.path()).and_then(|(mut graph, reusable)| {
        let mut reuse = Reuse::new(machine, plan, request.cores, &mut graph, reusable);
        scratch.adopt(&graph).map_err(listing::describe)?;
        let schedule =
            Schedule::new(&machine.cache, plan, request.cores, &graph, &mut reuse, merges, scratch.dir.path());
        let finished = schedule.run(&mut children)?;
        Ok((graph, finished, reuse.account()))
    });
    children.stop_all();
    drop(scratch);

    if let Some(signal) = children.interrupted_by() {
        return Some(Ended { status: status_after(signal, plan.compiler), was_interrupted: true });
    }
    // A reader that does not keep up must not make this process deaf to signals.
    drop(children);
    match outcome {
        Ok((graph, finished, account)) => {
            if machine.settings.log == Log::Debug {
                account.iter().for_each(|line| report::notice(format!("{REUSE}: {line}")));
            }
            take(Stream::Stderr, &graph.warnings);
            finished.outputs.into_iter().for_each(|output| output.replay(&mut take));
            Some(Ended { status: finished.status, was_interrupted: false })
        }
        Err(obstacle) => {
            if machine.settings.log == Log::Debug {
                report::notice(format!("{STEPS}: the compiler runs after all, since {obstacle}"));
            }
            None
        }
    }
}

/// How the driver itself ends at a signal.
fn status_after(signal: i32, compiler: Compiler) -> ExitStatus {
    let exit_with = |code: i32| ExitStatus::from_raw(code << 8);
    match (compiler, signal) {
        (Compiler::Nvcc, libc::SIGTERM) => exit_with(255),
        (Compiler::Nvcc, libc::SIGINT | libc::SIGQUIT) => exit_with(signal),
        _ => ExitStatus::from_raw(signal),
    }
}
