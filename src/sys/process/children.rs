//! Compilers, or their steps, whose output is read and to which signals are passed on.

use std::ffi::c_int;
use std::fs::File;
use std::io;
use std::os::unix::process::ExitStatusExt;
use std::process::ExitStatus;
use std::time::{Duration, Instant};

use libc::{SIGALRM, SIGHUP, SIGINT, SIGQUIT, SIGTERM, SIGTSTP, SIGUSR1, SIGUSR2, SIGXCPU};
use rustix::event::{PollFd, PollFlags, Timespec, poll};
use rustix::io::retry_on_intr;
use rustix::process::{Pid, Signal, WaitOptions, kill_process_group, waitpid};
use rustix::stdio::{dup2_stderr, dup2_stdin, dup2_stdout};

use super::channels::{Channels, Reading, Stream, read_waiting};
use super::launch::Launch;
use super::lifeline::Lifeline;
use super::terminal;
use crate::sys::signals::{self, Inbox};

/// What shells, make, `timeout` and batch systems send to a program.
pub(super) const PASSED_ON: [c_int; 8] = [SIGHUP, SIGINT, SIGQUIT, SIGTERM, SIGUSR1, SIGUSR2, SIGALRM, SIGXCPU];
/// How long a child that is told to stop has for removing its temporary files.
const GRACE: Duration = Duration::from_secs(1);

/// The caller knows each child by a number of its own choice. Signals reach this process only through `wait`.
pub struct Children {
    running: Vec<Running>,
    passes_signals_on: bool,
    interrupted_by: Option<c_int>,
    inbox: Inbox,
}

/// A child has a process group of its own, so that a signal reaches what it has started too.
struct Running {
    number: usize,
    id: Pid,
    readers: Vec<(Stream, File)>,
    lifeline: Lifeline,
}

impl Children {
    pub fn new() -> io::Result<Self> {
        let inbox = Inbox::open(&[&PASSED_ON[..], &[SIGTSTP]].concat())?;
        Ok(Self { running: Vec::new(), passes_signals_on: true, interrupted_by: None, inbox })
    }

    /// For children that the caller stops itself after a signal. GCC removes its temporary files when it is stopped,
    /// and would not at SIGQUIT, for one.
    pub fn shielded() -> io::Result<Self> {
        Ok(Self { passes_signals_on: false, ..Self::new()? })
    }

    pub fn is_empty(&self) -> bool {
        self.running.is_empty()
    }

    /// The first signal that asked the work to end.
    pub fn interrupted_by(&self) -> Option<c_int> {
        self.interrupted_by
    }

    /// With `merges`, all that the child prints counts as `Stderr`.
    pub fn start(&mut self, number: usize, launch: Launch, merges: bool) -> io::Result<()> {
        let Channels { readers, stdout, stderr } = Channels::open(Reading::both(merges))?;
        let lifeline = Lifeline::new()?;
        let (tie, give_signals_back) = (lifeline.tie(), self.inbox.give_back());
        let prepare = || {
            launch.stdin.iter().try_for_each(dup2_stdin)?;
            stdout.iter().try_for_each(dup2_stdout)?;
            stderr.iter().try_for_each(dup2_stderr)?;
            tie()?;
            give_signals_back()
        };
        // SAFETY: `prepare` makes only system calls.
        let id = unsafe { launch.start(&prepare) }?;
        self.running.push(Running { number, id, readers, lifeline });
        Ok(())
    }

    /// Waits until something happens or `limit` has passed. Hands `take` what was printed, and returns who has ended.
    pub fn wait(
        &mut self,
        limit: Option<Duration>,
        mut take: impl FnMut(usize, Stream, &[u8]),
    ) -> io::Result<Vec<(usize, ExitStatus)>> {
        let mut sources = vec![PollFd::new(&self.inbox, PollFlags::IN)];
        sources.extend(self.running.iter().flat_map(Running::sources));
        wait_for_any(&mut sources, limit)?;
        while let Some(delivery) = self.inbox.take() {
            self.pass_on(delivery.signal);
        }
        if self.running.iter().any(|running| terminal::has_stopped(running.id)) {
            return Err(io::Error::other("it uses the terminal, which only a second start would let it do"));
        }

        let mut ended = Vec::new();
        for running in &mut self.running {
            // The end of the streams is not waited for: sccache leaves a server behind that holds them open.
            let status = running.reap(WaitOptions::NOHANG)?;
            let number = running.number;
            running.read(status.is_some(), |stream, bytes| take(number, stream, bytes));
            if let Some(status) = status {
                running.lifeline.cut();
                ended.push((number, status));
            }
        }
        self.running.retain(|running| !ended.iter().any(|(number, _)| *number == running.number));
        Ok(ended)
    }

    fn pass_on(&mut self, signal: c_int) {
        match Signal::from_named_raw(signal) {
            None | Some(Signal::CHILD) => {}
            Some(Signal::TSTP) => {
                self.signal_all(Signal::TSTP);
                signals::suspend();
                self.signal_all(Signal::CONT);
            }
            Some(named) => {
                if self.passes_signals_on {
                    self.signal_all(named);
                    // A child that has been stopped acts on a signal only when it goes on.
                    self.signal_all(Signal::CONT);
                }
                self.interrupted_by.get_or_insert(signal);
            }
        }
    }

    fn signal_all(&self, signal: Signal) {
        for running in &self.running {
            running.signal(signal);
        }
    }

    /// Ends a child with all that it has started, if it still runs. What it has yet to print is lost.
    pub fn stop(&mut self, number: usize) {
        if let Some(at) = self.running.iter().position(|running| running.number == number) {
            self.running.remove(at).stop();
        }
    }

    pub fn stop_all(&mut self) {
        self.running.drain(..).for_each(Running::stop);
    }
}

impl Running {
    fn sources(&self) -> impl Iterator<Item = PollFd<'_>> {
        self.readers.iter().map(|(_, reader)| PollFd::new(reader, PollFlags::IN))
    }

    fn read(&mut self, drains: bool, mut take: impl FnMut(Stream, &[u8])) {
        self.readers.retain_mut(|(stream, reader)| read_waiting(reader, drains, |bytes| take(*stream, bytes)));
    }

    /// `None` if the child still runs.
    fn reap(&self, options: WaitOptions) -> io::Result<Option<ExitStatus>> {
        let ended = retry_on_intr(|| waitpid(Some(self.id), options))?;
        Ok(ended.map(|(_, status)| ExitStatus::from_raw(status.as_raw())))
    }

    /// The child is not reaped yet, so its id still names its own process group.
    fn signal(&self, signal: Signal) {
        let _ = kill_process_group(self.id, signal);
    }

    fn stop(mut self) {
        self.signal(Signal::TERM);
        self.signal(Signal::CONT);
        // A shell ends before the compiler under it does. The streams end when the whole group has.
        let deadline = Instant::now() + GRACE;
        while !self.readers.is_empty()
            && let Some(left) = deadline.checked_duration_since(Instant::now())
        {
            let _ = wait_for_any(&mut self.sources().collect::<Vec<_>>(), Some(left));
            self.read(false, |_, _| {});
        }
        self.signal(Signal::KILL);
        let _ = self.reap(WaitOptions::empty());
        self.lifeline.cut();
    }
}

pub(super) fn wait_for_any(sources: &mut [PollFd], limit: Option<Duration>) -> io::Result<()> {
    let limit = limit.and_then(|limit| Timespec::try_from(limit).ok());
    retry_on_intr(|| poll(sources, limit.as_ref()))?;
    Ok(())
}
