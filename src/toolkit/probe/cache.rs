//! Answers on disk, each valid while the files that gave it are unchanged.

use std::ffi::CString;
use std::os::unix::fs::{DirBuilderExt, MetadataExt};
use std::time::{Duration, SystemTime};

use camino::{Utf8Path, Utf8PathBuf};
use serde::de::DeserializeOwned;
use serde::{Deserialize, Serialize};

use crate::base::error::{Error, ErrorContext, Result};
use crate::base::{files, text};
use crate::settings::config::Settings;
use crate::settings::context::Context;
use crate::sys::signals;

/// Room for a trial compile's intermediate files.
const SPACE_NEEDED: u64 = 32 << 20;

/// Changes whenever a file is replaced or edited. `None` for a file that is not there.
pub type Stamp = Option<(u64, u64, i64, i64)>;

pub fn stamp(path: &Utf8Path) -> Stamp {
    let file = path.metadata().ok()?;
    Some((
        file.ino(),
        file.size(),
        file.mtime(),
        file.ctime().wrapping_mul(1_000_000_000).wrapping_add(file.ctime_nsec()),
    ))
}

#[derive(Serialize, Deserialize)]
struct Entry<T> {
    depends: Vec<(Utf8PathBuf, Stamp)>,
    expires: Option<SystemTime>,
    value: T,
}

/// What a probe works with, and where it says what its answer rests on.
pub struct Probe {
    /// An empty directory, removed afterwards.
    pub scratch: Utf8PathBuf,
    /// Where a generated tree may stay, if anything can.
    kept: Option<Utf8PathBuf>,
    pub depends: Vec<(Utf8PathBuf, Stamp)>,
    expires: Option<SystemTime>,
}

impl Probe {
    pub fn depend_on(&mut self, path: impl Into<Utf8PathBuf>) {
        let path = path.into();
        self.depends.push((path.clone(), stamp(&path)));
    }

    pub fn expire_after(&mut self, time: Duration) {
        self.expires = Some(SystemTime::now() + time);
    }

    pub fn write(&self, name: &str, content: impl AsRef<[u8]>) -> Result<Utf8PathBuf> {
        let path = self.scratch.join(name);
        std::fs::write(&path, content).context(format_args!("write {path}"))?;
        Ok(path)
    }
}

pub struct Cache {
    /// The user's cache, then a private directory for when that is absent, read-only or full.
    dirs: Vec<Utf8PathBuf>,
    /// Another gpushim may probe differently, so it gets entries of its own.
    build: (&'static str, u64),
}

impl Cache {
    pub fn new(context: &Context, settings: &Settings) -> Self {
        let (preferred, temporary) =
            (settings.cache_dir.clone().or_else(|| context.cache_home()), context.path_var("TMPDIR"));
        let private = [temporary, Some("/tmp".into())].into_iter().flatten().find(|dir| nvcc_can_name(dir));
        let private = private.map(|dir| dir.join(format!("gpushim-{}", user())));
        let size = context.executable.metadata().map_or(0, |file| file.len());
        Self {
            dirs: preferred.into_iter().filter(|dir| nvcc_can_name(dir)).chain(private).collect(),
            build: (env!("CARGO_PKG_VERSION"), size),
        }
    }

    /// The first directory that is ours alone and has room.
    pub fn writable_dir(&self) -> Result<&Utf8Path> {
        let is_usable = |dir: &&Utf8PathBuf| {
            let _ = std::fs::DirBuilder::new().recursive(true).mode(0o700).create(dir);
            is_trusted(dir) && has_room(dir)
        };
        self.dirs.iter().find(is_usable).map(Utf8PathBuf::as_path).ok_or_else(|| {
            Error::new(format!(
                "no cache directory is private, writable and has room: tried {}",
                text::join(&self.dirs, ", ")
            ))
            .fix("set GPUSHIM_CACHE_DIR to a directory that only you can write")
        })
    }

    /// The stored answer, or `ask`'s. Of processes that ask together, one runs it and the others wait.
    pub fn remember<T: Serialize + DeserializeOwned>(
        &self,
        kind: &str,
        key: impl Serialize,
        ask: impl FnOnce(&mut Probe) -> Result<T>,
    ) -> Result<T> {
        let name = format!("{kind}-{}", crate::base::digest::of(&(self.build, key)));
        if let Some(value) = self.dirs.iter().filter(|dir| is_trusted(dir)).find_map(|dir| read(dir, &name)) {
            return Ok(value);
        }
        let dir = self.writable_dir().ok();
        let _lock = dir.and_then(|dir| files::lock(&dir.join(format!("{name}.lock"))).ok());
        if let Some(value) = dir.and_then(|dir| read(dir, &name)) {
            return Ok(value);
        }
        let _deferred = signals::defer();
        let scratch = scratch_dir(dir, &name).context("make a directory for a probe")?;
        let path = Utf8Path::from_path(scratch.path()).ok_or_else(|| Error::new("TMPDIR is not valid UTF-8"))?;
        let mut probe =
            Probe { scratch: path.into(), kept: dir.map(|dir| dir.join(&name)), depends: Vec::new(), expires: None };
        let value = ask(&mut probe)?;
        signals::check()?;
        let entry = Entry { depends: probe.depends, expires: probe.expires, value };
        if let (Some(dir), Ok(json)) = (dir, serde_json::to_vec(&entry)) {
            // An answer that cannot be stored is still an answer.
            let _ = files::replace(&dir.join(format!("{name}.json")), &json);
        }
        Ok(entry.value)
    }

