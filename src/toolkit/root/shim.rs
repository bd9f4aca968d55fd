//! Keeps the shims of a root in step with the gpushim that they were copied from.
//!
//! A root's shims are copies because some tools resolve links before they run a compiler. CuPy does, through
//! cuda-pathfinder, and would run a link under the name `gpushim`, far from its root.

use std::ffi::OsString;
use std::fs::Permissions;
use std::os::unix::fs::{MetadataExt, PermissionsExt};
use std::os::unix::process::CommandExt;
use std::process::Command;

use camino::{Utf8Path, Utf8PathBuf};

use super::Contents;
use crate::base::error::{ErrorContext, Result};
use crate::base::{digest, files};
use crate::model::compiler::Compiler;
use crate::settings::context::{self, ORIGINAL_LINK};
use crate::sys::process;
use crate::toolkit::discover::programs::is_gpushim;
use crate::toolkit::probe::cache::stamp;

/// How many zero bytes to put after the executable in a root's shims.
///
/// A ccache outside the shim knows a compiler by its name, size and modification time, or by its contents. Without
/// this, the shims of all roots would be one compiler to it, and it would return another toolkit's objects.
pub fn padding(contents: &Contents) -> u16 {
    let nvcc = contents.toolkit.as_ref().map(|toolkit| toolkit.compiler.as_path());
    let clang = contents.rocm.as_ref().map(|rocm| rocm.clang.as_path());
    let compilers = [nvcc, clang].map(|compiler| compiler.map(|path| (path, stamp(path))));
    let digest = digest::of(&(compilers, &contents.whole_build));
    u16::from_str_radix(&digest[..4], 16).expect("a digest is hexadecimal")
}

/// Copies a file with its modification time, by which `padding_of_copy` knows it without reading it.
pub fn copy_with_time(source: &Utf8Path, copy: &Utf8Path, padding: u16) -> Result<()> {
    let modified = fs_err::metadata(source)?.modified()?;
    let size = fs_err::copy(source, copy)?;
    if padding > 0 {
        // Nix's executables, for one, are read-only.
        fs_err::set_permissions(copy, Permissions::from_mode(0o755))?;
        fs_err::File::options().write(true).open(copy)?.set_len(size + u64::from(padding))?;
    }
    std::fs::File::open(copy).and_then(|file| file.set_modified(modified)).context(format_args!("write {copy}"))
}

/// The padding of `copy`, if it is a copy of `source` as that is now.
pub fn padding_of_copy(copy: &Utf8Path, source: &Utf8Path) -> Option<u16> {
    let (copy, source) = (copy.metadata().ok()?, source.metadata().ok()?);
    // Some file systems keep only whole seconds.
    let has_same_fraction = copy.mtime_nsec() == source.mtime_nsec() || copy.mtime_nsec() == 0;
    if copy.mtime() != source.mtime() || !has_same_fraction {
        return None;
    }
    copy.size().checked_sub(source.size())?.try_into().ok()
}

/// If this process is a root's shim and gpushim has been upgraded or rebuilt, becomes the new gpushim.
/// If that gpushim is gone, the copy carries on, and the result is a notice for the user.
pub fn hand_over_if_outdated(compiler: Compiler, arguments: &[OsString]) -> Result<Option<String>> {
    let Some(running) = std::env::current_exe().ok().and_then(|path| Utf8PathBuf::try_from(path).ok()) else {
        return Ok(None);
    };
    let Some(link) = context::original_link_beside(&running) else { return Ok(None) };
    if padding_of_copy(&running, &link).is_some() {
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
