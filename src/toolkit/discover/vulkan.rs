//! The search for a Vulkan SDK.

use camino::{Utf8Path, Utf8PathBuf};

use super::{Candidate, libraries};
use crate::toolkit::Machine;

pub fn candidates(machine: &Machine) -> impl Iterator<Item = Candidate<Utf8PathBuf>> {
    let standard = ["usr", "usr/local", "opt/vulkan-sdk", "opt/vulkan"].map(|dir| machine.settings.system_path(dir));
    let standard = standard.into_iter().filter(|dir| dir.exists()).map(|dir| (dir, "standard location"));
    let places = machine.context.path_var("VULKAN_SDK").map(|dir| (dir, "VULKAN_SDK")).into_iter().chain(standard);
    places.map(|(path, source)| Candidate { found: examine(&path), path, source: source.into() })
}

/// LunarG's archive keeps the SDK in a folder named for the CPU.
fn examine(dir: &Utf8Path) -> Result<Utf8PathBuf, String> {
    let sdks = [dir.to_owned(), dir.join(std::env::consts::ARCH)];
    let sdk = sdks
        .into_iter()
        .find(|sdk| sdk.join("include/vulkan/vulkan.h").exists())
        .ok_or("vulkan/vulkan.h is missing")?;
    let has_loader = libraries::prefix_dirs(&sdk)
        .iter()
        .any(|dir| ["libvulkan.so", "libvulkan.so.1"].iter().any(|name| dir.join(name).exists()));
    if has_loader { Ok(sdk) } else { Err("libvulkan.so is missing".into()) }
}
