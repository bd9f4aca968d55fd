//! The shims through which gpushim sees the links of GCC and clang. `run::linker` is what they do.
//!
//! Both compilers look for their helper programs on `COMPILER_PATH`, even when a build calls them by their full path.
//!
//! - GCC finds `collect2` there. The real one then chooses the linker as always, and `-print-prog-name=ld` is unchanged.
//! - clang takes an entry that is no directory for the start of a path, so `DIR/clang-` leads it to `DIR/clang-ld`.
//!   GCC does not, and so never finds a linker of ours.

use camino::{Utf8Path, Utf8PathBuf};

use super::entries::Tree;
use crate::base::error::Result;
use crate::base::files;
use crate::settings::context::{COPY, Context};
use crate::toolkit::{Machine, generated, host};

/// Where a root keeps them.
pub const DIR: &str = "link-time/linkers";

pub const SEARCH_VARIABLE: &str = "COMPILER_PATH";
/// The directories that a link may get as its run path.
pub const OFFERED_VARIABLE: &str = "GPUSHIM_RUN_PATH";
/// The directories that the nvcc shim has already put on the link's command line. They take the others' place.
pub const ADDED_VARIABLE: &str = "GPUSHIM_ADDED_RUN_PATH";

pub const COLLECT2: &str = "collect2";
pub const CLANG_PREFIX: &str = "clang-";
const LINKERS: [&str; 5] = ["ld", "ld.bfd", "ld.gold", "ld.lld", "ld.mold"];

pub fn is_name(name: &str) -> bool {
    name == COLLECT2 || name.strip_prefix(CLANG_PREFIX).is_some_and(|linker| LINKERS.contains(&linker))
}

/// What goes on `COMPILER_PATH` for the shims in `dir`.
pub fn search_entries(dir: &Utf8Path) -> Vec<Utf8PathBuf> {
    vec![dir.to_owned(), dir.join(CLANG_PREFIX)]
}

pub(super) fn add_to(tree: &mut Tree, context: &Context) {
    for name in names(linker_dirs(context)) {
        tree.link(format!("{DIR}/{name}"), format!("../../bin/{COPY}"));
    }
}

/// A directory of shims for a link that nvcc runs, with or without a root.
pub fn for_nvcc(machine: &Machine) -> Result<Utf8PathBuf> {
    let roots = machine.root.iter().chain(&machine.context.exported.root);
    if let Some(dir) = roots.map(|root| root.join(DIR)).find(|dir| dir.join(COLLECT2).exists()) {
        return Ok(dir);
    }
    let to_gpushim = |name| (name, machine.context.executable.clone());
    let links: Vec<_> = names(machine.context.search_path("PATH")).into_iter().map(to_gpushim).collect();
    generated::links(machine, &links)
}

/// PATH, then the directories in which each clang on it has its own linkers.
pub fn linker_dirs(context: &Context) -> Vec<Utf8PathBuf> {
    let clangs = host::shims::on_path(context).into_iter().filter(|(name, _)| name.contains("clang"));
    let beside_clang = clangs.filter_map(|(_, path)| Some(files::parent(&path.canonicalize_utf8().ok()?).to_owned()));
    context.search_path("PATH").into_iter().chain(beside_clang).collect()
}

/// A linker that is not installed gets no shim, or clang would tell a configure script that it has one.
fn names(linker_dirs: Vec<Utf8PathBuf>) -> Vec<String> {
    let is_installed = |linker: &&str| linker_dirs.iter().any(|dir| files::is_executable(dir.join(linker)));
    let for_clang = LINKERS.into_iter().filter(is_installed).map(|linker| format!("{CLANG_PREFIX}{linker}"));
    for_clang.chain([COLLECT2.to_owned()]).collect()
}
