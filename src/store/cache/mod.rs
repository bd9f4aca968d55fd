//! The probe cache: answers on disk, each valid while the files that gave it are unchanged.
//!
//! The cache directory may also hold the user's own files. Every name that is written or removed here therefore starts
//! with `KIND-DIGEST`, where the digest is that of an entry's key.

mod directories;
pub mod prune;
pub mod results;
mod trees;

use std::fs::File;
use std::os::unix::fs::MetadataExt;
use std::time::{Duration, SystemTime};

use camino::{Utf8Path, Utf8PathBuf};
use serde::de::DeserializeOwned;
use serde::{Deserialize, Serialize};
use tempfile::TempDir;

pub use self::directories::nvcc_can_name;
use crate::base::error::{Error, ErrorContext, Result};
use crate::base::{digest, files, text};
use crate::settings::config::Settings;
use crate::settings::context::Context;
use crate::settings::variables;
use crate::sys::signals;

/// A file's inode, size, time of modification and time of last status change. It is only ever compared as a whole.
#[derive(Debug, Clone, Copy, PartialEq, Eq, Hash, Serialize, Deserialize)]
pub struct FileVersion([i64; 4]);

/// Changes whenever a file is replaced or edited. `None` for a file that is not there.
pub type Stamp = Option<FileVersion>;

pub fn stamp(path: &Utf8Path) -> Stamp {
    let file = path.metadata().ok()?;
    let changed_in_nanoseconds = file.ctime().wrapping_mul(1_000_000_000).wrapping_add(file.ctime_nsec());
    Some(FileVersion([file.ino().cast_signed(), file.size().cast_signed(), file.mtime(), changed_in_nanoseconds]))
}

/// A file that an answer rests on, as it was when the answer was given.
#[derive(Debug, Serialize, Deserialize)]
pub struct Dependency {
    path: Utf8PathBuf,
    stamp: Stamp,
}

impl Dependency {
    fn is_unchanged(&self) -> bool {
        stamp(&self.path) == self.stamp
    }
}

#[derive(Serialize, Deserialize)]
struct Entry<T> {
    depends: Vec<Dependency>,
    expires: Option<SystemTime>,
    /// The digest of the only environment in which the answer holds, if it does not hold in all.
    environment: Option<String>,
    value: T,
}

impl<T: DeserializeOwned> Entry<T> {
    /// `None` if the file is missing or damaged.
    fn read(file: &Utf8Path) -> Option<Self> {
        serde_json::from_slice(&std::fs::read(file).ok()?).ok()
    }

    fn is_current(&self) -> bool {
        let has_expired = self.expires.is_some_and(|time| time <= SystemTime::now());
        !has_expired && self.depends.iter().all(Dependency::is_unchanged)
    }
}

impl<T: Serialize> Entry<T> {
    /// A value that cannot be stored can still be used, so failures are ignored.
    fn write(&self, file: &Utf8Path) {
        if let Ok(json) = serde_json::to_vec(self) {
            let _ = files::replace(file, &json);
        }
    }
}

/// Which later calls may reuse an answer.
#[derive(Clone, Copy)]
enum Scope {
    AnyEnvironment,
    ThisEnvironment,
    ThisCall,
}

/// What a probe works with, and where it says what its answer rests on.
pub struct Probe {
    /// An empty directory, removed afterwards.
    pub scratch: Utf8PathBuf,
    pub depends: Vec<Dependency>,
    expires: Option<SystemTime>,
    scope: Scope,
}

impl Probe {
    /// The answer is forgotten when this file changes, appears or disappears.
    pub fn depend_on(&mut self, path: impl Into<Utf8PathBuf>) {
        let path = path.into();
        self.depends.push(Dependency { stamp: stamp(&path), path });
    }

    /// The answer may come from any variable at all, so it is reused only while they all stay the same.
    /// This needs `Cache::remember_in`. `Cache::remember` does not store such an answer.
    pub fn depend_on_environment(&mut self) {
        self.scope = Scope::ThisEnvironment;
    }

    pub fn expire_after(&mut self, time: Duration) {
        self.expires = Some(SystemTime::now() + time);
    }

