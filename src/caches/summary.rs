//! What ccache gets when it asks nvcc to preprocess.
//!
//! `nvcc -E` shows only the device side of the first target, and ccache leaves `-D` and `-Xcompiler`
//! out of the key that it makes from that. So an edit to host-only code, or a new host flag, would get
//! the old object. This names every header of every pass, with a digest of them all and of the command.

use std::ffi::{OsStr, OsString};
use std::hash::{DefaultHasher, Hash, Hasher};
use std::os::unix::ffi::OsStrExt;

use bstr::ByteSlice;

use crate::args::tokens;
use crate::error::{Doing, Error, Result};
use crate::exec::change_environment;
use crate::plan::Plan;
use crate::probe::process::{PATIENT, ask};
use crate::probe::{Machine, content};

pub fn write(machine: &Machine, plan: &Plan, output: &OsStr) -> Result<()> {
    let as_listing = |word: &OsString| if word == "-E" { "-M".into() } else { word.clone() };
    let mut command = machine.context.command(&plan.program);
    change_environment(&mut command, &plan.env);
    let answer = ask(command.args(plan.arguments.iter().map(as_listing)), PATIENT)?;
    if !answer.status.success() {
        return Err(Error::new(answer.complaint()));
    }
    let rule = std::fs::read(output).doing("read nvcc's list of headers")?;
    let mut hasher = DefaultHasher::new();
    plan.arguments.iter().filter(|word| *word != output).for_each(|word| word.hash(&mut hasher));
    super::fingerprint::of_tools(machine, plan)?.hash(&mut hasher);
    let mut summary = Vec::new();
    for file in prerequisites(&rule)? {
        content::feed(&mut hasher, file.as_ref()).doing(format_args!("read {}", file.display()))?;
        summary.extend([b"# 1 \"", file.as_bytes(), b"\" 1\n"].concat());
    }
    summary.extend(
        format!("#error gpushim wrote this for ccache to hash, not to compile: {:016x}\n", hasher.finish()).bytes(),
    );
    std::fs::write(output, summary).doing("write the summary for ccache")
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
