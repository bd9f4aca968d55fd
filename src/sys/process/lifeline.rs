//! Starts children so that they, and what they start, end when gpushim dies.

use std::ffi::c_int;
use std::io;
use std::os::fd::{AsRawFd, BorrowedFd};
use std::os::unix::process::CommandExt;
use std::process::{Child, Command};

use rustix::fs::{OFlags, fcntl_setfl};
use rustix::io::{FdFlags, fcntl_setfd};
use rustix::process::{
    Pid, Signal, getpid, kill_process, kill_process_group, set_parent_process_death_signal, setpgid,
};

use super::terminal::a_child_needs_the_terminal;
use crate::sys::signals;

/// `fcntl`'s command that chooses the signal for a descriptor's events. The libc crate lacks it for glibc.
const F_SETSIG: c_int = 10;

/// Has the kernel kill a whole process group if this process dies, by SIGKILL too.
///
/// The parent-death signal reaches nvcc but not its steps, and cicc can run on for minutes. So the group inherits the
/// reading end of a pipe that is set to send it SIGKILL when the writing end closes, which only this process holds.
pub struct Lifeline {
    reader: io::PipeReader,
    _writer: io::PipeWriter,
}

impl Lifeline {
    pub fn new() -> io::Result<Self> {
        let (reader, writer) = io::pipe()?;
        Ok(Self { reader, _writer: writer })
    }

    /// What a child calls before `exec`, to lead a group of its own that hangs on this. It makes only system calls.
    pub fn tie(&self) -> impl Fn() -> io::Result<()> + use<> {
        let descriptor = self.reader.as_raw_fd();
        move || {
            setpgid(None, None)?;
            // SAFETY: the child has its own copy of the descriptor, and these commands take a number.
            let reader = unsafe {
                libc::fcntl(descriptor, libc::F_SETOWN, -getpid().as_raw_nonzero().get());
                libc::fcntl(descriptor, F_SETSIG, libc::SIGKILL);
                BorrowedFd::borrow_raw(descriptor)
            };
            let _ = fcntl_setfl(reader, OFlags::ASYNC);
            fcntl_setfd(reader, FdFlags::empty())?;
            die_with_parent()
        }
    }

    /// Lets whatever the child has left running on purpose live on.
    pub fn cut(&self) {
        let _ = fcntl_setfl(&self.reader, OFlags::empty());
    }
}

/// Starts a child in a process group of its own, all of which is killed if this process is.
///
/// Once a child has needed the terminal, they get no group.
pub fn spawn_group(command: &mut Command) -> io::Result<(Child, Lifeline)> {
    let lifeline = Lifeline::new()?;
    let tie = lifeline.tie();
    // The child asks, since a command that is started again still has the closure of its first start.
    let prepare = move || if a_child_needs_the_terminal() { die_with_parent() } else { tie() };
    // SAFETY: system calls are safe between fork and exec.
    let child = unsafe { command.pre_exec(prepare) }.spawn()?;
    Ok((child, lifeline))
}

/// Signals a child of `spawn_group`, with its group if it has one.
pub fn kill_group(child: Pid, signal: Signal) -> rustix::io::Result<()> {
    kill_process_group(child, signal).or_else(|_| kill_process(child, signal))
}

pub fn spawn_dying_with_parent(command: &mut Command) -> io::Result<Child> {
    // SAFETY: system calls are safe between fork and exec.
    unsafe { command.pre_exec(die_with_parent).pre_exec(signals::restore_sigpipe) }.spawn()
}

fn die_with_parent() -> io::Result<()> {
    Ok(set_parent_process_death_signal(Some(Signal::KILL))?)
}
