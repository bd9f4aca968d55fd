//! Writes an action's outputs. Bazel hashes what a link leads to, and runs the action again when that changes.

use camino::Utf8Path;

use crate::base::error::{ErrorContext, Result};
use crate::base::files;
use crate::toolkit::root::tree::Entry;

pub fn write_settings(path: &Utf8Path, table: &toml::Table) -> Result<()> {
    Entry::Text(table.to_string()).write(path)
}

/// Links to `targets` in `dir`, numbered because their names may repeat.
pub fn link_all(dir: &Utf8Path, targets: impl IntoIterator<Item = impl AsRef<Utf8Path>>) -> Result<()> {
    targets.into_iter().enumerate().try_for_each(|(index, target)| {
        let target = target.as_ref();
        Entry::Link(target.into()).write(&dir.join(format!("{index}-{}", files::name(target))))
    })
}

/// Copies a tree that gpushim generated. Its links stay links.
pub fn copy_tree(from: &Utf8Path, to: &Utf8Path) -> Result<()> {
    match () {
        _ if from.is_symlink() => {
            Entry::Link(from.read_link_utf8().context(format_args!("read the link {from}"))?).write(to)
        }
        _ if from.is_dir() => {
            files::children(from).iter().try_for_each(|child| copy_tree(child, &to.join(files::name(child))))
        }
        _ => Entry::Copy(from.into()).write(to),
    }
}
