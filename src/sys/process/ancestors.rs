//! Other processes, such as those that started this one.

use std::ffi::{OsStr, OsString};
use std::os::unix::ffi::OsStrExt;
use std::os::unix::process::parent_id;

use bstr::ByteSlice;
use camino::{Utf8Path, Utf8PathBuf};

use crate::base::files;

/// A process, by its id.
#[derive(Clone, Copy)]
pub struct Process(u32);

impl Process {
    pub fn parent() -> Self {
        Self(parent_id())
    }

    /// The parent, its parent, and so on.
    pub fn ancestors() -> impl Iterator<Item = Self> {
        // `successors` would read one process further than the caller asks for.
        let mut last: Option<Self> = None;
        let next = move || {
            last = last.map_or(Some(Self::parent()), Self::own_parent);
            last
        };
        std::iter::from_fn(next).fuse()
    }

    /// Every process but this one.
    pub fn all() -> impl Iterator<Item = Self> {
        let ids = files::children("/proc".into()).into_iter().filter_map(|dir| files::name(&dir).parse().ok());
        ids.filter(|id| *id != std::process::id()).map(Self)
    }

    pub(super) fn id(self) -> Option<rustix::process::Pid> {
        rustix::process::Pid::from_raw(self.0.try_into().ok()?)
    }

    fn own_parent(self) -> Option<Self> {
        // The line is `ID (NAME) STATE PARENT ...`, and the name may hold anything.
        let line = files::read_start(self.file("stat"), 256).ok()?;
        let id = line.rsplit_once_str(")")?.1.fields().nth(1)?;
        id.to_str().ok()?.parse().ok().map(Self)
    }

    fn file(self, name: &str) -> Utf8PathBuf {
        Utf8Path::new("/proc").join(self.0.to_string()).join(name)
    }

    /// `None` if it cannot be read, as for another user's process.
    pub fn executable(self) -> Option<Utf8PathBuf> {
        self.file("exe").read_link_utf8().ok()
    }

    /// Empty if it cannot be read.
    pub fn command_line(self) -> Vec<OsString> {
        let words = std::fs::read(self.file("cmdline")).unwrap_or_default();
        words.trim_end_with(|c| c == '\0').split_str("\0").map(|word| OsStr::from_bytes(word).into()).collect()
    }

    /// A variable as it was when the process started.
    pub fn variable(self, name: &str) -> Option<String> {
        let environment = std::fs::read(self.file("environ")).ok()?;
        let start = format!("{name}=");
        let value = environment.split_str("\0").find_map(|entry| entry.strip_prefix(start.as_bytes()))?;
        Some(value.to_str_lossy().into_owned())
    }
}
