//! Child processes. Others build a `Command` or a `Launch`, and only this module starts one.

mod ancestors;
mod channels;
mod children;
mod launch;
mod lifeline;
mod parent;
mod terminal;

use std::collections::BTreeMap;
use std::ffi::OsStr;
use std::fs::File;
use std::io::{self, Read, Seek};
use std::os::unix::process::{CommandExt, ExitStatusExt};
use std::process::{Child, Command, ExitCode, ExitStatus, Stdio};
use std::time::{Duration, Instant};

use rustix::fs::{MemfdFlags, memfd_create};
use rustix::process::{Pid, Signal, kill_process, kill_process_group};

pub use self::ancestors::Process;
pub use self::channels::{Reading, Stream};
pub use self::children::Children;
pub use self::launch::Launch;
use self::lifeline::{kill_group, spawn_dying_with_parent, spawn_group};
pub use self::parent::{Ended, stand_by, streams_are_one, watch};
pub use self::terminal::a_child_needs_the_terminal;
use super::signals;
use crate::base::error::{Error, ErrorContext, Result};

/// For compilers and installers, which may be slow on a loaded machine but do end.
pub const COMPILER_TIMEOUT: Duration = Duration::from_secs(300);
/// How much of each stream `ask` keeps.
const OUTPUT_LIMIT: u64 = 4 << 20;

/// What a child printed, as text, and how it ended.
#[derive(Debug)]
pub struct Answer {
    pub status: ExitStatus,
    pub stdout: String,
    pub stderr: String,
}

impl Answer {
    /// The line that best says what went wrong: the first error, else the first line, else the exit status.
    pub fn complaint(&self) -> String {
        let lines = || self.stderr.lines().chain(self.stdout.lines()).map(str::trim).filter(|line| !line.is_empty());
        let is_error = |line: &&str| ["error", "fatal", "ERROR"].iter().any(|word| line.contains(word));
        match lines().find(is_error).or_else(|| lines().next()) {
            Some(line) => line.chars().take(400).collect(),
            None => self.status.to_string(),
        }
    }
}

/// Sets each variable, or removes it for `None`.
pub fn change_environment(command: &mut Command, variables: &BTreeMap<impl AsRef<OsStr>, Option<impl AsRef<OsStr>>>) {
    for (name, value) in variables {
        match value {
            Some(value) => command.env(name, value),
            None => command.env_remove(name),
        };
    }
}

/// Runs a child with no input to read its answer. After `limit`, or at a signal, it is killed with its own children.
pub fn ask(command: &mut Command, limit: Duration) -> Result<Answer> {
    let program = command.get_program().display().to_string();
    let _deferred = signals::defer();
    let answer = run_within(command, limit).context(format_args!("run {program}"))?;
    signals::check()?;
    answer.ok_or_else(|| Error::tool_failed(format!("{program} did not answer within {} s", limit.as_secs())))
}

/// `None` if the child had to be killed. One that turns out to need the terminal is started once more.
fn run_within(command: &mut Command, limit: Duration) -> io::Result<Option<Answer>> {
    // The output goes to files in memory. A pipe would stay open in a grandchild that hangs, and block the read.
    let stdout = memory_file()?;
    let stderr = memory_file()?;
    command.stdin(Stdio::null()).stdout(stdout.try_clone()?).stderr(stderr.try_clone()?);
    let (mut child, lifeline) = spawn_group(command)?;

    let (id, start, has_own_group) = (Pid::from_child(&child), Instant::now(), !a_child_needs_the_terminal());
    let gives_up = || start.elapsed() >= limit || (has_own_group && terminal::has_stopped(id));
    if let Some(status) = wait_unless_signalled(&mut child, gives_up)? {
        lifeline.cut();
        return Ok(Some(Answer { status, stdout: text_of(stdout)?, stderr: text_of(stderr)? }));
    }

    // The child is not reaped yet, so its id still names its own process group.
    let _ = kill_group(id, Signal::KILL);
    // A process that is stuck in a GPU driver outlives SIGKILL, so it gets only a moment.
    std::thread::sleep(Duration::from_millis(50));
    child.try_wait()?;
    if has_own_group && a_child_needs_the_terminal() {
        return run_within(command, limit);
    }
    Ok(None)
}

/// Runs a child on the streams that `command` has until it ends, and passes a deferred signal on to it.
/// The child does not outlive this process.
pub fn supervise(command: &mut Command) -> io::Result<ExitStatus> {
    wait_passing_signal(spawn_dying_with_parent(command)?, kill_process)
}

