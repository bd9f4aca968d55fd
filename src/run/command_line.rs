//! Reads a command that reaches gpushim from a compiler cache, and tells an input that can be read only once.

use std::ffi::OsString;
use std::os::unix::fs::FileTypeExt;

use super::caches::option_files;
use crate::base::error::Result;
use crate::catalog::{file_kinds, nvcc_options};
use crate::model::args::nvcc::Parser;
use crate::model::args::{Arg, Invocation, os};
use crate::settings::context::Context;

/// This needs no toolkit. An option that the newest release lacks is read as a foreign one.
pub fn of_nvcc(arguments: &[OsString]) -> Result<Invocation> {
    let words = option_files::expand(arguments)?.words;
    let arity = |name: &str| Ok(nvcc_options::tabled(name, nvcc_options::newest_release()).flatten());
    Parser::new(&arity, false).parse(&Context::default(), &words)
}

/// Such a command cannot run a second time.
pub fn reads_a_pipe(command: &Invocation) -> bool {
    command.args.iter().any(names_a_pipe)
}

/// Whether an input or a forced include can be read only once.
pub fn names_a_pipe(arg: &Arg) -> bool {
    let file = std::fs::metadata(os(arg.bytes()));
    file_kinds::mentions_descriptor(arg.bytes()) || file.is_ok_and(|file| file.file_type().is_fifo())
}
