//! Keeps the shims of a root in step with the gpushim that they were copied from.
//!
//! A root's shims are copies because some tools resolve links before they run a compiler. CuPy does, through
//! cuda-pathfinder, and would run a link under the name `gpushim`, far from its root.

use std::ffi::OsString;
use std::os::unix::fs::MetadataExt;
use std::os::unix::process::CommandExt;
use std::process::Command;

use camino::{Utf8Path, Utf8PathBuf};

use crate::base::error::{ErrorContext, Result};
use crate::base::files;
use crate::model::compiler::Compiler;
use crate::settings::context::{self, ORIGINAL_LINK};
use crate::sys::process;
use crate::toolkit::discover::programs::is_gpushim;

/// Copies a file with its modification time, by which `is_copy_of` knows it without reading it.
pub fn copy_with_time(source: &Utf8Path, copy: &Utf8Path) -> Result<()> {
    let modified = fs_err::metadata(source)?.modified()?;
    fs_err::copy(source, copy)?;
    std::fs::File::open(copy).and_then(|file| file.set_modified(modified)).context(format_args!("write {copy}"))
}

pub fn is_copy_of(copy: &Utf8Path, source: &Utf8Path) -> bool {
    let (Ok(copy), Ok(source)) = (copy.metadata(), source.metadata()) else { return false };
    // Some file systems keep only whole seconds.
    let has_same_fraction = copy.mtime_nsec() == source.mtime_nsec() || copy.mtime_nsec() == 0;
    copy.size() == source.size() && copy.mtime() == source.mtime() && has_same_fraction
}

/// If this process is a root's shim and gpushim has been upgraded or rebuilt, becomes the new gpushim.
/// If that gpushim is gone, the copy carries on, and the result is a notice for the user.
pub fn hand_over_if_outdated(compiler: Compiler, arguments: &[OsString]) -> Result<Option<String>> {
    let Some(running) = std::env::current_exe().ok().and_then(|path| Utf8PathBuf::try_from(path).ok()) else {
        return Ok(None);
    };
    let Some(link) = context::original_link_beside(&running) else { return Ok(None) };
    if is_copy_of(&running, &link) {
        return Ok(None);
    }
    if !is_gpushim(&link) {
        let original = link.read_link_utf8().unwrap_or(link);
        return Ok(Some(format!(
            "{running} is a copy of {original}, which is gone, so it will not follow upgrades; \
             repeat the `gpushim install`, `env` or `run` that made it"
        )));
    }
    // A process that was itself handed the compile keeps it, so two copies cannot pass it back and forth.
    let Some(called) = context::exec_path().filter(|called| files::name(called) != ORIGINAL_LINK) else {
        return Ok(None);
    };

    // argv[0] tells the new gpushim which compiler it is, and which links and settings the caller came through.
    let is_called_by_name = files::name(called) == compiler.name();
    let argv0 = if is_called_by_name { called.to_owned() } else { running.with_file_name(compiler.name()) };
    let error = process::exec(Command::new(&link).arg0(argv0).args(arguments));
    Err(error).context(format_args!("run {link}"))
}
