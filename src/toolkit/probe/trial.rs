//! The trial compile that decides whether nvcc and a host compiler get along.

use camino::Utf8Path;
use serde::{Deserialize, Serialize};

use crate::base::error::{Error, Result};
use crate::base::text;
use crate::model::args::Arg;
use crate::settings::variables;
use crate::sys::process::{Answer, COMPILER_TIMEOUT, ask};
use crate::toolkit::Machine;

/// The parts of the C and C++ libraries on which nvcc and a host compiler are known to disagree.
/// Both passes have the same front end, so the device pass is spared them. Of `<functional>`, which is
/// slow to read, only the part that breaks is taken.
const SOURCE: &str = "__global__ void kernel() {}
#ifndef __CUDA_ARCH__
#include <cmath>
#include <memory>
#include <mutex>
#include <string>
#if __has_include(<bits/std_function.h>)
#include <bits/std_function.h>
#endif
int main() { std::string().reserve(99); }
#endif
";

#[derive(Debug, Clone, PartialEq, Serialize, Deserialize)]
pub enum Fault {
    /// The toolkit's check of the compiler's version.
    Version,
    /// The C library declares these functions differently from the toolkit.
    Declarations(Vec<String>),
    Other,
}

#[derive(Debug, Clone, PartialEq, Serialize, Deserialize)]
pub struct Failure {
    pub fault: Fault,
    pub message: String,
}

pub struct Trial<'a> {
    pub nvcc: &'a Utf8Path,
    /// Stands for the toolkit and the host compiler.
    pub identity: (&'a str, &'a str),
    pub arguments: Vec<Arg>,
    pub links: bool,
}

pub fn compile(machine: &Machine, trial: &Trial) -> Result<Option<Failure>> {
    let words: Vec<_> = trial.arguments.iter().flat_map(|arg| &arg.words).collect();
    let variables = variables::seen_by_probes(&machine.context);
    machine.cache.remember("trial", (trial.identity, &words, trial.links, variables), |probe| {
        let mut command = machine.probe_command(trial.nvcc);
        command.args(&words).args((!trial.links).then_some("-c")).arg(probe.write("trial.cu", SOURCE)?);
        command.arg("-o").arg(probe.scratch.join("trial.out")).env("TMPDIR", &probe.scratch);
        let answer = ask(&mut command, COMPILER_TIMEOUT)?;
        if answer.status.success() { Ok(None) } else { diagnose(&answer).map(Some) }
    })
}

/// An error here is the machine's or the toolkit's, so no other compiler is tried and nothing is remembered.
fn diagnose(answer: &Answer) -> Result<Failure> {
    let said = &answer.stderr;
    let mentions = |phrases: &[&str]| phrases.iter().any(|phrase| said.contains(phrase));
    let stopped = || Error::new(format!("the trial compile failed: {}", answer.complaint()));
    let passing = [
        "No space left",
        "quota exceeded",
        "Killed",
        "signal 9",
        "Cannot allocate",
        "out of memory",
        "temporarily unavailable",
    ];
    if answer.status.code().is_none() || mentions(&passing) {
        return Err(stopped().fix("free some disk space or memory and try again"));
    }
    if mentions(&[
        "Unsupported .version",
        "cicc: not found",
        "ptxas: not found",
        "cudafe++: not found",
        "cuda_runtime.h: No such",
    ]) {
        return Err(stopped().fix("the toolkit's parts are missing or of different versions: gpushim doctor"));
    }
    let clashing = said.split("exception specification is incompatible with that of previous function \"").skip(1);
    let clashing = text::unique(clashing.filter_map(|rest| Some(rest.split_once('"')?.0.to_owned())));
    let fault = match clashing.is_empty() {
        _ if mentions(&["can be used to override this version check"]) => Fault::Version,
        false => Fault::Declarations(clashing),
        true => Fault::Other,
    };
    Ok(Failure { fault, message: shortened(&answer.complaint()) })
}

/// Drops the directory before a diagnostic and the boilerplate after it.
fn shortened(line: &str) -> String {
    let place = line.split([':', '(']).next().unwrap_or_default();
    let line = &line[place.rfind('/').map_or(0, |slash| slash + 1)..];
    line.split(" The nvcc flag").next().unwrap_or(line).into()
}
