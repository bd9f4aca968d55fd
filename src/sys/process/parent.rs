//! Runs a program so that its caller sees the same output, signals and status as without gpushim in between.

use std::fs::File;
use std::io;
use std::os::fd::BorrowedFd;
use std::os::unix::process::{CommandExt, ExitStatusExt};
use std::process::{Command, ExitStatus, Stdio};

use libc::SIGCHLD;
use rustix::event::{PollFd, PollFlags};
use rustix::fs::{OFlags, fcntl_setfl};
use rustix::process::{Pid, Signal, kill_process};

use super::channels::{Channels, Reading, Stream, read_waiting};
use super::children::{Children, PASSED_ON, wait_for_any};
use super::launch::Launch;
use super::lifeline::spawn_dying_with_parent;
use super::terminal::a_child_needs_the_terminal;
use crate::sys::signals::Inbox;

pub struct Ended {
    pub status: ExitStatus,
    /// Somebody signalled this process meanwhile, and so wants no more work to be started.
    pub was_interrupted: bool,
}

/// Runs a child in this process's group, and passes signals on to it. `take` gets what is read of its output.
pub fn stand_by(mut command: Command, reading: Reading, mut take: impl FnMut(Stream, &[u8])) -> io::Result<Ended> {
    let Channels { mut readers, stdout, stderr } = Channels::open(reading)?;
    if let Some(stdout) = stdout {
        command.stdout(stdout);
    }
    if let Some(stderr) = stderr {
        command.stderr(stderr);
    }
    let inbox = Inbox::open(&PASSED_ON)?;
    // SAFETY: system calls are safe between fork and exec.
    unsafe { command.pre_exec(inbox.give_back()) };
    let mut child = spawn_dying_with_parent(&mut command)?;
    // This closes the writing ends here.
    drop(command);
    let mut was_interrupted = false;
    loop {
        let mut sources = vec![PollFd::new(&inbox, PollFlags::IN)];
        sources.extend(readers.iter().map(|(_, reader)| PollFd::new(reader, PollFlags::IN)));
        wait_for_any(&mut sources, None)?;
        while let Some(delivery) = inbox.take() {
            if delivery.signal == SIGCHLD {
                continue;
            }
            was_interrupted = true;
            // The child has had the terminal's Ctrl-C already, and Python would raise a second exception.
            if !delivery.is_from_terminal
                && let Some(signal) = Signal::from_named_raw(delivery.signal)
            {
                let _ = kill_process(Pid::from_child(&child), signal);
            }
        }
        let status = child.try_wait()?;
        readers.retain_mut(|(stream, reader)| read_waiting(reader, status.is_some(), |bytes| take(*stream, bytes)));
        if let Some(status) = status {
            drop(inbox);
            readers.into_iter().for_each(|(stream, reader)| hand_over(stream, reader));
            return Ok(Ended { status, was_interrupted });
        }
    }
}

/// Something that the child left in the background still has this channel, and would die of SIGPIPE if nobody read it.
fn hand_over(stream: Stream, reader: File) {
    let mut relay = Command::new("cat");
    if stream == Stream::Stderr {
        relay.stdout(io::stderr());
    }
    if fcntl_setfl(&reader, OFlags::empty()).is_ok() {
        let _ = relay.stdin(reader).stderr(Stdio::null()).spawn();
    }
}

/// Whether standard output and standard error lead to one place, so that their order shows.
pub fn streams_are_one() -> bool {
    let identity = |stream: BorrowedFd| rustix::fs::fstat(stream).map(|file| (file.st_dev, file.st_ino)).ok();
    identity(rustix::stdio::stdout()) == identity(rustix::stdio::stderr())
}

/// Runs a compiler, and hands what it prints to `take` as it comes. With `merges`, all of that counts as `Stderr`.
///
/// This fails if the compiler turns out to need the terminal. The next call then lets it have that.
pub fn watch(launch: Launch, merges: bool, mut take: impl FnMut(Stream, &[u8])) -> io::Result<Ended> {
    if a_child_needs_the_terminal() {
        return stand_by(launch.into(), Reading::both(merges), take);
    }
    let mut children = Children::new()?;
    children.start(0, launch, merges)?;
    loop {
        let status = match children.wait(None, |_, stream, bytes| take(stream, bytes)) {
            Ok(ended) if ended.is_empty() => continue,
            Ok(ended) => ended[0].1,
            Err(error) => {
                children.stop_all();
                // After a signal it may have wanted the terminal only to tidy up, and must not be started again.
                ExitStatus::from_raw(children.interrupted_by().ok_or(error)?)
            }
        };
        return Ok(Ended { status, was_interrupted: children.interrupted_by().is_some() });
    }
}
