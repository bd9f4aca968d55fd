//! What the settings step found out about the compilers, and a settings file has no key for.

use camino::Utf8Path;
use serde::{Deserialize, Serialize};

use crate::base::error::{ErrorContext, Result};
use crate::toolkit::host::identity::Family;
use crate::toolkit::root::entries::Entry;

#[derive(Default, Serialize, Deserialize)]
pub struct Compilers {
    /// The family of the C++ toolchain's compiler, if that is the one that compiles the host code.
    pub toolchains: Option<Family>,
    /// The first words of the command, if clang compiles CUDA.
    pub clang: Option<Vec<String>>,
}

impl Compilers {
    pub fn read(path: &Utf8Path) -> Result<Self> {
        serde_json::from_slice(&fs_err::read(path)?).context(format_args!("read {path}"))
    }

    pub fn write(&self, path: &Utf8Path) -> Result<()> {
        Entry::Text(serde_json::json!(self).to_string()).write(path)
    }
}