    /// A directory that `build` fills once, and again if anything in it is damaged.
    pub fn tree(
        &self,
        kind: &str,
        key: impl Serialize,
        build: impl FnOnce(&Utf8Path, &mut Probe) -> Result<()>,
    ) -> Result<Utf8PathBuf> {
        self.remember(kind, key, |probe| {
            let kept = probe.kept.clone().map_or_else(|| self.writable_dir().map(|dir| dir.join(kind)), Ok)?;
            let fresh = probe.scratch.join("tree");
            std::fs::create_dir(&fresh).context(format_args!("create {fresh}"))?;
            build(&fresh, probe)?;
            files::swap_in(&fresh, &kept).context(format_args!("create {kept}"))?;
            depend_on_tree(&kept, probe);
            Ok(kept)
        })
    }
}

fn depend_on_tree(path: &Utf8Path, probe: &mut Probe) {
    if !path.is_symlink() {
        probe.depend_on(path);
        files::children(path).iter().for_each(|child| depend_on_tree(child, probe));
    }
}

fn read<T: DeserializeOwned>(dir: &Utf8Path, name: &str) -> Option<T> {
    let entry: Entry<T> = serde_json::from_slice(&std::fs::read(dir.join(format!("{name}.json"))).ok()?).ok()?;
    let is_current = entry.expires.is_none_or(|time| SystemTime::now() < time);
    (is_current && entry.depends.iter().all(|(path, then)| stamp(path) == *then)).then_some(entry.value)
}

fn scratch_dir(cache: Option<&Utf8Path>, name: &str) -> std::io::Result<tempfile::TempDir> {
    let Some(cache) = cache else { return tempfile::tempdir() };
    // The entry's lock is held, so these were left by a probe that was killed.
    let prefix = format!("{name}.tmp");
    for left in files::children(cache).iter().filter(|path| files::name(path).starts_with(&prefix)) {
        let _ = std::fs::remove_dir_all(left);
    }
    tempfile::Builder::new().prefix(&prefix).tempdir_in(cache)
}

/// nvcc cannot pass these characters through its shell in a path.
pub fn nvcc_can_name(path: &Utf8Path) -> bool {
    !path.as_str().contains(['$', '`', '"', ',', '\\', ':', '\n'])
}

fn user() -> u32 {
    // SAFETY: geteuid has no preconditions.
    unsafe { libc::geteuid() }
}

/// Entries name compilers to run, so whoever can write them can run code as this user.
fn is_trusted(dir: &Utf8Path) -> bool {
    let is_ours = |file: &std::fs::Metadata| file.uid() == user();
    let Ok(entry) = dir.symlink_metadata() else { return false };
    let target = if entry.is_symlink() { dir.metadata().ok() } else { Some(entry.clone()) };
    is_ours(&entry) && target.is_some_and(|target| is_ours(&target) && target.is_dir() && target.mode() & 0o022 == 0)
}

fn has_room(dir: &Utf8Path) -> bool {
    let Ok(path) = CString::new(dir.as_str()) else { return false };
    // SAFETY: `path` is a C string and `disk` is plain data for statvfs to fill.
    unsafe {
        let mut disk: libc::statvfs = std::mem::zeroed();
        let is_writable = libc::access(path.as_ptr(), libc::W_OK) == 0 && libc::statvfs(path.as_ptr(), &mut disk) == 0;
        // Some file systems report no size at all.
        is_writable && (disk.f_blocks == 0 || disk.f_bavail.saturating_mul(disk.f_frsize) >= SPACE_NEEDED)
    }
}

#[cfg(test)]
mod tests {
    use std::os::unix::fs::PermissionsExt;

    use super::*;

    struct Fixture(tempfile::TempDir, Cache);

    impl Fixture {
        fn new() -> Self {
            let dir = tempfile::tempdir().unwrap();
            let cache =
                Cache { dirs: vec![Utf8Path::from_path(dir.path()).unwrap().join("cache")], build: ("test", 0) };
            Self(dir, cache)
        }

        fn ask(&self, answer: u32) -> u32 {
            let source = Utf8PathBuf::try_from(self.0.path().join("source")).unwrap();
            let ask = |probe: &mut Probe| {
                probe.depend_on(source);
                Ok(answer)
            };
            self.1.remember("test", "key", ask).unwrap()
        }
    }

    #[test]
    fn an_answer_lasts_until_its_source_changes() {
        let fixture = Fixture::new();
        assert_eq!([fixture.ask(1), fixture.ask(2)], [1, 1]);
        std::fs::write(fixture.0.path().join("source"), "new").unwrap();
        assert_eq!([fixture.ask(3), fixture.ask(4)], [3, 3]);
    }

    #[test]
    fn a_directory_that_others_can_write_is_neither_read_nor_written() {
        let fixture = Fixture::new();
        fixture.ask(1);
        std::fs::set_permissions(&fixture.1.dirs[0], PermissionsExt::from_mode(0o777)).unwrap();
        assert_eq!([fixture.ask(2), fixture.ask(3)], [2, 3]);
    }

    #[test]
    fn a_damaged_tree_is_built_again() {
        let fixture = Fixture::new();
        let tree =
            || fixture.1.tree("tree", 0, |dir, _| std::fs::write(dir.join("file"), "whole").context("write")).unwrap();
        std::fs::write(tree().join("file"), "cut").unwrap();
        assert_eq!(std::fs::read_to_string(tree().join("file")).unwrap(), "whole");
    }
}
