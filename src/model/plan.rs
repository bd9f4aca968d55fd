//! A plan: the program that will run, its arguments, and the reason for each change to them.

use std::borrow::Cow;
use std::collections::BTreeMap;
use std::ffi::{OsStr, OsString};
use std::rc::Rc;

use camino::{Utf8Path, Utf8PathBuf};
use serde_json::{Value, json};

use crate::base::text::shell_line;
use crate::catalog::file_kinds;
use crate::model::args::{Arg, Invocation, probes};
use crate::model::compiler::Compiler;
use crate::model::steps::Obstacle;
use crate::model::steps::request::Request;
use crate::model::toolchain::Toolchain;

pub const NO_GPU_SOURCE: &str = "it makes no object or program from a GPU source";

/// A change that a rule made.
#[derive(Debug, Clone)]
pub struct Applied {
    pub rule: &'static str,
    pub reason: String,
    /// Whether it changes what is built, and so is printed.
    pub is_notice: bool,
    pub removed: Vec<OsString>,
    pub added: Vec<OsString>,
}

impl Applied {
    /// A silent change that was made outside the list of rules.
    pub fn note(rule: &'static str, reason: impl Into<String>) -> Self {
        Self { rule, reason: reason.into(), is_notice: false, removed: Vec::new(), added: Vec::new() }
    }

    fn explanation(&self) -> String {
        let marker = if self.is_notice { " (notice)" } else { "" };
        let mut text = format!("{}{marker}: {}\n", self.rule, self.reason);
        if !self.removed.is_empty() {
            text += &format!("  - {}\n", shell_line(&self.removed));
        }
        if !self.added.is_empty() {
            text += &format!("  + {}\n", shell_line(&self.added));
        }
        text
    }

    fn json(&self) -> Value {
        json!({
            "rule": self.rule,
            "reason": self.reason,
            "notice": self.is_notice,
            "removed": as_text(&self.removed),
            "added": as_text(&self.added),
        })
    }
}

#[derive(Debug, Clone)]
pub struct Plan {
    pub compiler: Compiler,
    /// The compiler's command, with its options files read. It is empty if the command is passed on unread.
    pub command: Rc<Invocation>,
    /// `None` if the command is passed on unread.
    pub toolchain: Option<Rc<Toolchain>>,
    /// The compiler, or a launcher in front of it.
    pub program: Utf8PathBuf,
    /// The program's `argv[0]`, if that is not its path.
    pub argv0: Option<Utf8PathBuf>,
    /// The words that the program gets.
    pub arguments: Vec<OsString>,
    /// Variables to set, or with `None` to remove.
    pub env: BTreeMap<String, Option<OsString>>,
    pub changes: Vec<Applied>,
    /// What the command does, for threads and compiler caches.
    pub work: Work,
    pub way: Way,
    /// Only `explain` works this out.
    pub forecast: Option<Forecast>,
}

/// Which results of an earlier compile the steps would use if they fit, or why not.
#[derive(Debug, Clone)]
pub struct Forecast {
    pub host_assembly: Result<(), Obstacle>,
    pub ptxas_output: Result<(), Obstacle>,
}

impl Forecast {
    pub fn nothing(obstacle: &str) -> Self {
        Self { host_assembly: Err(obstacle.into()), ptxas_output: Err(obstacle.into()) }
    }

    fn explanation(&self) -> String {
        let line = |what: &str, edit: &str, result: &Result<(), Obstacle>| match result {
            Ok(()) => format!("reuse: {what} is kept, and reused after an edit to {edit} code\n"),
            Err(obstacle) => format!("reuse: {what} is not kept, since {obstacle}\n"),
        };
        line("the host's assembly", "device", &self.host_assembly) + &line("ptxas's output", "host", &self.ptxas_output)
    }

    fn json(&self) -> Value {
        let part = |result: &Result<(), Obstacle>| json!({ "kept": result.is_ok(), "reason": result.as_ref().err() });
        json!({ "host_assembly": part(&self.host_assembly), "ptxas_output": part(&self.ptxas_output) })
    }
}

/// How a plan is carried out.
#[derive(Debug, Clone)]
pub enum Way {
    /// Its program runs, for this reason.
    Whole(Obstacle),
    /// gpushim runs the program's own steps, side by side if it has several cores.
    Steps(Request),
}

impl Way {
    fn reason(&self) -> String {
        match self {
            Self::Whole(obstacle) => format!("the command runs as it is, since {obstacle}"),
            Self::Steps(request) if request.cores == 1 => {
                "no second core is free, so the compiler's own steps run in turn".into()
            }
            Self::Steps(request) => {
                format!("{} cores are free, so the compiler's own steps run side by side", request.cores)
            }
        }
    }
}

/// What thread counts, compiler caches and second attempts need to know about a command.
#[derive(Debug, Clone, Default)]
pub struct Work {
    /// The programs and libraries that shape the output. Empty unless this is a compile.
    pub tools: Vec<Utf8PathBuf>,
    /// Whether a compiler cache could serve it.
    pub is_cacheable: bool,
    /// How many threads nvcc could keep busy. Below 2 it is given none.
    pub parallelism: usize,
    /// What keeps the compiler's steps from running side by side, if anything. `None` unless it compiles GPU source.
    pub steps: Option<Result<(), Obstacle>>,
    /// Whether it is nvcc's `-E`, which shows only one of a CUDA source's passes.
    pub preprocesses_in_part: bool,
    pub target_source: TargetSource,
    /// Whether it named only targets with lock-step warps for some GPU, and a rule has raised those.
    pub has_lost_lock_step: bool,
    /// Whether its `-frandom-seed` is the one that the `reproducible` rule gave it.
    pub has_our_seed: bool,
    /// Whether it reads edited copies of the toolkit's headers from gpushim's cache.
    pub has_generated_headers: bool,
    /// Whether gpushim stays as the compiler's parent, to read a failure and perhaps try again.
    pub can_be_retried: bool,
    /// Whether it is a build system's check of the compiler, whose messages the user does not see.
    pub is_probe: bool,
    /// Whether a source comes from standard input.
    pub reads_stdin: bool,
    /// Whether its result goes to standard output, as that of `-E` does.
    pub prints_result: bool,
    /// Whether it may write a list of its headers for make.
    pub writes_dependencies: bool,
}

