//! Runs the compiler as a child, and after a failure with a known cause, runs it again with a mend.
//!
//! A compile that succeeds runs once and costs nothing here but the passing on of its messages. Everything else in this
//! folder starts only after a failure, apart from `lock_step`.

mod amend;
mod attempt;
mod depfile;
mod device_link;
mod gate;
pub mod lock_step;
mod preprocessed;
mod rounds;
mod split;
mod subject;
mod transcript;
mod verdict;

use std::io::{self, ErrorKind};
use std::process::ExitCode;

pub use self::attempt::Finish;
use self::attempt::{Attempt, Runner};
use self::rounds::Outcome;
use self::subject::Subject;
use self::transcript::{Repeats, Spool};
use super::downloads::Downloads;
use super::{command_line, journal, notices};
use crate::base::error::{ErrorContext, Result};
use crate::catalog::repairs::ADVICE;
use crate::diagnose::{self, DIAGNOSES, Situation};
use crate::model::choices::{BUILD, Choices};
use crate::model::compiler::Compiler;
use crate::model::plan::Plan;
use crate::model::toolchain::Toolchain;
use crate::sys::{process, signals};
use crate::toolkit::Machine;

/// `plan` is the compiler's own command. `finish` adds a launcher and threads to each attempt's copy of it.
///
/// Returns `None` if a missing library has been installed. The user has then seen no error, and the command is to be
/// planned and run afresh.
pub fn run(machine: &Machine, plan: &Plan, finish: Finish, downloads: &mut Downloads) -> Result<Option<ExitCode>> {
    let mut runner = Runner::new(machine, plan, finish)?;
    let mut first = runner.first_attempt()?;
    let mut shown = std::mem::replace(&mut first.transcript.shown, Spool::new(&runner.temporary_dir));

    let mut outcome = Outcome::of(first);
    let mut has_generated_headers = plan.work.has_generated_headers;
    if outcome.last().can_be_improved() {
        // Temporary objects have to be removed before a signal ends this process.
        let _deferred = signals::defer();
        // Whatever stops gpushim from looking into a failure, the user still gets the compiler's own report of it.
        if let Some(subject) = Subject::of(machine, plan) {
            outcome = split::mend_each_source(&mut runner, &subject, &plan.command, outcome);
            has_generated_headers = true;
        } else if is_advised(machine, plan) {
            outcome.advice = advice_without_toolkit(machine, plan, outcome.last());
        }
    }
    if outcome.last().was_killed() && is_advised(machine, plan) {
        outcome.advice = Some(diagnose::limits::killed());
    }
    if !plan.compiler.is_hip() && outcome.last().can_be_improved() {
        let nvcc = match plan.toolchain.as_deref() {
            Some(Toolchain::Cuda { toolkit, .. }) if plan.compiler == Compiler::Nvcc => Some(toolkit),
            _ => None,
        };
        if downloads.provide_for(machine, nvcc, &outcome.last().transcript.errors)
            && !command_line::reads_a_pipe(&plan.command)
        {
            runner.give_back_stdin()?;
            return Ok(None);
        }
    }
    if has_generated_headers && plan.work.writes_dependencies {
        depfile::make_generated_headers_optional(machine, plan, &mut outcome)?;
    }
    verdict::note(machine, plan, &mut outcome);
    let status = runner.interrupted_with.unwrap_or(outcome.last().status);
    match show(machine, plan, outcome, &mut shown) {
        // When the reader has had enough, GCC's preprocessor dies of SIGPIPE, and nvcc exits with 2 in silence.
        Err(error) if error.kind() == ErrorKind::BrokenPipe => Ok(Some(ExitCode::from(2))),
        shown => shown.context("write to standard output").map(|()| Some(process::end_like(status))),
    }
}

fn is_advised(machine: &Machine, plan: &Plan) -> bool {
    machine.settings.allows(ADVICE) && !plan.work.is_probe
}

/// For a command that cannot be run again, or a host compiler's on a machine with no CUDA.
fn advice_without_toolkit(machine: &Machine, plan: &Plan, attempt: &Attempt) -> Option<String> {
    let situation = Situation {
        is_host_command: plan.compiler == Compiler::Host,
        lacks_cuda_runtime: plan.compiler != Compiler::Nvcc,
        choices: Choices::in_force(&machine.settings),
        ..Situation::default()
    };
    let advisers: Vec<_> = DIAGNOSES.iter().filter(|diagnosis| diagnosis.name == ADVICE).collect();
    diagnose::diagnose(&advisers, &attempt.transcript.errors, &situation).advice
}

fn show(machine: &Machine, plan: &Plan, outcome: Outcome, shown: &mut Spool) -> io::Result<()> {
    for notice in &outcome.notices {
        notices::say(machine, plan, notice);
    }
    let mut nothing = Spool::new("/".into());
    let mut repeats = Repeats::of(if outcome.is_first_attempt { &mut nothing } else { shown })?;
    for Attempt { mut transcript, .. } in outcome.attempts {
        // Messages that cannot be written do not fail a compile, here or bare.
        let _ = transcript.show_messages(&mut repeats);
        transcript.show_output()?;
    }
    // Under `gpushim build`, such a choice is being made, and `build` says what stands in its way.
    if let Some(advice) = outcome.advice.as_ref().filter(|it| !(it.contains(BUILD) && journal::is_kept(machine))) {
        notices::advise(machine, plan, advice);
    }
    Ok(())
}
