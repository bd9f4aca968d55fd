//! The results of compilers' steps, each under a digest of all that shaped it.
//!
//! An entry is one file: the result, then a checksum of it and its key. It appears by a rename, and is believed only
//! if the checksum fits, so no lock is needed and no kill or damage can give a wrong result. Its time of modification
//! is that of its last use.

use std::fs::{self, DirBuilder, File};
use std::io::{self, Read, Write};
use std::os::unix::fs::DirBuilderExt;
use std::path::Path;
use std::time::SystemTime;

use camino::{Utf8Path, Utf8PathBuf};
use serde::Serialize;

use super::Cache;
use crate::base::{digest, files};

/// Its length is the store's size in blocks. Each writer appends to it, which spares them a look at every entry.
const TALLY: &str = "tally";
const BLOCK: u64 = 4096;
/// Follows an entry's name while it is being written.
const UNFINISHED: &str = ".new-";

pub struct Results {
    dir: Utf8PathBuf,
    /// In bytes.
    limit: u64,
    build: String,
}

/// What shaped a result. A result with the same `name` and another `detail` takes its place.
pub struct Key {
    name: String,
    pub detail: String,
}

struct Stored {
    path: Utf8PathBuf,
    last_use: SystemTime,
    blocks: u64,
}

impl Cache {
    /// `None` if there is no directory to keep them in.
    pub fn results(&self, limit: u64) -> Option<Results> {
        let dir = results_dir(self.writable_dir().ok()?);
        let _ = DirBuilder::new().mode(0o700).create(&dir);
        files::is_private(&dir).then(|| Results { dir, limit, build: self.build.clone() })
    }
}

/// Every build of gpushim has the same one, so that one limit holds for all.
fn results_dir(cache_dir: &Utf8Path) -> Utf8PathBuf {
    cache_dir.join(format!("results-{}", digest::of(&"results")))
}

/// The entries in a cache directory that were last used before `cutoff`.
pub(super) fn unused_since(cache_dir: &Utf8Path, cutoff: SystemTime) -> Vec<Utf8PathBuf> {
    let entries = least_lately_used_first(&results_dir(cache_dir)).into_iter();
    entries.take_while(|entry| entry.last_use < cutoff).map(|entry| entry.path).collect()
}

impl Results {
    pub fn key(&self, shaped_by: &impl Serialize) -> Key {
        Key { name: digest::of(&(&self.build, shaped_by)), detail: String::new() }
    }

    /// Whether there is an entry of this name, whatever its detail.
    pub fn may_have(&self, key: &Key) -> bool {
        self.dir.join(&key.name).is_file()
    }

    /// Writes the result to `destination`, and says whether it was there and whole.
    pub fn fetch(&self, key: &Key, destination: &Path) -> bool {
        let is_whole = self.copy_out(key, destination).unwrap_or(false);
        if !is_whole {
            let _ = fs::remove_file(destination);
        }
        is_whole
    }

    fn copy_out(&self, key: &Key, destination: &Path) -> io::Result<bool> {
        if !self.may_have(key) {
            return Ok(false);
        }
        let mut entry = File::open(self.dir.join(&key.name))?;
        let length = entry.metadata()?.len().saturating_sub(blake3::OUT_LEN as u64);
        let checksum = copy_with_checksum(key, (&entry).take(length), &File::create(destination)?)?;
        let mut recorded = [0; blake3::OUT_LEN];
        entry.read_exact(&mut recorded)?;
        let _ = entry.set_modified(SystemTime::now());
        Ok(checksum == recorded)
    }

    /// A result that cannot be kept has still served this compile, so failures are ignored.
    pub fn keep(&self, key: &Key, result: &Path) {
        let _ = self.copy_in(key, result);
    }

    fn copy_in(&self, key: &Key, result: &Path) -> io::Result<()> {
        let result = File::open(result)?;
        // The count comes first, so that what a killed writer leaves has been counted.
        self.make_room((result.metadata()?.len() + blake3::OUT_LEN as u64).div_ceil(BLOCK))?;
        let mut entry = tempfile::Builder::new().prefix(&format!("{}{UNFINISHED}", key.name)).tempfile_in(&self.dir)?;
        let checksum = copy_with_checksum(key, result, entry.as_file())?;
        entry.write_all(checksum.as_bytes())?;
        entry.persist(self.dir.join(&key.name))?;
        Ok(())
    }

    /// Counts a new entry, and removes old ones if it would not fit.
    fn make_room(&self, blocks: u64) -> io::Result<()> {
        let limit = self.limit / BLOCK;
        let mut tally = File::options().create(true).append(true).open(self.dir.join(TALLY))?;
        let counted = tally.metadata()?.len();
        let fits = blocks <= limit;
        // An empty tally may have been lost, and a full one also counts entries that have been replaced or pruned.
        if counted == 0 || counted + blocks > limit {
            // A fifth is cleared, so that the next compiles need not do this again.
            tally.set_len(self.trim_to((limit - limit / 5).saturating_sub(if fits { blocks } else { 0 })))?;
        }
        if !fits {
            return Err(io::ErrorKind::FileTooLarge.into());
        }
        tally.write_all(&vec![0; blocks as usize])
    }

    /// Returns how many blocks are left.
    fn trim_to(&self, blocks: u64) -> u64 {
        let entries = least_lately_used_first(&self.dir);
        let mut left = entries.iter().map(|entry| entry.blocks).sum();
        for entry in entries {
            if left <= blocks {
                break;
            }
            let _ = fs::remove_file(entry.path);
            left -= entry.blocks;
        }
        left
    }
}

