//! What ccache gets when it asks nvcc to preprocess.
//!
//! `nvcc -E` shows only the device side of the first target, and ccache leaves `-D` and `-Xcompiler`
//! out of the key that it makes from that. So an edit to host-only code, or a new host flag, would get
//! the old object. This names every header of every pass, with a digest of them all and of the command.

use std::ffi::OsString;
use std::os::unix::ffi::OsStrExt;

use bstr::ByteSlice;

use crate::base::digest;
use crate::base::error::{Error, ErrorContext, Result};
use crate::model::args::tokens;
use crate::model::plan::Plan;
use crate::sys::process;
use crate::toolkit::Machine;

/// For a user's own `-E`, ccache replaces itself with the compiler, so it is the parent only when it asks for itself.
pub fn is_asked_by_ccache() -> bool {
    std::fs::read_link(format!("/proc/{}/exe", std::os::unix::process::parent_id()))
        .is_ok_and(|parent| parent.ends_with("ccache"))
}

pub fn write(machine: &Machine, plan: &Plan) -> Result<()> {
    let mut arguments: Vec<_> =
        plan.arguments.iter().map(|word| if word == "-E" { "-M".into() } else { word.clone() }).collect();
    // Some releases of ccache read standard output, and others name a temporary file.
    let output = arguments.iter().position(|word| word == "-o").and_then(|at| arguments.drain(at..=at + 1).next_back());
    let mut command = machine.context.command(&plan.program);
    process::change_environment(&mut command, &plan.env);
    let listing = process::output(command.args(&arguments))?;
    if !listing.status.success() {
        return Err(Error::new(listing.stderr.to_str_lossy()));
    }
    let mut digests = vec![digest::of(&arguments), super::fingerprint::of_tools(machine, plan)?];
    let mut summary = Vec::new();
    for file in prerequisites(&listing.stdout)? {
        digests.push(digest::of_file(&file)?);
        summary.extend([b"# 1 \"", file.as_bytes(), b"\" 1\n"].concat());
    }
    summary.extend(
        format!("#error gpushim wrote this for ccache to hash, not to compile: {}\n", digest::of(&digests)).bytes(),
    );
    match output {
        Some(output) => std::fs::write(output, summary).context("write the summary for ccache"),
        None => crate::base::report::print(summary),
    }
}

/// The files after the colon of a make rule.
fn prerequisites(rule: &[u8]) -> Result<Vec<OsString>> {
    let rule = rule.replace("\\\n", " ");
    let list = rule
        .lines()
        .next()
        .and_then(|line| line.split_once_str(" : "))
        .ok_or_else(|| Error::new("nvcc listed no headers"))?
        .1;
    tokens::at_file(&list.replace("'", "\\'").replace("\"", "\\\""))
}
