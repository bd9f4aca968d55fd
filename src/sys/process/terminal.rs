//! Notices a child that needs the terminal, as a wrapper does to ask for a password.
//!
//! Only the foreground process group may use the terminal, so the kernel stops such a child in its own group. It
//! cannot be moved while it runs. It has to be started afresh, and from then on children stay in this process's group.

use std::sync::atomic::{AtomicBool, Ordering::SeqCst};

use libc::{SIGTTIN, SIGTTOU};
use rustix::process::{Pid, WaitId, WaitIdOptions, waitid};

static IS_NEEDED: AtomicBool = AtomicBool::new(false);

pub fn a_child_needs_the_terminal() -> bool {
    IS_NEEDED.load(SeqCst)
}

/// Whether the kernel has stopped this child for the sake of the terminal.
pub(super) fn has_stopped(child: Pid) -> bool {
    let stop = waitid(WaitId::Pid(child), WaitIdOptions::STOPPED | WaitIdOptions::NOHANG);
    let has_stopped = matches!(stop.ok().flatten().and_then(|stop| stop.stopping_signal()), Some(SIGTTIN | SIGTTOU));
    IS_NEEDED.fetch_or(has_stopped, SeqCst);
    has_stopped
}
