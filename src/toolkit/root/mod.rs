//! Roots: directories of links in the shape of NVIDIA's toolkit, whatever the real layout, with the shims in `bin`.
//!
//! `tree` says what a root holds, and `directory` writes and removes one. `gpushim install` puts a root where the user
//! says. `run`, `env` and the CMake toolchain file use the ones that `automatic` keeps.

mod automatic;
pub mod consumers;
mod contents;
pub mod directory;
pub mod entries;
pub mod linker_shims;
pub mod pinned;
mod profile;
pub mod record;
mod rocm_layout;
pub mod shared;
pub mod shim;
mod supplements;
pub mod tree;
pub mod unused;
mod whole_build;
mod without_digests;

use camino::Utf8PathBuf;

pub use self::automatic::{cached, linking_into, links_into, update_exported};
pub use self::contents::{Contents, Discovery};
use self::record::Record;
pub use self::rocm_layout::HIP_LIBRARIES;
pub use self::shim::FINGERPRINT;
pub use self::supplements::keep_nvtx_from_cccl;
use crate::base::error::Result;
use crate::toolkit::Machine;
use crate::toolkit::cuda::legacy;
use crate::toolkit::cuda::toolkit::Toolkit;
use crate::toolkit::gpu::vulkan;

/// The include directory in which `cudaDeviceProp` has CUDA 12's fields: the current root's, if that is such a one.
pub fn legacy_include(machine: &Machine, toolkit: &Toolkit) -> Result<Utf8PathBuf> {
    if let Some(root) = &machine.root {
        let is_edited =
            root.join("include").join(legacy::headers::TYPES).symlink_metadata().is_ok_and(|it| it.is_file());
        if is_edited && Record::read(root)?.nvcc.as_ref() == Some(&toolkit.compiler) {
            return Ok(root.join("include"));
        }
    }
    Ok(cached(machine, &Contents::cuda(machine, toolkit))?.join("include"))
}

/// `None` if there is none, or if `VULKAN_SDK` names something of the user's that is no whole SDK.
pub fn vulkan_sdk(machine: &Machine) -> Option<Utf8PathBuf> {
    let sdk = vulkan::candidates(machine).find_map(|candidate| candidate.found.ok())?;
    let users = machine.context.path_var("VULKAN_SDK").filter(|dir| dir.exists());
    if users.is_none_or(|dir| sdk.starts_with(dir)) { Some(sdk) } else { None }
}
