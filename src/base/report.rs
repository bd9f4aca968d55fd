//! gpushim's own output. A closed stream is the reader's business, never a panic.

use std::fmt::Display;
use std::io::{ErrorKind, Write};

use crate::base::error::{Error, ErrorContext, Result};

/// One write, so that parallel compiles do not mix their lines.
pub fn notice(text: impl Display) {
    let _ = std::io::stderr().write_all(format!("gpushim: {text}\n").as_bytes());
}

pub fn error(error: &Error) {
    let fix = error.fix.as_ref().map(|fix| format!("\ngpushim: fix: {fix}")).unwrap_or_default();
    notice(format_args!("error: {error}{fix}"));
}

pub fn print(output: impl AsRef<[u8]>) -> Result<()> {
    let mut stdout = std::io::stdout();
    match stdout.write_all(output.as_ref()).and_then(|()| stdout.flush()) {
        Err(error) if error.kind() == ErrorKind::BrokenPipe => Ok(()),
        written => written.context("write to standard output"),
    }
}

pub fn print_json(value: &serde_json::Value) -> Result<()> {
    print(format!("{value:#}\n"))
}
