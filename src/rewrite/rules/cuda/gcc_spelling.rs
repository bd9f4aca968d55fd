//! `-ofoo`, `-xcu`, `-isystem/x` and `-MQ`: nvcc's own options, spelled as only GCC accepts.

use std::os::unix::ffi::OsStrExt;

use bstr::ByteSlice;

use crate::model::args::nvcc_options::is_in_some_release;
use crate::model::args::{Arg, Invocation, Kind, os};
use crate::rewrite::facts::cuda::CudaFacts;
use crate::rewrite::rules::{Changes, translate_each};

const JOINED: [&str; 7] = ["-isystem", "-include", "-MF", "-MT", "-MQ", "-o", "-x"];

pub fn apply(command: &Invocation, _: &CudaFacts) -> Changes {
    translate_each(command, "nvcc spells this option differently from GCC", |arg| {
        let is_nvccs = || is_in_some_release(arg.name.split('=').next().unwrap_or_default());
        if arg.kind != Kind::Foreign || is_nvccs() {
            return None;
        }
        let word = arg.words[0].as_bytes();
        let (option, joined) =
            JOINED.into_iter().find_map(|option| Some((option, word.strip_prefix(option.as_bytes())?)))?;
        let value = if joined.is_empty() { arg.bytes() } else { joined };
        match option {
            "-include" | "-isystem" if value.starts_with(b"-") => None,
            "-MQ" => Some(Arg::option("-MT", os(value.replace("$", "$$").replace(" ", "\\ ").replace("#", "\\#")))),
            "-x" => [&b"c"[..], b"c++", b"cu"].contains(&value).then(|| Arg::option(option, os(value))),
            // Other compilers' options, not output files.
            "-o" if value.starts_with(b"penmp") || value.starts_with(b"pt-") => None,
            _ => Some(Arg::option(option, os(value))),
        }
        .map(|arg| vec![arg])
    })
}
