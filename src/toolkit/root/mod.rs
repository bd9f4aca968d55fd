//! Toolkit roots made of links, and the shell environment around one.

mod profile;
pub mod tree;

use camino::Utf8PathBuf;

use crate::base::error::Result;
use crate::toolkit::Machine;
use crate::toolkit::discover::cudnn::{self, Cudnn};
use crate::toolkit::discover::rocm_install::Rocm;
use crate::toolkit::discover::root_record::Record;
use crate::toolkit::discover::toolkit::Toolkit;
use crate::toolkit::discover::{self, Candidate};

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

    /// Whatever the machine has.
    pub fn discover(machine: &Machine) -> Result<Self> {
        Ok(Discovery::of(machine)?.contents(machine))
    }
}

/// Each vendor's toolkit, or why the search found none.
pub struct Discovery {
    pub toolkit: Result<Toolkit>,
    pub rocm: Result<Rocm>,
}

impl Discovery {
    /// Fails only if a setting or the current root names a toolkit that cannot be used.
    pub fn of(machine: &Machine) -> Result<Self> {
        let record = machine.root.as_deref().map(Record::read).transpose()?.unwrap_or_default();
        let toolkit = discover::cuda::choose(machine).map(|(toolkit, _)| toolkit);
        if machine.settings.nvcc.is_some() || record.nvcc.is_some() {
            toolkit.as_ref().map_err(Clone::clone)?;
        }
        let rocm = discover::rocm::choose(machine).map(|(rocm, _)| rocm);
        if machine.settings.hipcc.is_some() || record.hipcc.is_some() {
            rocm.as_ref().map_err(Clone::clone)?;
        }
        Ok(Self { toolkit, rocm })
    }

    pub fn contents(&self, machine: &Machine) -> Contents {
        let mut contents = match &self.toolkit {
            Ok(toolkit) => Contents::cuda(machine, toolkit),
            Err(_) => Contents::default(),
        };
        contents.rocm = self.rocm.clone().ok();
        contents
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
