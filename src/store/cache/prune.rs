//! Removes the entries that have not been used for some time.

use std::fs::{File, FileTimes};
use std::time::SystemTime;

use camino::{Utf8Path, Utf8PathBuf};

use super::trees::is_as_recorded;
use super::{Cache, Entry, results};
use crate::base::error::Result;
use crate::base::{digest, files};

/// The kinds of directory that only a running compile names. The others can be named by a program, a root, a build
/// directory, an editor or a shell's environment, and those cannot be found from here, so they always stay.
const PASSING_TREES: [&str; 4] = ["ccache-key", "headers", "mends", "options"];

impl Cache {
    /// The files and directories that were last used before `cutoff`, and that the next compile can make again.
    pub fn unused_since(&self, cutoff: SystemTime) -> Vec<Utf8PathBuf> {
        let mut unused = Vec::new();
        for dir in self.dirs.iter().filter(|dir| files::is_private(dir)) {
            unused.extend(results::unused_since(dir, cutoff));
            for file in files::children(dir) {
                let Some(name) = entry_name(&file) else { continue };
                let Some(times) = times_before(&file, cutoff) else { continue };
                let tree = dir.join(name);
                let has_tree = tree.symlink_metadata().is_ok();
                // A file of the user's may have a like name, and they may have edited a directory.
                let is_ours = Entry::<serde_json::Value>::read(&file).is_some();
                let can_go = is_ours && (!has_tree || (is_passing(name) && is_as_recorded(&tree, &file)));
                // Reading the entry was no use of it.
                let _ = File::open(&file).and_then(|file| file.set_times(times));
                if !can_go {
                    continue;
                }
                if has_tree {
                    unused.push(tree);
                }
                let lock = dir.join(format!("{name}.lock"));
                unused.push(file);
                if lock.metadata().is_ok_and(|lock| lock.len() == 0) && !unused.contains(&lock) {
                    unused.push(lock);
                }
            }
        }
        unused
    }
}

/// Removes one of the paths that `Cache::unused_since` returned.
pub fn remove(path: &Utf8Path) -> Result<()> {
    let removed = if path.is_dir() { fs_err::remove_dir_all(path) } else { fs_err::remove_file(path) };
    match removed {
        Err(error) if error.kind() != std::io::ErrorKind::NotFound => Err(error.into()),
        _ => Ok(()),
    }
}

/// The `KIND-DIGEST` of `KIND-DIGEST.json`, or of `KIND-DIGEST-XX.json`, which holds for one environment.
fn entry_name(file: &Utf8Path) -> Option<&str> {
    let stem = files::name(file).strip_suffix(".json")?;
    let ends_in_digest = |name: &&str| name.rfind('-').is_some_and(|at| is_digest_part(&name[at..]));
    [Some(stem), stem.rsplit_once('-').map(|(name, _)| name)].into_iter().flatten().find(ends_in_digest)
}

/// Takes a dash and a digest.
fn is_digest_part(text: &str) -> bool {
    text.strip_prefix('-').is_some_and(digest::is_one)
}

fn is_passing(name: &str) -> bool {
    PASSING_TREES.iter().any(|kind| name.strip_prefix(kind).is_some_and(is_digest_part))
}

/// The time of a file's last read, if that and its last write were before `cutoff`. Linux records a read at least once
/// a day, unless the disk is mounted with `noatime`.
fn times_before(file: &Utf8Path, cutoff: SystemTime) -> Option<FileTimes> {
    let file = file.symlink_metadata().ok().filter(|file| file.is_file())?;
    let (accessed, modified) = (file.accessed().ok()?, file.modified().ok()?);
    if accessed.max(modified) < cutoff { Some(FileTimes::new().set_accessed(accessed)) } else { None }
}
