//! One run of the compiler.

use std::fs::File;
use std::io::{self, Seek};
use std::os::unix::process::ExitStatusExt;
use std::process::ExitStatus;

use camino::Utf8PathBuf;

use super::transcript::{Spool, Transcript};
use crate::base::error::{Error, ErrorContext, Result};
use crate::model::args::Invocation;
use crate::model::plan::Plan;
use crate::run::command_line::reads_a_pipe;
use crate::run::threads::Claim;
use crate::run::{language, notices, program, steps};
use crate::sys::process::{self, Ended, Stream};
use crate::sys::{signals, streams};
use crate::toolkit::Machine;

/// Makes a plan ready to run, and claims its cores.
pub type Finish<'a> = &'a dyn Fn(&mut Plan) -> Result<Claim>;

pub struct Attempt {
    pub status: ExitStatus,
    pub transcript: Transcript,
    was_interrupted: bool,
}

impl Attempt {
    /// Whether it failed by itself, with errors that could be read, and can still be taken back.
    pub fn can_be_improved(&self) -> bool {
        let has_failed = self.status.code().is_some_and(|code| code != 0);
        has_failed && !self.was_interrupted && !self.transcript.has_spilled && !self.transcript.errors.list.is_empty()
    }

    /// Whether the compiler or one of its steps got SIGKILL. nvcc passes on the status of its shell, with no message.
    pub fn was_killed(&self) -> bool {
        let is_killed = self.status.signal() == Some(libc::SIGKILL) || self.status.code() == Some(128 + libc::SIGKILL);
        is_killed && !self.was_interrupted
    }
}

/// Runs one plan, as often as it takes, with another command each time.
pub struct Runner<'a> {
    machine: &'a Machine,
    plan: &'a Plan,
    finish: Finish<'a>,
    /// A source on standard input can be read only once, so it is kept here.
    stdin: Option<File>,
    pub temporary_dir: Utf8PathBuf,
    /// How the compiler ended, if a signal came while it ran. Nothing more is started after that.
    pub interrupted_with: Option<ExitStatus>,
}

impl<'a> Runner<'a> {
    pub fn new(machine: &'a Machine, plan: &'a Plan, finish: Finish<'a>) -> Result<Self> {
        let temporary_dir = program::temporary_dir(machine, plan);
        let mut stdin = None;
        if plan.work.reads_stdin {
            let mut copy = tempfile::tempfile_in(&temporary_dir).context("keep a copy of standard input")?;
            io::copy(&mut streams::input()?, &mut copy).context("keep a copy of standard input")?;
            stdin = Some(copy);
        }
        Ok(Self { machine, plan, finish, stdin, temporary_dir, interrupted_with: None })
    }

    /// Makes the kept source this process's standard input again, for another `Runner`.
    pub fn give_back_stdin(&mut self) -> Result<()> {
        let Some(copy) = &mut self.stdin else { return Ok(()) };
        copy.rewind()?;
        rustix::stdio::dup2_stdin(copy).context("read standard input again")
    }

    /// The plan as it is, with its notices, and with its messages shown as they come.
    pub fn first_attempt(&mut self) -> Result<Attempt> {
        let mut plan = self.plan.clone();
        let claim = (self.finish)(&mut plan)?;
        notices::announce(self.machine, &plan);
        self.run_and_read(plan, claim, true)
    }

    pub fn another_attempt(&mut self, command: &Invocation) -> Result<Attempt> {
        let mut plan = self.plan.with_command(command.clone());
        let claim = (self.finish)(&mut plan)?;
        self.run_and_read(plan, claim, false)
    }

    /// Runs the compiler itself for its errors alone, with no launcher and on one core.
    pub fn trial(&mut self, command: &Invocation) -> Result<Attempt> {
        self.run(&in_english(self.plan.with_command(command.clone())), &mut Claim::default(), false)
    }

