//! Small file-system helpers.

use std::fs::{self, File, Permissions};
use std::io::{self, Read, Write};
use std::os::unix::fs::{MetadataExt, PermissionsExt};
use std::path::Path;
use std::time::SystemTime;

use camino::{Utf8Path, Utf8PathBuf};
use rustix::fs::{CWD, RenameFlags, renameat_with};
use serde::{Deserialize, Serialize};

use crate::base::version::Version;

/// Linux gives up on a chain of symbolic links at this length, and so a loop of links ends here too.
const LONGEST_LINK_CHAIN: usize = 40;

/// The size and the time of a regular file, which tell whether it has been written since.
#[derive(Debug, Clone, Copy, PartialEq, Serialize, Deserialize)]
pub struct Stamp {
    pub size: u64,
    pub modified: SystemTime,
}

impl Stamp {
    /// `None` for a link, too.
    pub fn of(path: impl AsRef<Path>) -> Option<Self> {
        let file = path.as_ref().symlink_metadata().ok().filter(|entry| entry.is_file())?;
        Some(Self { size: file.len(), modified: file.modified().ok()?.max(SystemTime::UNIX_EPOCH) })
    }
}

/// The path from the root directory, with no link resolved. `None` for an empty path.
pub fn absolute(path: &Utf8Path) -> Option<Utf8PathBuf> {
    camino::absolute_utf8(path).ok()
}

pub fn is_executable(path: impl AsRef<Path>) -> bool {
    path.as_ref().metadata().is_ok_and(|file| file.is_file() && file.permissions().mode() & 0o111 != 0)
}

/// Whether only this user can write the directory, or the link to it. The cache and the roots name programs to run, so
/// whoever can write there can run code as this user.
pub fn is_private(dir: &Utf8Path) -> bool {
    let user = rustix::process::geteuid().as_raw();
    let Ok(entry) = dir.symlink_metadata() else { return false };
    let Ok(target) = (if entry.is_symlink() { dir.metadata() } else { Ok(entry.clone()) }) else { return false };
    let others_can_write = target.mode() & 0o022 != 0;
    target.is_dir() && entry.uid() == user && target.uid() == user && !others_can_write
}

/// A path's last component, or the empty string if it has none.
pub fn name(path: &Utf8Path) -> &str {
    path.file_name().unwrap_or_default()
}

/// A path's directory. The root directory is its own parent.
pub fn parent(path: &Utf8Path) -> &Utf8Path {
    path.parent().unwrap_or(path)
}

/// A directory's entries, sorted by name.
///
/// This is for searching: an unreadable directory has no entries, and a name that is not UTF-8 is left out.
/// An empty result is therefore no proof that a directory is empty.
pub fn children(dir: &Utf8Path) -> Vec<Utf8PathBuf> {
    let Ok(entries) = dir.read_dir_utf8() else {
        return Vec::new();
    };
    let mut paths: Vec<_> = entries.flatten().map(|entry| entry.into_path()).collect();
    paths.sort_unstable_by(|a, b| a.as_str().cmp(b.as_str()));
    paths
}

/// The entries whose name is `prefix` followed by a version, such as `cuda-12.9`, newest first.
pub fn versioned_children(dir: &Utf8Path, prefix: &str) -> Vec<Utf8PathBuf> {
    let mut found = Vec::new();
    for path in children(dir) {
        if let Some(suffix) = name(&path).strip_prefix(prefix)
            && let Ok(version) = suffix.parse::<Version>()
        {
            found.push((version, path));
        }
    }
    found.sort();
    found.into_iter().rev().map(|(_, path)| path).collect()
}

/// A regular file as text, or nothing. Anything else, such as a pipe, might never end.
pub fn text(path: impl AsRef<Path>) -> String {
    let bytes = if path.as_ref().is_file() { std::fs::read(path).unwrap_or_default() } else { Vec::new() };
    String::from_utf8_lossy(&bytes).into_owned()
}

/// At most the first `limit` bytes of a file or pipe.
pub fn read_start(path: impl AsRef<Path>, limit: usize) -> io::Result<Vec<u8>> {
    let mut bytes = Vec::with_capacity(limit.min(4096));
    File::open(path)?.take(limit as u64).read_to_end(&mut bytes)?;
    Ok(bytes)
}

/// Replaces a file in one step, so that a reader sees the old content or the new, and never a part.
///
/// The caller vouches that `path` is gpushim's. No other path is touched: the temporary file gets an unused name.
pub fn replace(path: &Utf8Path, content: &[u8]) -> io::Result<()> {
    // tempfile would make the file private. With these bits the umask decides, as for any new file.
    let permissions = Permissions::from_mode(0o666);
    let mut temporary = tempfile::Builder::new().prefix(".new-").permissions(permissions).tempfile_in(parent(path))?;
    temporary.write_all(content)?;
    temporary.persist(path)?;
    Ok(())
}

