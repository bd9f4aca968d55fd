//! Installs and removes a root in a directory of the user's choosing.

use std::collections::BTreeMap;

use camino::{Utf8Path, Utf8PathBuf};

use crate::base::error::{Error, ErrorContext, Result};
use crate::base::files;
use crate::base::text::itemized;
use crate::settings::config;
use crate::sys::signals;
use crate::toolkit::Machine;
use crate::toolkit::discover::root_record::{self, Record};
use crate::toolkit::root::Contents;
use crate::toolkit::root::tree::{Entry, Tree};

const SETTINGS: &str = "bin/gpushim.toml";
const TOOLCHAIN_FILE: &str = include_str!("../../cmake/gpushim.cmake");

/// A directory, held against other installs while this lives.
struct InstallDir {
    root: Utf8PathBuf,
    _lock: Option<std::fs::File>,
}

impl InstallDir {
    fn open(dir: &Utf8Path) -> Result<Self> {
        let absolute =
            dir.canonicalize_utf8().or_else(|_| camino::absolute_utf8(dir)).context(format_args!("use `{dir}`"))?;
        let root: Utf8PathBuf = absolute.components().collect();
        if root.exists() && !root.is_dir() {
            return Err(Error::new(format!("{root} is not a directory")));
        }
        let lock = std::fs::File::open(files::parent(&root)).and_then(|parent| parent.lock().map(|()| parent));
        let target = Self { root, _lock: lock.ok() };
        let _ = std::fs::remove_dir_all(target.staging());
        Ok(target)
    }

    /// Beside the root, so that a rename can swap them. What a killed install left here is removed by the next.
    fn staging(&self) -> Utf8PathBuf {
        self.root.with_file_name(format!(".{}.gpushim-new", files::name(&self.root)))
    }

    /// The files there, as those that gpushim wrote and all others.
    fn sort_files(&self) -> Result<(Vec<Utf8PathBuf>, Vec<Utf8PathBuf>)> {
        let (mut present, mut listed) = (Vec::new(), BTreeMap::new());
        list_files(&self.root, &self.root, &mut present);
        if self.root.join(root_record::FILE).exists() {
            let record = Record::read(&self.root)?;
            let json = std::fs::read(self.root.join(root_record::FILE)).context("read the root's record")?;
            let entries = serde_json::from_slice::<serde_json::Value>(&json)
                .and_then(|mut json| serde_json::from_value(json["entries"].take()));
            listed = entries.context(format_args!("read the list of entries in {}", self.root))?;
            listed.insert(Utf8PathBuf::from(root_record::FILE), "file".to_owned());
            if std::fs::read_to_string(self.root.join(SETTINGS)).ok() != record.settings {
                listed.remove(Utf8Path::new(SETTINGS));
            }
        }
        Ok(present.into_iter().partition(|path| {
            listed.get(path).is_some_and(|kind| (kind == "link") == self.root.join(path).is_symlink())
        }))
    }

    fn holds_exactly(&self, tree: &Tree) -> bool {
        let read = |path: &Utf8Path| std::fs::read(self.root.join(path)).ok();
        let matches = |(path, entry): (&Utf8PathBuf, &Entry)| match entry {
            Entry::Link(target) => self.root.join(path).read_link_utf8().is_ok_and(|link| link == *target),
            Entry::Text(text) => read(path).is_some_and(|bytes| bytes == text.as_bytes()),
            Entry::Copy(source) => read(path) == read(source),
        };
        matches((&root_record::FILE.into(), &Entry::Text(tree.record_text()))) && tree.entries.iter().all(matches)
    }
}

/// Everything but directories. A name that is not text is listed in its lossy form, which makes it nobody's.
fn list_files(root: &Utf8Path, dir: &Utf8Path, found: &mut Vec<Utf8PathBuf>) {
    for entry in dir.read_dir().into_iter().flatten().flatten() {
        let path = dir.join(&*entry.file_name().to_string_lossy());
        match path.symlink_metadata() {
            Ok(file) if file.is_dir() && path.read_dir().is_ok() => list_files(root, &path, found),
            _ => found.extend(path.strip_prefix(root).ok().map(Utf8Path::to_owned)),
        }
    }
}

/// Returns the root's path, and whether anything changed.
pub fn install(machine: &Machine, contents: &Contents, dir: &Utf8Path) -> Result<(Utf8PathBuf, bool)> {
    std::fs::create_dir_all(files::parent(dir)).context(format_args!("create {}", files::parent(dir)))?;
    let target = InstallDir::open(dir)?;
    let root = &target.root;
    let refusal = |why: String| Error::new(why).fix("name a new or empty directory, or move those files away");
    if !root.join(root_record::FILE).exists() && root.read_dir().is_ok_and(|mut entries| entries.next().is_some()) {
        return Err(refusal(format!("{root} holds files that are not gpushim's")));
    }
    let (_, foreign) = target.sort_files()?;
    let (edited_settings, foreign): (Vec<_>, Vec<_>) = foreign.into_iter().partition(|path| path == SETTINGS);
    if !foreign.is_empty() {
        return Err(refusal(format!("{root} holds files that are not gpushim's{}", itemized(foreign.iter().take(10)))));
    }
    let mut tree = Tree::of(machine, contents);
    tree.link("bin/gpushim", &machine.context.executable);
    tree.add("cmake/gpushim.cmake", Entry::Text(TOOLCHAIN_FILE.into()));
    let settings = root.join(SETTINGS);
    if edited_settings.is_empty() {
        tree.record.settings =
            config::variables_as_toml(&machine.context).or_else(|| std::fs::read_to_string(&settings).ok());
        tree.entries.extend(tree.record.settings.clone().map(|text| (SETTINGS.into(), Entry::Text(text))));
    } else {
        tree.add(SETTINGS, settings.read_link_utf8().map_or(Entry::Copy(settings), Entry::Link));
    }
    if target.holds_exactly(&tree) {
        return Ok((target.root.clone(), false));
    }
    let _deferred = signals::defer();
    let written = tree
        .write(&target.staging())
        .and_then(|()| files::swap_in(&target.staging(), root).context(format_args!("replace {root}")));
    let _ = std::fs::remove_dir_all(target.staging());
    written.map(|()| (target.root.clone(), true))
}

/// Returns the files that were left because they are not gpushim's.
pub fn uninstall(dir: &Utf8Path) -> Result<Vec<Utf8PathBuf>> {
    let target = InstallDir::open(dir)?;
    if !target.root.join(root_record::FILE).exists() {
        return Err(Error::new(format!("{} is not a root that gpushim installed", target.root)));
    }
    let (mut ours, foreign) = target.sort_files()?;
    // The record goes last, so that an interrupted removal can be finished.
    ours.sort_by_key(|path| path == root_record::FILE);
    for path in ours.iter().map(|path| target.root.join(path)) {
        std::fs::remove_file(&path).context(format_args!("remove {path}"))?;
        let _ =
            path.ancestors().skip(1).take_while(|dir| dir.starts_with(&target.root)).try_for_each(std::fs::remove_dir);
    }
    Ok(foreign)
}
