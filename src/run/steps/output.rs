//! What one step printed, kept until it is that step's turn to be shown.

use std::io::{self, BufReader, Read, Seek, Write};
use std::path::{Path, PathBuf};

use bstr::ByteSlice;
use bstr::io::BufReadExt;
use tempfile::SpooledTempFile;

use crate::sys::process::Stream;

/// Past this, a stream goes to a temporary file. A compile for many targets has dozens of steps.
const MEMORY_LIMIT: usize = 32 << 10;

pub struct Output {
    stdout: SpooledTempFile,
    stderr: SpooledTempFile,
    is_empty: bool,
    temporary_dir: PathBuf,
}

impl Output {
    pub fn new(temporary_dir: &Path) -> Self {
        let spool = || tempfile::spooled_tempfile_in(MEMORY_LIMIT, temporary_dir);
        Self { stdout: spool(), stderr: spool(), is_empty: true, temporary_dir: temporary_dir.into() }
    }

    /// Leaves an empty one in its place.
    pub fn take(&mut self) -> Self {
        let empty = Self::new(&self.temporary_dir);
        std::mem::replace(self, empty)
    }

    pub fn keep(&mut self, stream: Stream, bytes: &[u8]) -> io::Result<()> {
        self.is_empty &= bytes.is_empty();
        match stream {
            Stream::Stdout => self.stdout.write_all(bytes),
            Stream::Stderr => self.stderr.write_all(bytes),
        }
    }

    pub fn is_empty(&self) -> bool {
        self.is_empty
    }

    /// Whether standard error has this text, or cannot be read.
    pub fn mentions(&mut self, text: &str) -> bool {
        let Ok(()) = self.stderr.rewind() else { return true };
        BufReader::new(&mut self.stderr).byte_lines().any(|line| line.map_or(true, |line| line.contains_str(text)))
    }

    /// All of it at once, for a step that prints little.
    pub fn into_bytes(self) -> Vec<u8> {
        let mut all = Vec::new();
        self.replay(&mut |_, bytes| all.extend(bytes));
        all
    }

    pub fn replay(self, take: &mut impl FnMut(Stream, &[u8])) {
        let mut buffer = [0; 1 << 14];
        for (stream, mut kept) in [(Stream::Stdout, self.stdout), (Stream::Stderr, self.stderr)] {
            let _ = kept.rewind();
            while let Ok(length @ 1..) = kept.read(&mut buffer) {
                take(stream, &buffer[..length]);
            }
        }
    }
}
