//! gpushim as a parent that stands between a caller and its program, and that neither of them should notice.

use std::ffi::c_int;
use std::fs::File;
use std::io::{self, IsTerminal, Read};
use std::os::fd::{AsRawFd, BorrowedFd, OwnedFd};
use std::os::unix::process::CommandExt;
use std::process::{Child, Command, ExitStatus};

use libc::{SIGALRM, SIGCHLD, SIGHUP, SIGINT, SIGQUIT, SIGTERM, SIGTSTP, SIGUSR1, SIGUSR2, SIGXCPU};
use rustix::event::{PollFd, PollFlags, poll};
use rustix::fs::{Mode, OFlags, fcntl_setfl};
use rustix::io::{FdFlags, fcntl_setfd};
use rustix::process::{Pid, Signal, kill_process, kill_process_group, set_parent_process_death_signal};
use rustix::pty::{self, OpenptFlags};
use rustix::termios::{self, OptionalActions, OutputModes};

use crate::sys::signals::{self, Inbox};

/// What shells, make, `timeout` and batch systems send to a program.
const PASSED_ON: [c_int; 8] = [SIGHUP, SIGINT, SIGQUIT, SIGTERM, SIGUSR1, SIGUSR2, SIGALRM, SIGXCPU];
/// `fcntl`'s command that chooses the signal for a descriptor's events. The libc crate lacks it for glibc.
const F_SETSIG: c_int = 10;

pub struct Ended {
    pub status: ExitStatus,
    /// Somebody signalled this process meanwhile, and so wants no more work to be started.
    pub was_interrupted: bool,
}

#[derive(Debug, Clone, Copy, PartialEq)]
pub enum Stream {
    Stdout,
    Stderr,
}

/// Runs a child on this process's own streams, in its process group, and passes signals on to it.
pub fn stand_by(command: &mut Command) -> io::Result<Ended> {
    let inbox = Inbox::open(&PASSED_ON)?;
    let mut child = spawn_dependent(command, &inbox)?;
    let mut was_interrupted = false;
    loop {
        wait_for_any(&mut [PollFd::new(&inbox, PollFlags::IN)])?;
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
        if let Some(status) = child.try_wait()? {
            return Ok(Ended { status, was_interrupted });
        }
    }
}

/// Whether standard output and standard error lead to one place, so that their order shows.
pub fn streams_are_one() -> bool {
    let identity = |stream: BorrowedFd| rustix::fs::fstat(stream).map(|file| (file.st_dev, file.st_ino)).ok();
    identity(rustix::stdio::stdout()) == identity(rustix::stdio::stderr())
}

/// Runs a compiler, and hands what it prints to `take` as it comes. With `merges`, all of that counts as `Stderr`.
///
/// The compiler gets a process group of its own, so that a signal reaches its steps too.
pub fn watch(mut command: Command, merges: bool, mut take: impl FnMut(Stream, &[u8])) -> io::Result<Ended> {
    let (stderr_reader, stderr_writer) = channel_like_stderr()?;
    let mut readers = vec![(Stream::Stderr, stderr_reader)];
    if merges {
        command.stdout(stderr_writer.try_clone()?);
    } else {
        let (reader, writer) = pipe()?;
        readers.push((Stream::Stdout, reader));
        command.stdout(writer);
    }
    command.stderr(stderr_writer).process_group(0);

    let inbox = Inbox::open(&[&PASSED_ON[..], &[SIGTSTP]].concat())?;
    let lifeline = Lifeline::new(&mut command)?;
    let mut child = spawn_dependent(&mut command, &inbox)?;
    // The command holds the writing ends, which would keep the streams open.
    drop(command);
    let group = Pid::from_child(&child);
    lifeline.tie_to(group);

    let mut was_interrupted = false;
    loop {
        let mut sources = vec![PollFd::new(&inbox, PollFlags::IN)];
        sources.extend(readers.iter().map(|(_, reader)| PollFd::new(reader, PollFlags::IN)));
        wait_for_any(&mut sources)?;
        while let Some(delivery) = inbox.take() {
            was_interrupted |= pass_to_group(delivery.signal, group);
        }
        // The end of the streams is not waited for: sccache leaves a server behind that holds them open.
        let status = child.try_wait()?;
        readers.retain_mut(|(stream, reader)| read_waiting(reader, status.is_some(), |bytes| take(*stream, bytes)));
        if let Some(status) = status {
            lifeline.cut();
            return Ok(Ended { status, was_interrupted });
        }
    }
}

