//! Tells a real compiler from gpushim and from compiler caches that borrow its name.

use bstr::ByteSlice;
use camino::{Utf8Path, Utf8PathBuf};

use crate::base::files;
use crate::settings::context::Context;

const MARK: &[u8; 20] = b"gpushim-executable\0\0";

#[repr(C, align(4))]
struct Note([u32; 3], [u8; 20]);

/// An ELF note, which linkers put in the file's first page. Every copy and version of gpushim has it.
#[used]
#[unsafe(link_section = ".note.gpushim")]
static NOTE: Note = Note([19, 0, 1], *MARK);

pub fn is_gpushim(program: &Utf8Path) -> bool {
    files::read_start(program, 4096).is_ok_and(|start| start.starts_with(b"\x7fELF") && start.contains_str(MARK))
}

pub fn is_compiler_cache(program: &Utf8Path) -> bool {
    program.canonicalize_utf8().is_ok_and(|real| ["ccache", "sccache"].contains(&files::name(&real)))
}

/// Every program of this name on PATH, in order.
pub fn on_path(context: &Context, name: &'static str) -> impl Iterator<Item = Utf8PathBuf> + use<> {
    context.search_path("PATH").into_iter().map(move |dir| dir.join(name)).filter(|path| files::is_executable(path))
}

/// The fastest conda client that is installed.
pub fn conda(context: &Context) -> Option<Utf8PathBuf> {
    let on_path = ["micromamba", "mamba", "conda"].iter().find_map(|name| context.which(name));
    on_path.or_else(|| {
        ["MAMBA_EXE", "CONDA_EXE"]
            .iter()
            .find_map(|name| context.path_var(name))
            .filter(|path| files::is_executable(path))
    })
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn the_mark_is_in_the_first_page() {
        assert!(is_gpushim("/proc/self/exe".into()));
        assert!(!is_gpushim("/bin/sh".into()));
    }
}
