//! Toolkit roots made of links, and the shell environment around one.

pub mod environment;
pub mod lasting;
pub mod shells;
pub mod tree;
pub mod xla;

use camino::Utf8PathBuf;

use crate::discover::cudnn::{self, Cudnn};
use crate::discover::rocm_install::Rocm;
use crate::discover::toolkit::Toolkit;
use crate::discover::{self, Candidate};
use crate::error::Result;
use crate::probe::Machine;

/// The shim's name for ROCm's clang. CMake refuses any HIP compiler with "hipcc" in its path.
pub const HIP_CLANG: &str = "hipclang++";

/// The name under which ccache asks gpushim what a compiler amounts to.
pub const FINGERPRINT: &str = "gpushim-fingerprint";

/// What a root is made from.
#[derive(Debug, Clone, Default)]
pub struct Contents {
    pub toolkit: Option<Toolkit>,
    pub cudnn: Option<Cudnn>,
    pub rocm: Option<Rocm>,
}

impl Contents {
    pub fn cuda(machine: &Machine, toolkit: &Toolkit) -> Self {
        let major = toolkit.capabilities(machine).map_or(0, |nvcc| nvcc.version.major());
        Self { cudnn: cudnn::find(machine, toolkit, major), toolkit: Some(toolkit.clone()), rocm: None }
    }

    /// Whatever the machine has. A missing vendor is an error only if a setting or a root names it.
    pub fn discover(machine: &Machine) -> Result<Self> {
        fn optional<T>(chosen: Result<(T, String)>, is_named: bool) -> Result<Option<T>> {
            chosen.map(|(found, _)| Some(found)).or_else(|error| if is_named { Err(error) } else { Ok(None) })
        }
        let toolkit = optional(discover::cuda::choose(machine), machine.settings.nvcc.is_some())?;
        let rocm = optional(discover::rocm::choose(machine), machine.settings.hipcc.is_some())?;
        Ok(Self { rocm, ..toolkit.map(|toolkit| Self::cuda(machine, &toolkit)).unwrap_or_default() })
    }
}

/// A root in the cache, made again when its toolkit gains or loses a file.
pub fn cached(machine: &Machine, contents: &Contents) -> Result<Utf8PathBuf> {
    let toolkit = contents.toolkit.as_ref();
    let key = (
        &machine.context.executable,
        toolkit.map(|toolkit| (&toolkit.compiler, &toolkit.extras)),
        &contents.cudnn,
        &contents.rocm,
    );
    let root = machine.cache.tree("root", key, |dir, probe| {
        let sources = toolkit.into_iter().flat_map(|toolkit| {
            [toolkit.include_dirs(), toolkit.lib_dirs(), vec![toolkit.bin(), toolkit.stubs()]].concat()
        });
        sources.for_each(|source| probe.depend_on(source));
        tree::Tree::of(machine, contents).write(dir)
    })?;
    Ok(root.canonicalize_utf8().unwrap_or(root))
}

pub fn vulkan_sdk(machine: &Machine) -> Option<Utf8PathBuf> {
    discover::vulkan::candidates(machine).find_map(|Candidate { found, .. }| found.ok())
}