    /// The answer serves this call and is not stored.
    pub fn discard_answer(&mut self) {
        self.scope = Scope::ThisCall;
    }

    /// Writes a file in the scratch directory.
    pub fn write(&self, name: &str, content: impl AsRef<[u8]>) -> Result<Utf8PathBuf> {
        let path = self.scratch.join(name);
        fs_err::write(&path, content)?;
        Ok(path)
    }
}

pub struct Cache {
    /// The user's cache, then a private directory for when that is absent, read-only or full.
    dirs: Vec<Utf8PathBuf>,
    /// This gpushim's version and size. Another build may probe differently, so it gets entries of its own.
    build: String,
}

impl Cache {
    pub fn new(context: &Context, settings: &Settings) -> Self {
        let size = context.executable.metadata().map_or(0, |file| file.len());
        Self { dirs: directories::in_order(context, settings), build: format!("{} {size}", env!("CARGO_PKG_VERSION")) }
    }

    /// The first directory that is ours alone and has room.
    pub fn writable_dir(&self) -> Result<&Utf8Path> {
        if let Some(dir) = self.dirs.iter().find(|dir| directories::prepare_for_writing(dir)) {
            return Ok(dir);
        }
        let tried = text::join(&self.dirs, ", ");
        Err(Error::not_found(format!("no cache directory is private, writable and has room: tried {tried}"))
            .fix("set GPUSHIM_CACHE_DIR to a directory that only you can write"))
    }

    /// The stored answer, or `ask`'s. Of processes that ask together, one runs it and the others wait.
    pub fn remember<T: Serialize + DeserializeOwned>(
        &self,
        kind: &str,
        key: impl Serialize,
        ask: impl FnOnce(&mut Probe) -> Result<T>,
    ) -> Result<T> {
        self.read_or_ask(&self.entry_name(kind, key), None, |probe, _| ask(probe))
    }

    /// `remember` for a probe that may call `Probe::depend_on_environment`.
    pub fn remember_in<T: Serialize + DeserializeOwned>(
        &self,
        context: &Context,
        kind: &str,
        key: impl Serialize,
        ask: impl FnOnce(&mut Probe) -> Result<T>,
    ) -> Result<T> {
        self.read_or_ask(&self.entry_name(kind, key), Some(context), |probe, _| ask(probe))
    }

    /// `ask`'s answer, which takes the place of the stored one. Others read the old one until the new one is there.
    pub fn renew<T: Serialize + DeserializeOwned>(
        &self,
        kind: &str,
        key: impl Serialize,
        ask: impl FnOnce(&mut Probe) -> Result<T>,
    ) -> Result<T> {
        let name = self.entry_name(kind, key);
        let writable = self.writable_dir().ok();
        let _lock = lock_entry(writable, &name);
        let value = ask_and_store(writable, &name, None, ask)?;
        // A directory that has become too full to write to is still read first.
        for dir in self.dirs.iter().filter(|dir| Some(dir.as_path()) != writable && files::is_private(dir)) {
            let _ = std::fs::remove_file(entry_file(dir, &name, None));
        }
        Ok(value)
    }

    /// Stores a value that was not asked for but came to light, in the place of any earlier one.
    pub fn keep_hint(&self, kind: &str, key: impl Serialize, value: &impl Serialize) {
        let Ok(dir) = self.writable_dir() else { return };
        let file = entry_file(dir, &self.entry_name(kind, key), None);
        Entry { depends: Vec::new(), expires: None, environment: None, value }.write(&file);
    }

    /// What `keep_hint` stored last. Nothing says that it still holds, so the caller has to check.
    pub fn hint<T: DeserializeOwned>(&self, kind: &str, key: impl Serialize) -> Option<T> {
        self.first_stored_answer(&self.entry_name(kind, key), None)
    }

    fn first_stored_answer<T: DeserializeOwned>(&self, name: &str, context: Option<&Context>) -> Option<T> {
        self.dirs.iter().filter(|dir| files::is_private(dir)).find_map(|dir| stored_answer(dir, name, context))
    }

