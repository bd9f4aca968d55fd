//! Defers Ctrl-C and its kin while there are children to stop and files to remove.

use std::sync::atomic::{AtomicI32, Ordering};

use crate::error::{Error, Result};

const SIGNALS: [libc::c_int; 3] = [libc::SIGINT, libc::SIGTERM, libc::SIGHUP];

static RECEIVED: AtomicI32 = AtomicI32::new(0);

extern "C" fn record(signal: libc::c_int) {
    RECEIVED.store(signal, Ordering::Relaxed);
}

/// While this lives, signals are recorded. Dropping it delivers one that came, so declare it
/// before whatever must be cleaned up first.
pub struct Deferred([libc::sighandler_t; 3]);

pub fn defer() -> Deferred {
    // SAFETY: the handler only stores to an atomic.
    Deferred(SIGNALS.map(|signal| unsafe {
        let previous = libc::signal(signal, record as *const () as libc::sighandler_t);
        if previous == libc::SIG_IGN {
            libc::signal(signal, previous);
        }
        previous
    }))
}

pub fn received() -> Option<libc::c_int> {
    Some(RECEIVED.load(Ordering::Relaxed)).filter(|signal| *signal != 0)
}

pub fn check() -> Result<()> {
    received().map_or(Ok(()), |_| Err(Error::new("interrupted")))
}

/// Ends this process the way that a signal ended its child.
pub fn die_of(signal: libc::c_int) {
    // SAFETY: the default disposition runs no code of ours.
    unsafe {
        libc::signal(signal, libc::SIG_DFL);
        libc::raise(signal);
    }
}

impl Drop for Deferred {
    fn drop(&mut self) {
        // SAFETY: puts back the dispositions that `defer` found.
        unsafe {
            for (signal, previous) in SIGNALS.into_iter().zip(self.0) {
                libc::signal(signal, previous);
            }
            if let Some(signal) = received() {
                libc::raise(signal);
            }
        }
    }
}
