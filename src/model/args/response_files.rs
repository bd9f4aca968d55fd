//! Reads options files and `@files` within stated limits.

use std::ffi::{OsStr, OsString};
use std::path::PathBuf;

use crate::base::error::{Error, ErrorContext, Result};
use crate::base::files;

/// nvcc's own limit.
const DEPTH_LIMIT: usize = 15;
const TOTAL_BYTES_LIMIT: usize = 4 << 20;
/// More than a command line can hold.
const WORD_LIMIT: usize = 200_000;
const READ_LIMIT: usize = 10_000;

pub type Tokenizer = fn(&[u8]) -> Result<Vec<OsString>>;

#[derive(Default)]
pub struct ResponseFiles {
    open: Vec<PathBuf>,
    bytes_read: usize,
    reads: usize,
    words_read: usize,
}

impl ResponseFiles {
    /// A file's words. Call `close` once they and the files they name are dealt with.
    pub fn open(&mut self, name: &OsStr, tokenize: Tokenizer) -> Result<Vec<OsString>> {
        let shown = format!("options file {}", name.display());
        let identity = std::fs::canonicalize(name).unwrap_or_else(|_| name.into());
        if self.open.contains(&identity) {
            return Err(Error::new(format!("{shown} includes itself")).fix("remove the cyclic reference"));
        }
        self.reads += 1;
        if self.open.len() >= DEPTH_LIMIT || self.reads > READ_LIMIT {
            return Err(Error::new(format!(
                "{shown} is past the limit of {DEPTH_LIMIT} levels and {READ_LIMIT} files"
            ))
            .fix("merge the files"));
        }
        let bytes =
            files::read_start(name, TOTAL_BYTES_LIMIT - self.bytes_read + 1).context(format_args!("read {shown}"));
        let bytes = bytes.map_err(|error| error.fix("check the path, which is relative to the working directory"))?;
        self.bytes_read += bytes.len();
        if self.bytes_read > TOTAL_BYTES_LIMIT {
            return Err(Error::new(format!("{shown} is past the limit of 4 MiB for one command's options files")));
        }
        if bytes.contains(&0) {
            return Err(Error::new(format!("{shown} holds a NUL byte")).fix("save it as UTF-8"));
        }
        self.words_read += bytes.split(u8::is_ascii_whitespace).filter(|word| !word.is_empty()).count();
        if self.words_read > WORD_LIMIT {
            return Err(Error::new(format!(
                "{shown} is past the limit of {WORD_LIMIT} words for one command's options files"
            )));
        }
        self.open.push(identity);
        tokenize(bytes.strip_prefix("\u{feff}".as_bytes()).unwrap_or(&bytes)).map_err(|error| error.within(shown))
    }

    pub fn close(&mut self) {
        self.open.pop();
    }
}
