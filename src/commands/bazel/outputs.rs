//! Writes an action's outputs.
//!
//! Most are symbolic links into the machine. Bazel hashes what a link leads to, so it notices when a toolkit changes.

use camino::{Utf8Path, Utf8PathBuf};

use crate::base::error::{ErrorContext, Result};
use crate::base::files;
use crate::toolkit::root::tree::Entry;

pub fn write_settings(path: &Utf8Path, table: &toml::Table) -> Result<()> {
    Entry::Text(table.to_string()).write(path)
}

/// Makes a link in `dir` to each target. The links are numbered, because two targets may have the same name.
pub fn link_all(dir: &Utf8Path, targets: &[Utf8PathBuf]) -> Result<()> {
    for (index, target) in targets.iter().enumerate() {
        let link = dir.join(format!("{index}-{}", files::name(target)));
        Entry::Link(target.clone()).write(&link)?;
    }
    Ok(())
}

/// Copies a tree that gpushim generated. Its links stay links.
pub fn copy_tree(from: &Utf8Path, to: &Utf8Path) -> Result<()> {
    if from.is_symlink() {
        let target = from.read_link_utf8().context(format_args!("read the link {from}"))?;
        return Entry::Link(target).write(to);
    }
    if !from.is_dir() {
        return Entry::Copy(from.to_owned()).write(to);
    }
    for child in files::children(from) {
        copy_tree(&child, &to.join(files::name(&child)))?;
    }
    Ok(())
}