/// The unfinished entries are among them, and no file of another name is.
fn least_lately_used_first(dir: &Utf8Path) -> Vec<Stored> {
    let mut entries = Vec::new();
    for path in files::children(dir) {
        let name = files::name(&path).split(UNFINISHED).next().unwrap_or_default();
        if let Some(file) = files::Stamp::of(&path).filter(|_| digest::is_one(name)) {
            entries.push(Stored { path, last_use: file.modified, blocks: file.size.div_ceil(BLOCK) });
        }
    }
    entries.sort_by_key(|entry| entry.last_use);
    entries
}

fn copy_with_checksum(key: &Key, mut from: impl Read, mut to: &File) -> io::Result<blake3::Hash> {
    let mut hasher = blake3::Hasher::new();
    hasher.update(format!("{} {}\n", key.name, key.detail).as_bytes());
    let mut buffer = vec![0; 1 << 16];
    loop {
        let length = from.read(&mut buffer)?;
        if length == 0 {
            return Ok(hasher.finalize());
        }
        hasher.update(&buffer[..length]);
        to.write_all(&buffer[..length])?;
    }
}

#[cfg(test)]
mod tests {
    use std::time::Duration;

    use super::*;

    struct Fixture {
        dir: tempfile::TempDir,
        results: Results,
    }

    impl Fixture {
        fn with_blocks(blocks: u64) -> Self {
            let dir = tempfile::tempdir().unwrap();
            let cache = Cache { dirs: vec![dir.path().join("cache").try_into().unwrap()], build: "test".into() };
            Self { results: cache.results(blocks * BLOCK).unwrap(), dir }
        }

        fn keep(&self, name: u64, content: &[u8]) {
            let file = tempfile::NamedTempFile::new_in(&self.dir).unwrap();
            fs::write(&file, content).unwrap();
            self.results.keep(&self.results.key(&name), file.path());
        }

        fn fetch(&self, name: u64) -> Option<Vec<u8>> {
            let file = tempfile::NamedTempFile::new_in(&self.dir).unwrap();
            self.results.fetch(&self.results.key(&name), file.path());
            fs::read(&file).ok()
        }

        fn entry(&self, name: u64) -> Utf8PathBuf {
            self.results.dir.join(self.results.key(&name).name)
        }

        fn kept(&self) -> Vec<u64> {
            (0..100).filter(|name| self.entry(*name).exists()).collect()
        }
    }

    #[test]
    fn a_result_comes_back_only_whole_and_under_its_own_key() {
        let fixture = Fixture::with_blocks(100);
        fixture.keep(1, b"result");
        assert_eq!((fixture.fetch(1), fixture.fetch(2)), (Some(b"result".to_vec()), None));
        let other_detail = Key { detail: "other".into(), ..fixture.results.key(&1) };
        assert!(!fixture.results.fetch(&other_detail, &fixture.dir.path().join("out")));

        let whole = fs::read(fixture.entry(1)).unwrap();
        fs::write(fixture.entry(2), &whole).unwrap();
        assert_eq!(fixture.fetch(2), None);
        for damaged in [&[], &whole[..10], &whole[1..], &[b"R", &whole[1..]].concat(), &whole.repeat(2)] {
            fs::write(fixture.entry(1), damaged).unwrap();
            assert_eq!(fixture.fetch(1), None);
        }
        fixture.keep(1, b"anew");
        assert_eq!(fixture.fetch(1).unwrap(), b"anew");
    }

    #[test]
    fn what_was_used_least_lately_goes_first_and_other_files_stay() {
        let fixture = Fixture::with_blocks(5);
        let notes = fixture.results.dir.join("notes");
        let unfinished = format!("{}{UNFINISHED}abc", fixture.entry(99));
        for name in 0..5 {
            fixture.keep(name, b"result");
            let time = SystemTime::UNIX_EPOCH + Duration::from_secs(name + 1);
            File::open(fixture.entry(name)).unwrap().set_modified(time).unwrap();
        }
        for file in [notes.as_str(), &unfinished] {
            fs::write(file, "text").unwrap();
            File::open(file).unwrap().set_modified(SystemTime::UNIX_EPOCH).unwrap();
        }
        fixture.fetch(0);
        fixture.keep(5, b"result");
        assert_eq!(fixture.kept(), [0, 3, 4, 5]);
        assert!(notes.exists() && !Path::new(&unfinished).exists());

        fixture.keep(6, &[0; 6 * BLOCK as usize]);
        assert_eq!(fixture.kept(), [0, 3, 4, 5]);
    }

    #[test]
    fn the_limit_holds_when_the_tally_is_lost() {
        let fixture = Fixture::with_blocks(5);
        for name in 0..20 {
            fixture.keep(name, b"result");
            fs::remove_file(fixture.results.dir.join(TALLY)).unwrap();
            assert!(fixture.kept().len() <= 5);
        }
    }

    #[test]
    fn writers_and_readers_at_once_see_only_whole_results() {
        let fixture = Fixture::with_blocks(40);
        std::thread::scope(|scope| {
            for _ in 0..4 {
                scope.spawn(|| {
                    for name in (0..20).cycle().take(100) {
                        let content = vec![name as u8; 10_000];
                        fixture.keep(name, &content);
                        assert!(fixture.fetch(name).is_none_or(|found| found == content));
                    }
                });
            }
        });
        assert!(fixture.kept().len() < 20);
    }
}
