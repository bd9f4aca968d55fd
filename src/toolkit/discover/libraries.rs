//! Where libraries are, under the names that they really have.

use camino::{Utf8Path, Utf8PathBuf};

use super::toolkit::multiarch_lib;
use crate::base::files;
use crate::toolkit::Machine;
use crate::toolkit::probe::gpu::WSL_DRIVER_DIR;

pub fn system_dirs(machine: &Machine) -> Vec<Utf8PathBuf> {
    let path = |dir| machine.settings.system_path(dir);
    vec![multiarch_lib(&path("usr")), path("usr/lib64"), path("usr/lib"), path("usr/local/lib")]
}

/// Whether `-lNAME` finds something in one of `dirs`.
pub fn is_linkable(dirs: &[Utf8PathBuf], name: &str) -> bool {
    dirs.iter().any(|dir| ["so", "a"].iter().any(|suffix| dir.join(format!("lib{name}.{suffix}")).exists()))
}

/// `libNAME.so.N`, the newest if there are several.
pub fn versioned(dir: &Utf8Path, name: &str) -> Option<Utf8PathBuf> {
    files::versioned_children(dir, &format!("lib{name}.so.")).into_iter().find(|library| library.exists())
}

/// The installed driver's own library, which may lack the name that the linker looks for.
pub fn from_driver(machine: &Machine, name: &str) -> Option<Utf8PathBuf> {
    let dirs = [machine.settings.system_path(WSL_DRIVER_DIR), machine.settings.system_path("usr/local/nvidia/lib64")];
    dirs.into_iter()
        .chain(system_dirs(machine))
        .map(|dir| dir.join(format!("lib{name}.so.1")))
        .find(|library| library.exists())
}

/// Where a prefix may keep its libraries.
pub fn prefix_dirs(prefix: &Utf8Path) -> [Utf8PathBuf; 3] {
    [multiarch_lib(prefix), prefix.join("lib64"), prefix.join("lib")]
}
