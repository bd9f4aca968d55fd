//! Ctrl-C and its kin. They are put off while there are children to stop or files to remove.

use std::ffi::c_int;
use std::sync::atomic::{AtomicBool, AtomicUsize, Ordering::SeqCst};
use std::sync::{Arc, LazyLock};

use signal_hook::consts::{SIGHUP, SIGINT, SIGTERM};

use crate::base::error::{Error, Result};

const TERMINATING: [c_int; 3] = [SIGINT, SIGTERM, SIGHUP];

/// What the handlers share with the rest of the program.
struct Handlers {
    /// The last signal that arrived, or 0.
    received: Arc<AtomicUsize>,
    /// While this is true, a signal ends the process as it would with no handler.
    is_fatal: Arc<AtomicBool>,
}

/// Installed at the first `defer`, so a run that defers nothing never touches its signals.
static HANDLERS: LazyLock<Handlers> = LazyLock::new(|| {
    let handlers = Handlers { received: Arc::default(), is_fatal: Arc::new(AtomicBool::new(true)) };
    for signal in TERMINATING {
        // `nohup` and a shell's `&` ignore some signals. A handler would undo that, for our children too.
        if is_ignored(signal) {
            continue;
        }
        signal_hook::flag::register_conditional_default(signal, handlers.is_fatal.clone())
            .and_then(|_| signal_hook::flag::register_usize(signal, handlers.received.clone(), signal as usize))
            .expect("these three signals can be handled");
    }
    handlers
});

fn is_ignored(signal: c_int) -> bool {
    // SAFETY: with a null new action, sigaction only fills in `current`, which is plain data.
    unsafe {
        let mut current: libc::sigaction = std::mem::zeroed();
        libc::sigaction(signal, std::ptr::null(), &mut current);
        current.sa_sigaction == libc::SIG_IGN
    }
}

/// While this lives, signals are only recorded. Dropping the outermost one delivers a signal that came, so declare it
/// before whatever must be cleaned up first.
pub struct Deferred {
    is_outermost: bool,
}

pub fn defer() -> Deferred {
    Deferred { is_outermost: HANDLERS.is_fatal.swap(false, SeqCst) }
}

impl Drop for Deferred {
    fn drop(&mut self) {
        if !self.is_outermost {
            return;
        }
        HANDLERS.is_fatal.store(true, SeqCst);
        if let Some(signal) = received() {
            die_of(signal);
        }
    }
}

/// The signal that is being put off, if one came.
pub fn received() -> Option<c_int> {
    match HANDLERS.received.load(SeqCst) {
        0 => None,
        signal => Some(signal as c_int),
    }
}

/// Fails if a signal came, so that the caller unwinds to where it is delivered.
pub fn check() -> Result<()> {
    match received() {
        Some(_) => Err(Error::interrupted()),
        None => Ok(()),
    }
}

/// Ends this process by `signal`, so that the parent sees the status that it would see without gpushim.
pub fn die_of(signal: c_int) {
    // This returns only for a signal that does not end a process, and then the caller's exit code has to serve.
    let _ = signal_hook::low_level::emulate_default_handler(signal);
}
