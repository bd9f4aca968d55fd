//! One run of a command under one choice.

use std::process::{Command, ExitStatus};

use camino::Utf8PathBuf;

use super::choice::Prepared;
use super::console::Console;
use super::record::Store;
use crate::base::error::{ErrorContext, Result};
use crate::run::downloads::Permit;
use crate::run::journal::{self, Failure, Journal, Output};
use crate::run::notices::RUN_VARIABLE;
use crate::sys::process::{self, Ended, Reading};

pub struct Attempt {
    pub status: ExitStatus,
    pub was_interrupted: bool,
    pub console: Console,
    /// The command that stopped the build, if a shim saw it.
    pub failure: Option<Failure>,
    pub outputs: Vec<Output>,
    pub has_mended_a_host_command: bool,
}

/// make's children outlive a gpushim that is killed, and would write into the next build.
pub fn stop_orphans(store: &Store) {
    if let Ok(run_dir) = store.running().read_link_utf8() {
        process::kill_all_with(RUN_VARIABLE, run_dir.as_str());
        let _ = std::fs::remove_file(store.running());
    }
}

/// With `store`, the next build can tell what this one did even if it is killed.
pub fn run(prepared: &Prepared, mut command: Command, mut console: Console, store: Option<&Store>) -> Result<Attempt> {
    let guard = tempfile::TempDir::with_prefix("gpushim-run-").context("make a temporary directory")?;
    let dir = Utf8PathBuf::try_from(guard.path().to_owned()).context("use the temporary directory")?;
    let outputs = store.map_or_else(|| dir.join("outputs"), Store::outputs);
    store.map(|store| fs_err::os::unix::fs::symlink(&dir, store.running())).transpose()?;
    let journal = Journal::start(&dir, &outputs)?;
    let permit = if prepared.may_download { Some(Permit::grant(guard.path())?) } else { None };
    command.env(RUN_VARIABLE, &dir);

    let program = command.get_program().display().to_string();
    let reading = Reading::both(process::streams_are_one());
    let ended = process::stand_by(command, reading, |stream, bytes| console.take(stream, bytes));
    // A shell that is told to stop leaves its children running.
    if ended.as_ref().is_ok_and(|ended| ended.was_interrupted) {
        process::kill_all_with(RUN_VARIABLE, dir.as_str());
    }
    store.map(|store| fs_err::remove_file(store.running())).transpose()?;
    let Ended { status, was_interrupted } = ended.context(format_args!("run {program}"))?;
    drop(permit);

    // A build tries commands whose failure it puts up with. It hides their errors, and goes on to other compiles.
    let failures = journal.failures();
    let shown = failures.iter().find(|(failure, _)| console.output.shows(&failure.verdict.message));
    let last = failures.last().filter(|(_, went_on)| !went_on && console.output.errors().list.is_empty());
    Ok(Attempt {
        status,
        was_interrupted,
        failure: shown.or(last).map(|(failure, _)| failure.clone()),
        console,
        outputs: journal::read_outputs(&outputs),
        has_mended_a_host_command: journal.has_mended_a_host_command(),
    })
}
