//! Explains a failed link that no other shim sees, as under a plain `gpushim run`.
//!
//! It is not mended here, since a linker's command no longer shows what the compiler was asked for.

use std::ffi::OsString;
use std::io;
use std::process::ExitStatus;

use bstr::ByteSlice;

use super::command::Link;
use super::real::Linker;
use crate::base::files;
use crate::catalog::repairs::{ADVICE, RETRY};
use crate::catalog::{file_kinds, repairs};
use crate::diagnose::output::Errors;
use crate::diagnose::{self, DIAGNOSES, Prescription, Situation, link};
use crate::model::args::{Arg, Invocation, probes};
use crate::model::choices::{BUILD, Choices};
use crate::model::compiler::Compiler;
use crate::model::plan::Plan;
use crate::run::compile::nesting;
use crate::run::{exec, language, notices};
use crate::sys::process::{self, Stream};
use crate::toolkit::Machine;
use crate::toolkit::cuda::choice;
use crate::toolkit::cuda::toolkit::Toolkit;

/// How much of the linker's messages is read.
const MESSAGE_LIMIT: usize = 1 << 20;

/// Runs the link, and gives advice after its own messages if it fails.
pub fn run_link(machine: &Machine, linker: &Linker, link: &Link, arguments: &[OsString]) -> io::Result<ExitStatus> {
    if !is_wanted(machine, link) {
        return process::supervise(&mut linker.command(arguments));
    }
    let mut messages = Vec::new();
    let ended = process::watch(linker.launch(arguments), process::streams_are_one(), |stream, bytes| {
        exec::show(stream, bytes);
        if stream == Stream::Stderr && messages.len() < MESSAGE_LIMIT {
            messages.extend_from_slice(bytes);
        }
    })?;
    if ended.status.success() || ended.was_interrupted || ended.status.code().is_none() {
        return Ok(ended.status);
    }
    if language::is_foreign(&machine.context) && !machine.settings.strict {
        let mut in_english = linker.command(arguments);
        in_english.envs([language::IN_ENGLISH]);
        let Ok(again) = process::output(&mut in_english) else { return Ok(ended.status) };
        if again.status.success() {
            return Ok(again.status);
        }
        messages = again.stderr;
    }
    if let Some(advice) = explain(machine, link, &messages) {
        notices::advise(machine, &Plan::verbatim(Compiler::Host, "ld".into(), &[]), &advice);
    }
    Ok(ended.status)
}

fn is_wanted(machine: &Machine, link: &Link) -> bool {
    let (context, output) = (&machine.context, link.output_file());
    let mut command = Invocation { args: link.objects().map(Arg::input).collect(), ..Invocation::default() };
    // Autoconf's probe has a temporary object, so only the name of its program tells.
    command.args.extend([Arg::option("-o", &output), Arg::input(output.with_extension("o"))]);
    [RETRY, ADVICE].iter().all(|name| machine.settings.allows(name))
        && matches!(nesting::is_under_gpushim(context), Ok(false))
        && !file_kinds::is_stream(output.as_os_str().as_encoded_bytes())
        && !probes::is_probe(&command, &context.working_dir)
}

fn explain(machine: &Machine, link: &Link, messages: &[u8]) -> Option<String> {
    let mut errors = Errors::default();
    for line in messages.lines_with_terminator() {
        errors.read_line(line);
    }
    let toolkit = choice::choose(machine).ok().map(|choice| choice.toolkit);
    let situation = Situation {
        cuda: toolkit.as_ref().and_then(|toolkit| Some(toolkit.capabilities(machine).ok()?.version)),
        lacking: toolkit.as_ref().map(Toolkit::lacking).unwrap_or_default(),
        cross: toolkit.as_ref().and_then(|toolkit| toolkit.cross),
        is_host_command: true,
        lacks_cuda_runtime: !link.names_cuda_runtime(),
        choices: Choices::in_force(&machine.settings),
        ..Situation::default()
    };
    let allowed: Vec<_> = DIAGNOSES.iter().filter(|diagnosis| machine.settings.allows(diagnosis.name)).collect();
    let findings = diagnose::diagnose(&allowed, &errors, &situation);

    // No second attempt shows whether these are right, so each needs a sign that it is CUDA's business.
    let is_cudas = |prescription: &&Prescription| match prescription.name {
        repairs::CUDA_DRIVER => toolkit.as_ref().is_some_and(|toolkit| is_of_the_driver(toolkit, prescription)),
        repairs::CXX_RUNTIME => link.names_cuda_runtime(),
        _ => true,
    };
    let by_hand = findings.prescriptions.iter().filter(is_cudas).find_map(|it| link::by_hand(it.name));
    findings.advice.or_else(|| Some(format!("{}, or rebuild with `{BUILD}`, which mends such a link", by_hand?)))
}

/// A project's own function may be called `cuSomething` too.
fn is_of_the_driver(toolkit: &Toolkit, prescription: &Prescription) -> bool {
    let header = files::text(toolkit.include.join("cuda.h"));
    let symbols = prescription.errors.iter().filter_map(diagnose::missing::symbol);
    // The symbol may have a suffix, such as `_v2_ptsz`, that only a macro gives it.
    symbols.filter_map(|symbol| symbol.split('_').next()).any(|function| header.contains(&format!(" {function}(")))
}
