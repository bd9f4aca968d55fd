//! Starts each step of a graph as soon as it can be, and ends as the driver would have.
//!
//! The driver stops at its first failure. So once a step has failed, the later ones are stopped and the earlier ones
//! run on, since one of them may fail too.

use std::fs::{self, File};
use std::io::BufReader;
use std::path::Path;
use std::process::ExitStatus;
use std::time::Duration;

use itertools::Itertools;

use super::listing::describe;
use super::output::Output;
use super::reuse::{Ending, Reuse};
use super::split::Course;
use super::{late_input, module_ids};
use crate::model::compiler::Compiler;
use crate::model::plan::Plan;
use crate::model::steps::depfile::Depfile;
use crate::model::steps::{Action, Graph, Obstacle};
use crate::run::{language, program};
use crate::store::cache::Cache;
use crate::sys::process::Children;

/// No event says that a step has opened a pipe or written a module id, so those are looked for this often.
const POLL_INTERVAL: Duration = Duration::from_millis(4);

enum State {
    Waiting,
    Running,
    /// It runs with a guessed module id, which is not yet known to be the true one.
    Guessing,
    /// It has ended like that.
    Guessed(ExitStatus),
    /// It runs, and has not yet come to its late input.
    RunningEarly,
    /// It waits at this pipe for its late input, and uses no core.
    Parked(File),
    Done(ExitStatus),
    /// It was stopped, or never started, because an earlier step failed.
    Dropped,
}

pub struct Finished {
    pub status: ExitStatus,
    /// What each step printed that the driver would have run, in its order.
    pub outputs: Vec<Output>,
}

pub struct Schedule<'a> {
    cache: &'a Cache,
    plan: &'a Plan,
    cores: usize,
    graph: &'a Graph,
    reuse: &'a mut Reuse,
    merges: bool,
    temporary_dir: &'a Path,
    states: Vec<State>,
    outputs: Vec<Output>,
}

impl<'a> Schedule<'a> {
    pub fn new(
        cache: &'a Cache,
        plan: &'a Plan,
        cores: usize,
        graph: &'a Graph,
        reuse: &'a mut Reuse,
        merges: bool,
        temporary_dir: &'a Path,
    ) -> Self {
        let states = graph.steps.iter().map(|_| State::Waiting).collect();
        let outputs = graph.steps.iter().map(|_| Output::new(temporary_dir)).collect();
        Self { cache, plan, cores, graph, reuse, merges, temporary_dir, states, outputs }
    }

    pub fn run(mut self, children: &mut Children) -> Result<Finished, Obstacle> {
        let status = self.run_to_the_end(children);
        // This comes before a parked step's pipe is closed, which would let it finish with an empty input.
        children.stop_all();
        let status = status?;
        let shown = self.states.iter().take_while(|state| matches!(state, State::Done(_))).count();
        self.outputs.truncate(shown);
        Ok(Finished { status, outputs: self.outputs })
    }

    fn run_to_the_end(&mut self, children: &mut Children) -> Result<ExitStatus, Obstacle> {
        loop {
            self.check_guesses(children);
            self.park_steps()?;
            if let Some(failed) = self.first_failure() {
                self.drop_steps_after(failed, children);
            }
            while let Some(index) = self.next_step() {
                self.advance(index, children)?;
            }
            if self.states.iter().all(|state| matches!(state, State::Done(_) | State::Dropped)) {
                return self.drivers_status();
            }
            self.wait(children)?;
            if children.interrupted_by().is_some() {
                return Err("a signal came".into());
            }
        }
    }

    fn has_succeeded(&self, index: usize) -> bool {
        matches!(self.states[index], State::Done(status) if status.success())
    }

    fn have_succeeded(&self, indices: &[usize]) -> bool {
        indices.iter().all(|index| self.has_succeeded(*index))
    }

    fn first_failure(&self) -> Option<usize> {
        self.states.iter().position(|state| matches!(state, State::Done(status) if !status.success()))
    }

    fn drivers_status(&self) -> Result<ExitStatus, Obstacle> {
        let Some(State::Done(status)) = self.first_failure().map(|index| &self.states[index]) else {
            return Ok(ExitStatus::default());
        };
        // nvcc adds words of its own when a step crashes or is killed, and a step may have been killed for the memory
        // that the others took. clang and hipcc add some to any failure.
        match (self.plan.compiler, status.code()) {
            (Compiler::Nvcc, Some(1..=125 | 255)) => Ok(*status),
            _ => Err(format!("a step ended with {status}, which only the compiler itself can report")),
        }
    }

    fn drop_steps_after(&mut self, failed: usize, children: &mut Children) {
        for (index, step) in self.graph.steps.iter().enumerate() {
            if step.is_part_of.unwrap_or(index) > failed {
                children.stop(index);
                self.states[index] = State::Dropped;
            }
        }
    }

    /// Accepts each guess that has proved right, and sends back each step whose guess has proved wrong.
    fn check_guesses(&mut self, children: &mut Children) {
        for (index, step) in self.graph.steps.iter().enumerate() {
            let Some(guess) = &step.guess else { continue };
            let if_right = match self.states[index] {
                State::Guessing => State::Running,
                State::Guessed(status) => State::Done(status),
                _ => continue,
            };
            if !self.has_succeeded(guess.writer) {
                continue;
            }
            let guessed_id = fs::read(&guess.guessed_id).unwrap_or_default();
            if guessed_id.is_empty() && matches!(if_right, State::Running) {
                continue;
            }
            if fs::read(&guess.true_id).is_ok_and(|true_id| true_id == guessed_id) {
                self.states[index] = if_right;
            } else {
                module_ids::keep_true_id(self.cache, guess);
                children.stop(index);
                self.states[index] = State::Waiting;
                self.outputs[index].take();
            }
        }
    }