/// Waits for an exclusive lock, which ends with the returned file or with the process.
pub fn lock(path: &Utf8Path) -> io::Result<File> {
    let file = File::options().create(true).append(true).open(path)?;
    file.lock()?;
    Ok(file)
}

/// A file, then what each link on the way to its content points at. Directories are resolved throughout.
pub fn link_chain(file: &Utf8Path) -> impl Iterator<Item = Utf8PathBuf> + use<> {
    std::iter::successors(with_real_parent(file), |link| link_target(link)).take(LONGEST_LINK_CHAIN)
}

/// Resolves the links among a path's directories, and leaves its last component alone.
fn with_real_parent(path: &Utf8Path) -> Option<Utf8PathBuf> {
    let dir = parent(path).canonicalize_utf8().ok()?;
    Some(dir.join(path.file_name()?))
}

fn link_target(link: &Utf8Path) -> Option<Utf8PathBuf> {
    let target = link.read_link_utf8().ok()?;
    with_real_parent(&parent(link).join(target))
}

/// Puts the directory `new` at `path`. What was there, if anything, ends up at `new`. Nothing is deleted.
pub fn swap_in(new: &Utf8Path, path: &Utf8Path) -> io::Result<()> {
    if !path.exists() {
        return fs::rename(new, path);
    }
    match renameat_with(CWD, new.as_std_path(), CWD, path.as_std_path(), RenameFlags::EXCHANGE) {
        Ok(()) => Ok(()),
        Err(_) => exchange_by_renaming(new, path),
    }
}

/// For file systems such as NFS, which cannot exchange two names in one step. `path` is missing for a moment.
fn exchange_by_renaming(new: &Utf8Path, path: &Utf8Path) -> io::Result<()> {
    // The old directory waits inside a fresh one, so it cannot land on somebody else's path.
    // `keep` stops tempfile from deleting it there if a later step fails.
    let holder = tempfile::Builder::new().prefix(".old-").tempdir_in(parent(new))?.keep();
    let exchanged = exchange_through(&holder.join("old"), new, path);
    let _ = fs::remove_dir(holder);
    exchanged
}

fn exchange_through(aside: &Path, new: &Utf8Path, path: &Utf8Path) -> io::Result<()> {
    fs::rename(path, aside)?;
    if let Err(error) = fs::rename(new, path) {
        fs_err::rename(aside, path)?;
        return Err(error);
    }
    fs_err::rename(aside, new)
}

#[cfg(test)]
mod tests {
    use super::*;

    /// A directory that holds these files. Each file's content is its own name.
    fn dir_with(names: &[&str]) -> (tempfile::TempDir, Utf8PathBuf) {
        let guard = tempfile::tempdir().unwrap();
        let dir = Utf8PathBuf::try_from(guard.path().to_owned()).unwrap();
        for name in names {
            fs::create_dir_all(parent(&dir.join(name))).unwrap();
            fs::write(dir.join(name), name).unwrap();
        }
        (guard, dir)
    }

    fn read(path: Utf8PathBuf) -> String {
        fs_err::read_to_string(path).unwrap()
    }

    #[test]
    fn replace_leaves_the_neighbours_alone_and_the_mode_to_the_umask() {
        let (_guard, dir) = dir_with(&["record", "record.new"]);
        replace(&dir.join("record"), b"replaced").unwrap();
        assert_eq!(read(dir.join("record")), "replaced");
        assert_eq!(read(dir.join("record.new")), "record.new");
        assert_eq!(children(&dir).len(), 2);
        let mode = |name| dir.join(name).metadata().unwrap().permissions().mode();
        assert_eq!(mode("record"), mode("record.new"));
    }

    #[test]
    fn both_ways_to_exchange_leave_the_neighbours_alone() {
        for exchange in [swap_in, exchange_by_renaming] {
            let (_guard, dir) = dir_with(&["staged/file", "root/file", "staged.old/file"]);
            exchange(&dir.join("staged"), &dir.join("root")).unwrap();
            assert_eq!(read(dir.join("root/file")), "staged/file");
            assert_eq!(read(dir.join("staged/file")), "root/file");
            assert_eq!(read(dir.join("staged.old/file")), "staged.old/file");
            assert_eq!(children(&dir).len(), 3);
        }
    }

    #[test]
    fn a_failed_exchange_puts_the_old_directory_back() {
        let (_guard, dir) = dir_with(&["root/file"]);
        swap_in(&dir.join("missing"), &dir.join("root")).unwrap_err();
        assert_eq!(read(dir.join("root/file")), "root/file");
        assert_eq!(children(&dir).len(), 1);
    }
}
