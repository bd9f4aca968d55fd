//! Small file-system helpers.

use std::ffi::CString;
use std::io::{self, Read, Write};
use std::os::unix::fs::PermissionsExt;
use std::path::Path;

use camino::{Utf8Path, Utf8PathBuf};

use crate::base::version::Version;

pub fn absolute(path: &Utf8Path) -> Option<Utf8PathBuf> {
    camino::absolute_utf8(path).ok()
}

pub fn is_executable(path: &Utf8Path) -> bool {
    path.metadata().is_ok_and(|file| file.is_file() && file.permissions().mode() & 0o111 != 0)
}

/// A path's last component, or nothing.
pub fn name(path: &Utf8Path) -> &str {
    path.file_name().unwrap_or_default()
}

pub fn parent(path: &Utf8Path) -> &Utf8Path {
    path.parent().unwrap_or(path)
}

/// A directory's entries by name; none if it cannot be read.
pub fn children(dir: &Utf8Path) -> Vec<Utf8PathBuf> {
    let entries = dir.read_dir_utf8().into_iter().flatten().flatten();
    let mut paths: Vec<_> = entries.map(|entry| entry.into_path()).collect();
    paths.sort_unstable_by(|a, b| a.as_str().cmp(b.as_str()));
    paths
}

/// The entries named PREFIX plus a version, newest first.
pub fn versioned_children(dir: &Utf8Path, prefix: &str) -> Vec<Utf8PathBuf> {
    let version = |path: &Utf8Path| name(path).strip_prefix(prefix)?.parse::<Version>().ok();
    let mut found: Vec<_> = children(dir).into_iter().filter_map(|path| Some((version(&path)?, path))).collect();
    found.sort_by(|a, b| b.cmp(a));
    found.into_iter().map(|(_, path)| path).collect()
}

/// At most the first `limit` bytes of a file or pipe.
pub fn read_start(path: impl AsRef<Path>, limit: usize) -> io::Result<Vec<u8>> {
    let mut bytes = Vec::with_capacity(limit.min(4096));
    std::fs::File::open(path)?.take(limit as u64).read_to_end(&mut bytes)?;
    Ok(bytes)
}

/// Replaces a file in one step. Callers hold a lock, so the fixed temporary name is safe,
/// and what a killed writer left is overwritten by the next.
pub fn replace(path: &Utf8Path, content: &[u8]) -> io::Result<()> {
    let temporary = format!("{path}.new");
    let written = std::fs::File::create(&temporary).and_then(|mut file| file.write_all(content));
    written.and_then(|()| std::fs::rename(&temporary, path)).inspect_err(|_| {
        let _ = std::fs::remove_file(&temporary);
    })
}

/// Waits for an exclusive lock, which ends with the returned file or with the process.
pub fn lock(path: &Utf8Path) -> io::Result<std::fs::File> {
    let file = std::fs::File::options().create(true).append(true).open(path)?;
    file.lock()?;
    Ok(file)
}

/// A file, then what each link on the way to it points at. Directories are resolved throughout.
pub fn link_chain(file: &Utf8Path) -> impl Iterator<Item = Utf8PathBuf> + use<> {
    let in_real_dir = |path: &Utf8Path| Some(parent(path).canonicalize_utf8().ok()?.join(path.file_name()?));
    let follow = move |link: &Utf8PathBuf| in_real_dir(&parent(link).join(link.read_link_utf8().ok()?));
    std::iter::successors(in_real_dir(file), follow).take(40)
}

/// Puts the directory `new` at `path`. What was there, if anything, ends up at `new`.
pub fn swap_in(new: &Utf8Path, path: &Utf8Path) -> io::Result<()> {
    if !path.exists() {
        return std::fs::rename(new, path);
    }
    let (from, to) = (CString::new(new.as_str())?, CString::new(path.as_str())?);
    // SAFETY: both paths are C strings.
    if unsafe {
        libc::syscall(
            libc::SYS_renameat2,
            libc::AT_FDCWD,
            from.as_ptr(),
            libc::AT_FDCWD,
            to.as_ptr(),
            libc::RENAME_EXCHANGE,
        )
    } == 0
    {
        return Ok(());
    }
    // NFS cannot exchange, so there `path` is missing for a moment.
    let aside = format!("{new}.old");
    let _ = std::fs::remove_dir_all(&aside);
    std::fs::rename(path, &aside)?;
    std::fs::rename(new, path)?;
    std::fs::rename(aside, new)
}
