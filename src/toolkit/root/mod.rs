//! Roots: directories of links in the shape of NVIDIA's toolkit, whatever the real layout, with the shims in `bin`.
//!
//! `tree` says what a root holds, and `directory` writes and removes one. `gpushim install` puts a root where the user
//! says. `run`, `env` and the CMake toolchain file use the ones that `store` keeps.

pub mod directory;
mod ledger;
mod profile;
pub mod shim;
mod store;
pub mod tree;
mod without_digests;

use camino::Utf8PathBuf;

pub use self::store::cached;
use crate::base::error::Result;
use crate::toolkit::Machine;
use crate::toolkit::discover;
use crate::toolkit::discover::cudnn::{self, Cudnn};
use crate::toolkit::discover::rocm_install::Rocm;
use crate::toolkit::discover::root_record::Record;
use crate::toolkit::discover::toolkit::Toolkit;

/// The name under which gpushim answers ccache's `compiler_check`.
pub const FINGERPRINT: &str = "gpushim-fingerprint";

/// What a root is made from.
#[derive(Debug, Clone, Default)]
pub struct Contents {
    pub toolkit: Option<Toolkit>,
    pub cudnn: Option<Cudnn>,
    pub rocm: Option<Rocm>,
}

impl Contents {
    /// One CUDA toolkit, with the cuDNN that goes with it.
    pub fn cuda(machine: &Machine, toolkit: &Toolkit) -> Self {
        let major = toolkit.capabilities(machine).map_or(0, |nvcc| nvcc.version.major());
        Self { cudnn: cudnn::find(machine, toolkit, major), toolkit: Some(toolkit.clone()), rocm: None }
    }

    /// Whatever the machine has.
    pub fn discover(machine: &Machine) -> Result<Self> {
        Ok(Discovery::of(machine)?.contents(machine))
    }

    pub fn is_empty(&self) -> bool {
        self.toolkit.is_none() && self.rocm.is_none()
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
        let record = match &machine.root {
            Some(root) => Record::read(root)?,
            None => Record::default(),
        };
        let is_nvcc_named = machine.settings.nvcc.is_some() || record.nvcc.is_some();
        let toolkit = match discover::cuda::choose(machine) {
            Err(error) if is_nvcc_named => return Err(error),
            chosen => chosen.map(|(toolkit, _source)| toolkit),
        };
        let is_hipcc_named = machine.settings.hipcc.is_some() || record.hipcc.is_some();
        let rocm = match discover::rocm::choose(machine) {
            Err(error) if is_hipcc_named => return Err(error),
            chosen => chosen.map(|(rocm, _source)| rocm),
        };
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

pub fn vulkan_sdk(machine: &Machine) -> Option<Utf8PathBuf> {
    discover::vulkan::candidates(machine).find_map(|candidate| candidate.found.ok())
}
