//! Runs a child to read its answer, with a time limit.

use std::fs::File;
use std::io::{self, Read, Seek};
use std::os::fd::FromRawFd;
use std::os::unix::process::CommandExt;
use std::process::{Command, ExitStatus, Stdio};
use std::time::{Duration, Instant};

use super::interrupt;
use crate::error::{Doing, Error, Result};

/// For compilers, which may be slow on a loaded machine but do end.
pub const PATIENT: Duration = Duration::from_secs(300);
const OUTPUT_LIMIT: u64 = 4 << 20;

#[derive(Debug)]
pub struct Answer {
    pub status: ExitStatus,
    pub stdout: String,
    pub stderr: String,
}

impl Answer {
    /// The line that best says what went wrong.
    pub fn complaint(&self) -> String {
        let lines = || self.stderr.lines().chain(self.stdout.lines()).map(str::trim).filter(|line| !line.is_empty());
        let is_error = |line: &&str| ["error", "fatal", "ERROR"].iter().any(|word| line.contains(word));
        let line = lines().find(is_error).or_else(|| lines().next());
        line.map_or_else(|| self.status.to_string(), |line| line.chars().take(400).collect())
    }
}

pub fn ask(command: &mut Command, limit: Duration) -> Result<Answer> {
    let program = command.get_program().display().to_string();
    let _deferred = interrupt::defer();
    let answer = run(command, limit).doing(format_args!("run {program}"))?;
    interrupt::check()?;
    answer.ok_or_else(|| Error::new(format!("{program} did not answer within {} s", limit.as_secs())))
}

fn run(command: &mut Command, limit: Duration) -> io::Result<Option<Answer>> {
    // Files in memory, since a pipe would stay open in a grandchild that hangs.
    let (stdout, stderr) = (memory_file()?, memory_file()?);
    let mut child = command
        .stdin(Stdio::null())
        .stdout(stdout.try_clone()?)
        .stderr(stderr.try_clone()?)
        .process_group(0)
        .spawn()?;
    let start = Instant::now();
    while start.elapsed() < limit && interrupt::received().is_none() {
        if let Some(status) = child.try_wait()? {
            return Ok(Some(Answer { status, stdout: text_of(stdout)?, stderr: text_of(stderr)? }));
        }
        std::thread::sleep((start.elapsed() / 16).clamp(Duration::from_micros(200), Duration::from_millis(10)));
    }
    // SAFETY: the child is not reaped, so its id still names its own process group.
    unsafe { libc::killpg(child.id() as libc::pid_t, libc::SIGKILL) };
    // A process stuck in a driver outlives SIGKILL, so it gets only a moment.
    std::thread::sleep(Duration::from_millis(50));
    child.try_wait()?;
    Ok(None)
}

/// Runs a child on this process's streams until it ends, passing on a deferred signal. It does not outlive this process.
pub fn supervise(command: &mut Command) -> io::Result<ExitStatus> {
    // SAFETY: prctl is safe between fork and exec.
    let command = unsafe {
        command.pre_exec(|| {
            libc::prctl(libc::PR_SET_PDEATHSIG, libc::SIGKILL);
            Ok(())
        })
    };
    let mut child = command.spawn()?;
    loop {
        if let Some(status) = child.try_wait()? {
            return Ok(status);
        }
        if let Some(signal) = interrupt::received() {
            // SAFETY: the child is not reaped, so its id is still its own.
            unsafe { libc::kill(child.id() as libc::pid_t, signal) };
            return child.wait();
        }
        std::thread::sleep(Duration::from_millis(5));
    }
}

fn memory_file() -> io::Result<File> {
    // SAFETY: the name is a C string, and the new descriptor has no other owner.
    match unsafe { libc::syscall(libc::SYS_memfd_create, c"gpushim".as_ptr(), libc::MFD_CLOEXEC) } {
        -1 => Err(io::Error::last_os_error()),
        descriptor => Ok(unsafe { File::from_raw_fd(descriptor as libc::c_int) }),
    }
}

fn text_of(mut file: File) -> io::Result<String> {
    let mut bytes = Vec::new();
    file.rewind()?;
    file.take(OUTPUT_LIMIT).read_to_end(&mut bytes)?;
    Ok(String::from_utf8_lossy(&bytes).into_owned())
}
