//! Signals, which are handled in two ways.
//!
//! `defer` puts off SIGINT, SIGTERM and SIGHUP while there are files to remove, and then gpushim dies of them.
//! An `Inbox` takes signals in order to pass them on to a child, and then the child decides what they do.

use std::ffi::c_int;
use std::io::{self, Read};
use std::os::fd::{AsFd, BorrowedFd, FromRawFd};
use std::sync::atomic::{AtomicBool, AtomicUsize, Ordering::SeqCst};
use std::sync::{Arc, OnceLock};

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
static HANDLERS: OnceLock<Handlers> = OnceLock::new();

fn install_handlers() -> Handlers {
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
}

/// What SIGPIPE did when this process started. systemd, for one, has its services ignore it.
static CALLERS_SIGPIPE: AtomicUsize = AtomicUsize::new(libc::SIG_DFL);

/// A reader that has gone is then an error of the write, and does not end this process.
pub fn ignore_broken_pipes() {
    // SAFETY: ignoring a signal needs no handler.
    CALLERS_SIGPIPE.store(unsafe { libc::signal(libc::SIGPIPE, libc::SIG_IGN) }, SeqCst);
}

/// Undoes that just before `exec`, through which a signal stays ignored. It makes only a system call.
pub fn restore_sigpipe() -> io::Result<()> {
    // SAFETY: a process starts with no handler, so the action is the default one or none.
    unsafe { libc::signal(libc::SIGPIPE, CALLERS_SIGPIPE.load(SeqCst)) };
    Ok(())
}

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
    handlers: &'static Handlers,
    is_outermost: bool,
}

pub fn defer() -> Deferred {
    let handlers = HANDLERS.get_or_init(install_handlers);
    Deferred { handlers, is_outermost: handlers.is_fatal.swap(false, SeqCst) }
}

impl Drop for Deferred {
    fn drop(&mut self) {
        if !self.is_outermost {
            return;
        }
        self.handlers.is_fatal.store(true, SeqCst);
        if let Some(signal) = received() {
            die_of(signal);
        }
    }
}

/// The signal that is being put off, if one came.
pub fn received() -> Option<c_int> {
    match HANDLERS.get()?.received.load(SeqCst) {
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

/// Lets a parent read its signals from a descriptor, beside its child's output. They are blocked while this lives.
pub struct Inbox {
    descriptor: std::fs::File,
    previous_mask: Mask,
}

/// The set of signals that a process blocks.
#[derive(Clone, Copy)]
struct Mask(libc::sigset_t);

impl Mask {
    fn restore(&self) {
        // SAFETY: the set was filled in by an earlier call of the same function.
        unsafe { libc::sigprocmask(libc::SIG_SETMASK, &self.0, std::ptr::null_mut()) };
    }
}

pub struct Delivery {
    pub signal: c_int,
    /// The terminal sends its signals to every process of the foreground group, not to this one alone.
    pub is_from_terminal: bool,
}

impl Inbox {
    /// Receives SIGCHLD, and those of `signals` that are not ignored.
    pub fn open(signals: &[c_int]) -> io::Result<Self> {
        // SAFETY: the sets are plain data, and the new descriptor has no other owner.
        unsafe {
            // With SIGCHLD ignored the kernel would reap the child, and its status would be lost.
            libc::signal(libc::SIGCHLD, libc::SIG_DFL);
            let mut set: libc::sigset_t = std::mem::zeroed();
            for signal in signals.iter().chain(&[libc::SIGCHLD]).filter(|signal| !is_ignored(**signal)) {
                libc::sigaddset(&mut set, *signal);
            }
            let descriptor = match libc::signalfd(-1, &set, libc::SFD_CLOEXEC | libc::SFD_NONBLOCK) {
                -1 => return Err(io::Error::last_os_error()),
                descriptor => std::fs::File::from_raw_fd(descriptor),
            };
            let mut previous_mask = Mask(std::mem::zeroed());
            libc::sigprocmask(libc::SIG_BLOCK, &set, &mut previous_mask.0);
            Ok(Self { descriptor, previous_mask })
        }
    }

    /// What a child calls before `exec`, through which a signal stays blocked. It makes only system calls.
    pub fn give_back(&self) -> impl Fn() -> io::Result<()> + use<> {
        let mask = self.previous_mask;
        move || {
            mask.restore();
            restore_sigpipe()
        }
    }

    /// The next signal that is waiting, if there is one.
    pub fn take(&self) -> Option<Delivery> {
        let mut bytes = [0; size_of::<libc::signalfd_siginfo>()];
        (&self.descriptor).read_exact(&mut bytes).ok()?;
        // SAFETY: the kernel has just written one such record, and it is plain data.
        let record: libc::signalfd_siginfo = unsafe { std::mem::transmute(bytes) };
        let signal = record.ssi_signo as c_int;
        let is_from_terminal = record.ssi_code == libc::SI_KERNEL && [SIGINT, libc::SIGQUIT].contains(&signal);
        Some(Delivery { signal, is_from_terminal })
    }
}

impl AsFd for Inbox {
    fn as_fd(&self) -> BorrowedFd<'_> {
        self.descriptor.as_fd()
    }
}

impl Drop for Inbox {
    fn drop(&mut self) {
        self.previous_mask.restore();
    }
}

/// Starts a thread to which no signal is delivered. Any other thread would take the signals that an `Inbox` waits for.
pub fn spawn_thread_without_signals(work: impl FnOnce() + Send + 'static) -> std::thread::JoinHandle<()> {
    // SAFETY: the sets are plain data. A new thread starts with the mask of the one that makes it.
    let previous_mask = unsafe {
        let (mut all, mut previous) = (std::mem::zeroed(), std::mem::zeroed());
        libc::sigfillset(&mut all);
        libc::sigprocmask(libc::SIG_BLOCK, &all, &mut previous);
        Mask(previous)
    };
    let thread = std::thread::spawn(work);
    previous_mask.restore();
    thread
}

/// Stops this process as Ctrl-Z does, and returns when it is continued.
pub fn suspend() {
    let _ = signal_hook::low_level::raise(libc::SIGSTOP);
}
