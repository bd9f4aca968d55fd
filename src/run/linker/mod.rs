//! One link by GCC or clang. Its output gets a run path if it loads a GPU library that the loader would not find.
//!
//! Only the output can show that: `--as-needed`, `-Bstatic` and linker scripts all have their say. So the link is run
//! with the run path that its command suggests, and in the rare case that this was wrong, it is run again.

mod advice;
mod command;
mod dynamic;
mod real;
mod releases;
mod run_path;
mod shipping;

use std::ffi::OsString;
use std::io::Write;
use std::process::ExitCode;

use camino::Utf8PathBuf;

use self::command::Link;
use self::real::Linker;
use crate::base::error::{ErrorContext, Result};
use crate::catalog::repairs::{ONE_TOOLKIT, RUNTIME_PATH};
use crate::settings::context::Context;
use crate::sys::process;
use crate::toolkit::Machine;
use crate::toolkit::root::linker_shims::{ADDED_VARIABLE, OFFERED_VARIABLE};

/// `name` is the shim's, such as `collect2`.
pub fn run(name: &str, arguments: &[OsString]) -> Result<ExitCode> {
    // A bad setting must not stop a link that has nothing to do with gpushim.
    let (machine, _faults) = Machine::despite_bad_settings(Context::current()?);
    let context = &machine.context;
    let linker = Linker::behind(context, name)?;
    linker.announce(name, arguments);

    let added = dirs_in(context, ADDED_VARIABLE);
    let offered = if added.is_empty() { dirs_in(context, OFFERED_VARIABLE) } else { added.clone() };
    let link = Link::read(context, arguments, &added);
    if let Some(link) = link.as_ref().filter(|_| machine.settings.allows(ONE_TOOLKIT)) {
        releases::check(link)?;
    }
    let Some(link) = link.filter(|_| !offered.is_empty() && machine.settings.allows(RUNTIME_PATH)) else {
        return Err(process::exec(&mut linker.command(arguments))).context(format_args!("run {name}"));
    };

    let expected = run_path::expected(&machine, &link, &offered);
    let status = advice::run_link(&machine, &linker, &link, &link.arguments_with(&expected, &added));
    let status = status.context(format_args!("run {name}"))?;
    if !status.success() {
        return Ok(process::end_like(status));
    }
    let needed = run_path::needed(&machine, &link, &offered);
    if needed == expected {
        return Ok(ExitCode::SUCCESS);
    }

    // The first run has shown the link's warnings.
    let again = process::output(&mut linker.command(&link.arguments_with(&needed, &[added, expected].concat())))?;
    if !again.status.success() {
        let _ = std::io::stderr().write_all(&again.stderr);
    }
    Ok(process::end_like(again.status))
}

fn dirs_in(context: &Context, variable: &str) -> Vec<Utf8PathBuf> {
    let list = context.actual(variable).and_then(|list| list.to_str()).unwrap_or_default();
    list.split(':').filter(|dir| !dir.is_empty()).map(Utf8PathBuf::from).collect()
}
