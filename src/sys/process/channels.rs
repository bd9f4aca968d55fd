//! The pipes and pseudo-terminals through which a child's output is read.

use std::fs::File;
use std::io::{self, IsTerminal, Read};
use std::os::fd::OwnedFd;

use rustix::fs::{Mode, OFlags, fcntl_setfl};
use rustix::pty::{self, OpenptFlags};
use rustix::termios::{self, OptionalActions, OutputModes};

#[derive(Debug, Clone, Copy, PartialEq)]
pub enum Stream {
    Stdout,
    Stderr,
}

/// Which of a child's streams are read, and so do not lead straight to this process's own.
#[derive(Clone, Copy, PartialEq)]
pub enum Reading {
    Nothing,
    Stderr,
    Both,
    /// Both in one channel, which keeps their order. All of it counts as `Stderr`.
    Merged,
}

impl Reading {
    pub fn both(merges: bool) -> Self {
        if merges { Self::Merged } else { Self::Both }
    }
}

#[derive(Default)]
pub struct Channels {
    pub readers: Vec<(Stream, File)>,
    /// The writing ends, for the child. It inherits a stream that has none.
    pub stdout: Option<OwnedFd>,
    pub stderr: Option<OwnedFd>,
}

impl Channels {
    pub fn open(reading: Reading) -> io::Result<Self> {
        let mut channels = Self::default();
        if reading == Reading::Nothing {
            return Ok(channels);
        }
        let (stderr_reader, stderr_writer) = channel_like_stderr()?;
        channels.readers.push((Stream::Stderr, stderr_reader));
        if reading == Reading::Merged {
            channels.stdout = Some(stderr_writer.try_clone()?);
        } else if reading == Reading::Both {
            let (reader, writer) = pipe()?;
            channels.readers.push((Stream::Stdout, reader));
            channels.stdout = Some(writer);
        }
        channels.stderr = Some(stderr_writer);
        Ok(channels)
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

/// Reads one piece of what is waiting, so that signals are not kept waiting, or with `drains` all of it.
/// Returns whether more can come.
pub fn read_waiting(reader: &mut File, drains: bool, mut take: impl FnMut(&[u8])) -> bool {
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

#[cfg(test)]
mod tests {
    use std::io::Write;

    use super::*;

    #[test]
    fn reading_takes_one_piece_or_all_and_never_waits() {
        let (mut reader, writer) = pipe().unwrap();
        let mut writer = File::from(writer);
        writer.write_all(&[0; 40_000]).unwrap();
        for (drains, expected) in [(false, 1 << 14), (true, 40_000 - (1 << 14)), (true, 0)] {
            let mut count = 0;
            assert!(read_waiting(&mut reader, drains, |bytes| count += bytes.len()));
            assert_eq!(count, expected);
        }
    }
}