    fn entry_name(&self, kind: &str, key: impl Serialize) -> String {
        format!("{kind}-{}", digest::of(&(&self.build, key)))
    }

    /// `ask` also gets the directory in which the entry is locked and will be stored, or why there is none.
    fn read_or_ask<T: Serialize + DeserializeOwned>(
        &self,
        name: &str,
        context: Option<&Context>,
        ask: impl FnOnce(&mut Probe, Result<&Utf8Path>) -> Result<T>,
    ) -> Result<T> {
        if let Some(value) = self.first_stored_answer(name, context) {
            return Ok(value);
        }

        let writable = self.writable_dir();
        let dir = writable.clone().ok();
        let _lock = lock_entry(dir, name);
        // Another process may have answered while this one waited for the lock.
        if let Some(value) = dir.and_then(|dir| stored_answer(dir, name, context)) {
            return Ok(value);
        }
        ask_and_store(dir, name, context, |probe| ask(probe, writable))
    }
}

fn lock_entry(dir: Option<&Utf8Path>, name: &str) -> Option<File> {
    files::lock(&dir?.join(format!("{name}.lock"))).ok()
}

/// The caller holds the entry's lock. With no `dir` the answer is not stored.
fn ask_and_store<T: Serialize>(
    dir: Option<&Utf8Path>,
    name: &str,
    context: Option<&Context>,
    ask: impl FnOnce(&mut Probe) -> Result<T>,
) -> Result<T> {
    let _deferred = signals::defer();
    let scratch_dir = make_scratch_dir(dir, name).context("make a directory for a probe")?;
    let Some(scratch) = Utf8Path::from_path(scratch_dir.path()) else {
        return Err(Error::invalid_input("TMPDIR is not valid UTF-8"));
    };
    let mut probe = Probe { scratch: scratch.into(), depends: Vec::new(), expires: None, scope: Scope::AnyEnvironment };
    let value = ask(&mut probe)?;
    signals::check()?;
    if let Some(dir) = dir {
        store(dir, name, context, probe, &value);
    }
    Ok(value)
}

/// Answers for one environment are spread over at most 256 files by its digest. A few environments can then take turns
/// without evicting each other, and CI jobs, whose variables differ every time, cannot fill the disk.
fn entry_file(dir: &Utf8Path, name: &str, environment: Option<&str>) -> Utf8PathBuf {
    match environment {
        Some(digest) => dir.join(format!("{name}-{}.json", &digest[..2])),
        None => dir.join(format!("{name}.json")),
    }
}

fn stored_answer<T: DeserializeOwned>(dir: &Utf8Path, name: &str, context: Option<&Context>) -> Option<T> {
    if let Some(entry) = Entry::read(&entry_file(dir, name, None))
        && entry.is_current()
    {
        return Some(entry.value);
    }
    let environment = variables::environment_digest(context?);
    let entry = Entry::read(&entry_file(dir, name, Some(&environment)))?;
    if entry.environment == Some(environment) && entry.is_current() { Some(entry.value) } else { None }
}

fn store(dir: &Utf8Path, name: &str, context: Option<&Context>, probe: Probe, value: &impl Serialize) {
    let environment = match (probe.scope, context) {
        (Scope::AnyEnvironment, _) => None,
        (Scope::ThisEnvironment, Some(context)) => Some(variables::environment_digest(context)),
        (Scope::ThisEnvironment, None) | (Scope::ThisCall, _) => return,
    };
    let file = entry_file(dir, name, environment.as_deref());
    Entry { depends: probe.depends, expires: probe.expires, environment, value }.write(&file);
}

fn make_scratch_dir(cache_dir: Option<&Utf8Path>, name: &str) -> std::io::Result<TempDir> {
    let Some(cache_dir) = cache_dir else { return tempfile::tempdir() };
    // The entry's lock is held, so any earlier scratch directory was left by a probe that was killed.
    let prefix = format!("{name}.tmp");
    for path in files::children(cache_dir) {
        if files::name(&path).starts_with(&prefix) {
            let _ = std::fs::remove_dir_all(path);
        }
    }
    tempfile::Builder::new().prefix(&prefix).tempdir_in(cache_dir)
}