/// As `supervise`, for a child that reads no input, such as an installer. What the child starts is stopped with it.
pub fn supervise_group(command: &mut Command) -> io::Result<ExitStatus> {
    let (child, lifeline) = spawn_group(command)?;
    let group = Pid::from_child(&child);
    let status = wait_passing_signal(child, kill_group)?;
    if signals::received().is_some() {
        // A group's id is not given out again while any of its processes lives.
        let _ = kill_process_group(group, Signal::KILL);
    }
    lifeline.cut();
    Ok(status)
}

fn wait_passing_signal(mut child: Child, send: fn(Pid, Signal) -> rustix::io::Result<()>) -> io::Result<ExitStatus> {
    if wait_unless_signalled(&mut child, || false)?.is_none()
        && let Some(signal) = signals::received().and_then(Signal::from_named_raw)
    {
        send(Pid::from_child(&child), signal)?;
    }
    child.wait()
}

/// `None` if the child is still running when `gives_up` says so or a deferred signal has come.
fn wait_unless_signalled(child: &mut Child, gives_up: impl Fn() -> bool) -> io::Result<Option<ExitStatus>> {
    let start = Instant::now();
    loop {
        let status = child.try_wait()?;
        if status.is_some() || gives_up() || signals::received().is_some() {
            return Ok(status);
        }
        // The pause grows with the wait, so a quick child is seen quickly and a slow one costs little.
        std::thread::sleep((start.elapsed() / 16).clamp(Duration::from_micros(200), Duration::from_millis(5)));
    }
}

/// Runs a child to its end, and returns its streams as bytes, however long they are.
pub fn output(command: &mut Command) -> Result<std::process::Output> {
    let program = command.get_program().display().to_string();
    command.output().context(format_args!("run {program}"))
}

/// Kills each process of this user that was started with this variable, and waits a little for them to be gone.
pub fn kill_all_with(name: &str, value: &str) {
    // One of them may start another meanwhile.
    for _ in 0..100 {
        let found = Process::all().filter(|process| process.variable(name).is_some_and(|it| it == value));
        if found.filter_map(Process::id).filter(|id| kill_process(*id, Signal::KILL).is_ok()).count() == 0 {
            return;
        }
        std::thread::sleep(Duration::from_millis(10));
    }
}

/// Replaces this process with `command`, and so returns only if that could not be started.
pub fn exec(command: &mut Command) -> io::Error {
    // SAFETY: nothing is forked.
    unsafe { command.pre_exec(signals::restore_sigpipe) }.exec()
}

/// Ends as a child did: by the same signal, or else with the returned exit code.
pub fn end_like(status: ExitStatus) -> ExitCode {
    if let Some(signal) = status.signal() {
        signals::die_of(signal);
    }
    ExitCode::from(status.code().unwrap_or(1) as u8)
}

fn memory_file() -> io::Result<File> {
    Ok(memfd_create("gpushim", MemfdFlags::CLOEXEC)?.into())
}

fn text_of(mut file: File) -> io::Result<String> {
    let mut bytes = Vec::new();
    file.rewind()?;
    file.take(OUTPUT_LIMIT).read_to_end(&mut bytes)?;
    Ok(String::from_utf8_lossy(&bytes).into_owned())
}

#[cfg(test)]
mod tests {
    use super::*;

    fn shell(script: &str) -> Command {
        let mut command = Command::new("/bin/sh");
        command.args(["-c", script]);
        command
    }

    #[test]
    fn an_answer_has_both_streams_and_complains_with_the_first_error() {
        let answer =
            ask(&mut shell("echo out; echo note >&2; echo ' an error' >&2; exit 3"), COMPILER_TIMEOUT).unwrap();
        assert_eq!((answer.status.code(), answer.stdout.as_str()), (Some(3), "out\n"));
        assert_eq!(answer.complaint(), "an error");
    }

    #[test]
    fn a_child_that_does_not_answer_is_given_up() {
        let error = ask(&mut shell("sleep 600"), Duration::ZERO).unwrap_err();
        assert_eq!(error.cause, "/bin/sh did not answer within 0 s");
    }

    #[test]
    fn a_supervised_child_keeps_its_status() {
        for wait in [supervise, supervise_group] {
            assert_eq!(wait(&mut shell("exit 7")).unwrap().code(), Some(7));
            assert_eq!(wait(&mut shell("kill -KILL $$")).unwrap().signal(), Some(libc::SIGKILL));
        }
    }
}