    fn park_steps(&mut self) -> Result<(), Obstacle> {
        for (step, state) in self.graph.steps.iter().zip(&mut self.states) {
            if let (Some(input), State::RunningEarly) = (&step.late_input, &state)
                && let Some(pipe) = late_input::open_if_awaited(input).map_err(describe)?
            {
                *state = State::Parked(pipe);
            }
        }
        Ok(())
    }

    fn count(&self, test: impl Fn(&State) -> bool) -> usize {
        self.states.iter().filter(|state| test(state)).count()
    }

    /// The step that should get a core now, if one is free.
    fn next_step(&mut self) -> Option<usize> {
        let busy = self.count(|state| matches!(state, State::Running | State::Guessing | State::RunningEarly));
        if busy >= self.cores {
            return None;
        }
        // A parked step keeps its memory, so there are only so many. On one core an early start would gain nothing.
        let early = self.count(|state| matches!(state, State::RunningEarly | State::Parked(_)));
        let can_advance = |index: &usize| match self.states[*index] {
            State::Waiting if !self.have_succeeded(&self.graph.steps[*index].needs) => false,
            State::Waiting => self.has_late_input(*index) || (early < self.cores && self.cores > 1),
            State::Parked(_) => self.has_late_input(*index),
            _ => false,
        };
        let mut ready =
            (0..self.states.len()).filter(can_advance).sorted_by_key(|index| self.graph.steps[*index].priority);
        ready.find(|index| matches!(self.states[*index], State::Parked(_)) || !self.reuse.holds_back(*index))
    }

    /// This is true too of a step that has none to wait for.
    fn has_late_input(&self, index: usize) -> bool {
        self.graph.steps[index].late_input.as_ref().is_none_or(|input| self.have_succeeded(&input.needs))
    }

    /// Starts a waiting step, or lets a parked one go on.
    fn advance(&mut self, index: usize, children: &mut Children) -> Result<(), Obstacle> {
        let step = &self.graph.steps[index];
        if let (State::Parked(pipe), Some(input)) = (&self.states[index], &step.late_input) {
            late_input::feed(input, pipe).map_err(describe)?;
            self.states[index] = State::Running;
            return Ok(());
        }
        let course = self.reuse.course(index)?;
        let mut words = match (&course, &step.action) {
            (Course::Skip, _) => {
                self.states[index] = State::Done(ExitStatus::default());
                return Ok(());
            }
            (Course::Instead(words), _) | (Course::AsListed, Action::Run(words)) => words,
            (Course::AsListed, Action::WriteDepfile(depfile)) => {
                write_depfile(depfile).map_err(describe)?;
                self.states[index] = State::Done(ExitStatus::default());
                return Ok(());
            }
        };
        let mut state = State::Running;
        if let Some(guess) = step.guess.as_ref().filter(|guess| !self.has_succeeded(guess.writer)) {
            words = module_ids::prepare_guess(self.cache, guess).map_err(describe)?;
            state = State::Guessing;
        }
        match &step.late_input {
            Some(input) if self.has_late_input(index) => late_input::put_in_place(input).map_err(describe)?,
            Some(input) => {
                late_input::make_pipe(input).map_err(describe)?;
                state = State::RunningEarly;
            }
            None => {}
        }

        let mut launch = program::in_environment_of(self.plan, &words[0], &words[1..]);
        for (name, value) in &self.graph.env {
            launch.set_var(name, value);
        }
        if step.litters {
            launch.set_var("TMPDIR", self.temporary_dir);
        }
        if step.needs_english {
            let (name, value) = language::IN_ENGLISH;
            launch.set_var(name, value);
        }
        children.start(index, launch, self.merges).map_err(describe)?;
        self.states[index] = state;
        Ok(())
    }

    /// Waits for a step to print or to end, and no longer than until there may be something to look for.
    fn wait(&mut self, children: &mut Children) -> Result<(), Obstacle> {
        let polls = self.count(|state| matches!(state, State::Guessing | State::RunningEarly)) > 0;
        let mut kept = Ok(());
        let ended = children.wait(polls.then_some(POLL_INTERVAL), |index, stream, bytes| {
            if kept.is_ok() {
                kept = self.outputs[index].keep(stream, bytes);
            }
        });
        kept.map_err(describe)?;
        for (index, status) in ended.map_err(describe)? {
            self.states[index] = match self.states[index] {
                State::Guessing => State::Guessed(status),
                State::RunningEarly | State::Parked(_) if status.success() => {
                    return Err("the host compiler did not read the device code".into());
                }
                _ => match self.reuse.has_ended(index, status.success(), &mut self.outputs[index]) {
                    Ending::Stands => State::Done(status),
                    Ending::Passes => State::Done(ExitStatus::default()),
                    Ending::RunsAgain => {
                        self.outputs[index].take();
                        State::Waiting
                    }
                },
            };
        }
        Ok(())
    }
}

fn write_depfile(depfile: &Depfile) -> std::io::Result<()> {
    let preprocessed = depfile.preprocessed.iter().map(|file| File::open(file).map(BufReader::new));
    fs::write(&depfile.path, depfile.options.text(preprocessed)?)
}