/// Returns whether the signal asks the work to end.
fn pass_to_group(signal: c_int, group: Pid) -> bool {
    match Signal::from_named_raw(signal) {
        None | Some(Signal::CHILD) => false,
        Some(Signal::TSTP) => {
            let _ = kill_process_group(group, Signal::TSTP);
            signals::suspend();
            let _ = kill_process_group(group, Signal::CONT);
            false
        }
        Some(signal) => {
            let _ = kill_process_group(group, signal);
            true
        }
    }
}

/// Starts a child that is killed if this process is.
fn spawn_dependent(command: &mut Command, inbox: &Inbox) -> io::Result<Child> {
    let mask = inbox.previous_mask();
    let prepare = move || {
        mask.restore();
        Ok(set_parent_process_death_signal(Some(Signal::KILL))?)
    };
    // SAFETY: the closure makes two system calls, which is safe between fork and exec.
    unsafe { command.pre_exec(prepare) }.spawn()
}

/// Has the kernel kill a whole process group if this process dies, by SIGKILL too.
///
/// The parent-death signal reaches nvcc but not its steps, and cicc can run on for minutes. So the group inherits the
/// reading end of a pipe that is set to send it SIGKILL when the writing end closes, which only this process holds.
struct Lifeline {
    reader: io::PipeReader,
    _writer: io::PipeWriter,
}

impl Lifeline {
    fn new(command: &mut Command) -> io::Result<Self> {
        let (reader, writer) = io::pipe()?;
        let inherited = reader.as_raw_fd();
        // SAFETY: the descriptor stays open until the child has started, and the closure makes one system call.
        unsafe { command.pre_exec(move || Ok(fcntl_setfd(BorrowedFd::borrow_raw(inherited), FdFlags::empty())?)) };
        Ok(Self { reader, _writer: writer })
    }

    fn tie_to(&self, group: Pid) {
        // SAFETY: the descriptor is open, and these commands take a number.
        unsafe {
            libc::fcntl(self.reader.as_raw_fd(), libc::F_SETOWN, -group.as_raw_nonzero().get());
            libc::fcntl(self.reader.as_raw_fd(), F_SETSIG, libc::SIGKILL);
        }
        let _ = fcntl_setfl(&self.reader, OFlags::ASYNC);
    }

    /// Lets whatever the compiler has left running on purpose live on.
    fn cut(self) {
        let _ = fcntl_setfl(&self.reader, OFlags::empty());
    }
}

/// Compilers colour their messages only for a terminal, so there they get a terminal of their own to write to.
fn channel_like_stderr() -> io::Result<(File, OwnedFd)> {
    if io::stderr().is_terminal()
        && let Ok(terminal) = pseudo_terminal()
    {
        return Ok(terminal);
    }
    pipe()
}

fn pseudo_terminal() -> io::Result<(File, OwnedFd)> {
    let reader = pty::openpt(OpenptFlags::RDWR | OpenptFlags::NOCTTY | OpenptFlags::CLOEXEC)?;
    pty::unlockpt(&reader)?;
    let name = pty::ptsname(&reader, Vec::new())?;
    let writer = rustix::fs::open(name, OFlags::RDWR | OFlags::NOCTTY | OFlags::CLOEXEC, Mode::empty())?;
    // The real terminal turns line feeds into CR LF, so this one must not.
    let mut modes = termios::tcgetattr(&writer)?;
    modes.output_modes.remove(OutputModes::OPOST);
    termios::tcsetattr(&writer, OptionalActions::Now, &modes)?;
    termios::tcsetwinsize(&writer, termios::tcgetwinsize(io::stderr())?)?;
    fcntl_setfl(&reader, OFlags::NONBLOCK)?;
    Ok((reader.into(), writer))
}

fn pipe() -> io::Result<(File, OwnedFd)> {
    let (reader, writer) = io::pipe()?;
    fcntl_setfl(&reader, OFlags::NONBLOCK)?;
    Ok((OwnedFd::from(reader).into(), writer.into()))
}

fn wait_for_any(sources: &mut [PollFd]) -> io::Result<()> {
    rustix::io::retry_on_intr(|| poll(sources, None))?;
    Ok(())
}

/// Reads one piece of what is waiting, so that signals are not kept waiting, or with `drains` all of it.
/// Returns whether more can come.
fn read_waiting(reader: &mut File, drains: bool, mut take: impl FnMut(&[u8])) -> bool {
    let mut buffer = [0; 1 << 14];
    loop {
        match reader.read(&mut buffer) {
            Ok(0) => return false,
            Ok(length) => take(&buffer[..length]),
            // A pseudo-terminal reports its end as an error.
            Err(error) => return error.kind() == io::ErrorKind::WouldBlock,
        }
        if !drains {
            return true;
        }
    }
}