    /// An attempt whose messages are in the user's language, and whose errors are in English.
    fn run_and_read(&mut self, plan: Plan, mut claim: Claim, is_live: bool) -> Result<Attempt> {
        let can_be_repeated = || !self.machine.settings.strict && !reads_a_pipe(&plan.command);
        if !language::is_foreign(&self.machine.context) || !can_be_repeated() {
            return self.run(&plan, &mut claim, is_live);
        }
        // Nothing is shown as it comes, since an error that a mend will take back could not be told from a warning.
        let mut attempt = self.run(&plan, &mut claim, false)?;
        let has_failed = attempt.status.code().is_some_and(|code| code != 0);
        if !has_failed || attempt.was_interrupted || attempt.was_killed() || attempt.transcript.has_spilled {
            return Ok(attempt);
        }
        match self.run(&in_english(plan), &mut claim, false) {
            // Its output is there now, and must not be left behind by a command that says it has failed.
            Ok(again) if again.status.success() => return Ok(again),
            Ok(again) => attempt.transcript.errors = again.transcript.errors,
            Err(_) => {}
        }
        Ok(attempt)
    }

    fn run(&mut self, plan: &Plan, claim: &mut Claim, is_live: bool) -> Result<Attempt> {
        match self.run_once(plan, claim, is_live) {
            // A program that runs cannot be moved to the foreground, so it starts there afresh.
            Err(_) if process::a_child_needs_the_terminal() && !reads_a_pipe(&plan.command) => {
                self.run_once(plan, claim, is_live)
            }
            attempt => attempt,
        }
    }

    fn run_once(&mut self, plan: &Plan, claim: &mut Claim, is_live: bool) -> Result<Attempt> {
        let mut transcript = Transcript::new(is_live, plan.work.prints_result, &self.temporary_dir);
        // Where both streams lead to one place, one pipe keeps their order. A result must not mix with messages.
        let merges = !plan.work.prints_result && process::streams_are_one();
        let ended = self.watch(|runner| {
            let mut take = |stream: Stream, bytes: &[u8]| transcript.take(stream, bytes);
            if let Some(ended) = steps::run(runner.machine, plan, merges, &mut take) {
                return Ok(ended);
            }
            claim.keep_for_compiler();
            runner.run_compiler(plan, merges, take)
        });
        transcript.finish();
        let Ended { status, was_interrupted } = ended?;
        Ok(Attempt { status, transcript, was_interrupted })
    }

    /// What the compiler prints on standard output for this command, whether or not it finds errors.
    pub fn output_of(&mut self, command: &Invocation) -> Result<Spool> {
        let plan = self.plan.with_command(command.clone());
        let mut output = Spool::new(&self.temporary_dir);
        let mut kept = Ok(());
        let keep = |stream: Stream, bytes: &[u8]| {
            if stream == Stream::Stdout && kept.is_ok() {
                kept = output.append(bytes);
            }
        };
        let ended = self.watch(|runner| runner.run_compiler(&plan, false, keep))?;
        // nvcc passes on the status of its shell, which gives 128 and more for a step that was killed.
        if ended.status.code().is_none_or(|code| code >= 128) {
            return Err(Error::tool_failed("the preprocessor was killed"));
        }
        kept.context("keep the preprocessed source")?;
        Ok(output)
    }

    /// Does `work` unless a signal has come, and notes one that comes meanwhile.
    fn watch(&mut self, work: impl FnOnce(&mut Self) -> Result<Ended>) -> Result<Ended> {
        if self.interrupted_with.is_some() {
            return Err(Error::interrupted());
        }
        signals::check()?;
        let ended = work(self)?;
        if ended.was_interrupted && !ended.status.success() {
            self.interrupted_with = Some(ended.status);
        }
        Ok(ended)
    }

    fn run_compiler(&mut self, plan: &Plan, merges: bool, take: impl FnMut(Stream, &[u8])) -> Result<Ended> {
        let mut launch = program::launch(plan, &plan.arguments);
        if let Some(stdin) = &mut self.stdin {
            stdin.rewind()?;
            launch.stdin = Some(stdin.try_clone()?);
        }
        process::watch(launch, merges, take).context(format_args!("run {}", self.plan.program))
    }
}

fn in_english(mut plan: Plan) -> Plan {
    let (name, value) = language::IN_ENGLISH;
    plan.env.insert(name.into(), Some(value.into()));
    plan
}