/// Who chose the targets of an nvcc command.
#[derive(Debug, Clone, Copy, Default, PartialEq)]
pub enum TargetSource {
    /// An option, a setting or a variable names them.
    #[default]
    User,
    /// The command names those that gpushim would have chosen, as it does if CMake has learned them from the shim.
    SameAsOurs,
    Gpushim,
}

impl Work {
    /// What can be read off any compiler's command line in the same way.
    pub fn of(command: &Invocation, working_dir: &str) -> Self {
        let output = command.last("-o").map(Arg::text);
        // A program that nvcc runs needs the real streams, and so does an assembler that seeks in `/dev/stdout`.
        let needs_real_streams = command.has("-run") || output.is_some_and(file_kinds::is_stream);
        let has_input = command.inputs().next().is_some();
        Self {
            can_be_retried: has_input && !needs_real_streams && !command.has_any(&["-dryrun", "-###"]),
            is_probe: probes::is_probe(command, working_dir),
            reads_stdin: command.inputs().any(|input| input.bytes() == b"-"),
            prints_result: output.is_none() && command.has_any(&["-E", "-M", "-MM"]),
            writes_dependencies: command
                .args
                .iter()
                .any(|arg| arg.is_about_dependencies() || arg.text().contains("MD")),
            ..Self::default()
        }
    }
}

impl Plan {
    /// Whether this is an nvcc whose own default target runs a warp's threads in lock step.
    pub fn has_lock_step_default(&self) -> bool {
        let Some(Toolchain::Cuda { hardware, .. }) = self.toolchain.as_deref() else { return false };
        hardware.toolkit_version.major() < 13
    }

    pub fn new(compiler: Compiler, program: &Utf8Path, mut command: Invocation, changes: Vec<Applied>) -> Self {
        Self {
            compiler,
            toolchain: None,
            program: program.into(),
            argv0: None,
            arguments: command.words(),
            env: std::mem::take(&mut command.env),
            command: Rc::new(command),
            changes,
            work: Work::default(),
            way: Way::Whole(NO_GPU_SOURCE.into()),
            forecast: None,
        }
    }

    /// A plan that runs the program with these arguments, and changes nothing.
    pub fn verbatim(compiler: Compiler, program: &Utf8Path, arguments: &[OsString]) -> Self {
        Self { arguments: arguments.into(), ..Self::new(compiler, program, Invocation::default(), Vec::new()) }
    }

    /// This plan for another command.
    pub fn with_command(&self, command: Invocation) -> Self {
        Self { arguments: command.words(), command: Rc::new(command), ..self.clone() }
    }

    /// The changes that the user has to be told about.
    pub fn notices(&self) -> impl Iterator<Item = &Applied> {
        self.changes.iter().filter(|change| change.is_notice)
    }

    /// A line for a POSIX shell that does what the plan does.
    pub fn shell_command(&self) -> String {
        let mut words = self.env_prefix();
        words.push(self.program.clone().into());
        words.extend(self.arguments.iter().cloned());
        shell_line(words)
    }

    /// `env -u NAME NAME=VALUE`, or nothing if the plan leaves the environment alone.
    fn env_prefix(&self) -> Vec<OsString> {
        if self.env.is_empty() {
            return Vec::new();
        }
        // `env` takes no option after the first assignment.
        let mut removals = Vec::new();
        let mut assignments = Vec::new();
        for (name, value) in &self.env {
            match value {
                Some(value) => assignments.extend(Arg::assignment(name, value).words),
                None => removals.extend(["-u".into(), name.into()]),
            }
        }
        [vec!["env".into()], removals, assignments].concat()
    }

    /// What `gpushim explain` prints: the command, then each change, then the way that a compile will go.
    pub fn explanation(&self) -> String {
        let mut text = format!("{}\n", self.shell_command());
        for change in &self.changes {
            text.push('\n');
            text.push_str(&change.explanation());
        }
        if self.work.steps.is_some() {
            text += &format!("\nsteps: {}\n", self.way.reason());
        }
        text.extend(self.forecast.as_ref().map(Forecast::explanation));
        text
    }

    /// What `gpushim explain --json` prints.
    pub fn json(&self) -> Value {
        let mut environment = BTreeMap::new();
        for (name, value) in &self.env {
            environment.insert(name, value.as_deref().map(OsStr::to_string_lossy));
        }
        let changes: Vec<Value> = self.changes.iter().map(Applied::json).collect();
        let side_by_side = matches!(&self.way, Way::Steps(request) if request.cores > 1);
        json!({
            "program": self.program,
            "argv0": self.argv0.as_ref().unwrap_or(&self.program),
            "arguments": as_text(&self.arguments),
            "environment": environment,
            "changes": changes,
            "steps": { "side_by_side": side_by_side, "reason": self.way.reason() },
            "reuse": self.forecast.as_ref().map(Forecast::json),
        })
    }
}

/// JSON cannot hold bytes that are not UTF-8, so they show as U+FFFD.
fn as_text(words: &[OsString]) -> Vec<Cow<'_, str>> {
    words.iter().map(|word| word.to_string_lossy()).collect()
}