#[cfg(test)]
mod tests {
    use std::fs;
    use std::os::unix::fs::PermissionsExt;

    use super::*;

    struct Fixture {
        dir: TempDir,
        cache: Cache,
    }

    impl Fixture {
        fn new() -> Self {
            let dir = tempfile::tempdir().unwrap();
            let cache_dir = Utf8Path::from_path(dir.path()).unwrap().join("cache");
            Self { dir, cache: Cache { dirs: vec![cache_dir], build: "test".into() } }
        }

        fn source(&self) -> Utf8PathBuf {
            self.dir.path().join("source").try_into().unwrap()
        }

        fn ask(&self, answer: u32) -> u32 {
            let ask = |probe: &mut Probe| {
                probe.depend_on(self.source());
                Ok(answer)
            };
            self.cache.remember("test", "key", ask).unwrap()
        }

        fn tree(&self) -> Utf8PathBuf {
            let build = |dir: &Utf8Path, probe: &mut Probe| {
                probe.depend_on(self.source());
                let source = fs::read_to_string(self.source()).unwrap_or_default();
                Ok(fs::write(dir.join("file"), format!("whole{source}"))?)
            };
            self.cache.tree("tree", 0, build).unwrap()
        }

        fn directories(&self) -> Vec<Utf8PathBuf> {
            files::children(&self.cache.dirs[0]).into_iter().filter(|path| path.is_dir()).collect()
        }
    }

    #[test]
    fn an_answer_lasts_until_its_source_changes() {
        let fixture = Fixture::new();
        assert_eq!([fixture.ask(1), fixture.ask(2)], [1, 1]);
        fs::write(fixture.source(), "new").unwrap();
        assert_eq!([fixture.ask(3), fixture.ask(4)], [3, 3]);
    }

    #[test]
    fn a_renewed_answer_replaces_the_stored_one() {
        let fixture = Fixture::new();
        fixture.ask(1);
        assert_eq!(fixture.cache.renew("test", "key", |_| Ok(2)), Ok(2));
        assert_eq!(fixture.ask(3), 2);
    }

    #[test]
    fn an_answer_that_depends_on_the_environment_holds_only_there() {
        let fixture = Fixture::new();
        let ask = |vars: &[(&str, &str)], answer: u32| {
            let ask = |probe: &mut Probe| {
                probe.depend_on_environment();
                Ok(answer)
            };
            fixture.cache.remember_in(&Context::with_vars(vars), "test", "key", ask).unwrap()
        };
        assert_eq!(ask(&[("ANY", "a")], 1), 1);
        assert_eq!(ask(&[("ANY", "a"), ("PWD", "/b"), ("MAKEFLAGS", "-j2")], 2), 1);
        assert_eq!(ask(&[("ANY", "b")], 3), 3);
        assert_eq!(ask(&[], 4), 4);
    }

    #[test]
    fn a_directory_that_others_can_write_is_neither_read_nor_written() {
        let fixture = Fixture::new();
        fixture.ask(1);
        fs::set_permissions(&fixture.cache.dirs[0], PermissionsExt::from_mode(0o777)).unwrap();
        assert_eq!([fixture.ask(2), fixture.ask(3)], [2, 3]);
    }

    #[test]
    fn a_damaged_tree_is_built_again() {
        let fixture = Fixture::new();
        fs::write(fixture.tree().join("file"), "cut").unwrap();
        assert_eq!(fs::read_to_string(fixture.tree().join("file")).unwrap(), "whole");
    }

    #[test]
    fn an_outdated_tree_is_removed_unless_somebody_added_to_it() {
        let fixture = Fixture::new();
        fixture.tree();
        fs::write(fixture.source(), "new").unwrap();
        let tree = fixture.tree();
        assert_eq!(fixture.directories(), std::slice::from_ref(&tree));

        fs::write(tree.join("notes"), "mine").unwrap();
        fs::write(fixture.source(), "newer").unwrap();
        fixture.tree();
        assert_eq!(fs::read_to_string(fixture.directories()[1].join("notes")).unwrap(), "mine");
    }
}
