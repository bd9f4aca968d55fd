//! The commands that install what is missing, on this system.

use super::toolkit::{Layout, Toolkit};
use crate::base::version::Version;
use crate::base::{files, text};
use crate::toolkit::Machine;

/// The distribution, or the one that it is like.
pub fn distribution(machine: &Machine) -> Option<&'static str> {
    let release = std::fs::read_to_string(machine.settings.system_path("etc/os-release")).ok()?;
    let is = |name: &&str| release.lines().any(|line| line.starts_with("ID") && line.contains(name));
    ["ubuntu", "debian", "rhel", "fedora", "suse", "arch"].into_iter().find(is)
}

pub fn conda_install(machine: &Machine, toolkit: &Toolkit, package: &str) -> String {
    let client = super::programs::conda(&machine.context);
    let client = client.as_deref().map_or("conda", files::name);
    text::shell_line([client, "install", "-y", "-p", toolkit.top.as_str(), "-c", "conda-forge", package])
}

/// Installs the newest GCC that the toolkit's own check lets through.
pub fn install_host_compiler(machine: &Machine, toolkit: &Toolkit) -> String {
    let header = std::fs::read_to_string(toolkit.include.join("crt/host_config.h")).unwrap_or_default();
    let gcc = Version::after("gcc versions later than ", &header).map_or(12, |version| version.major());
    let conda_package = format!("gxx_linux-{}={gcc}", if cfg!(target_arch = "aarch64") { "aarch64" } else { "64" });
    match distribution(machine) {
        _ if toolkit.layout == Layout::Conda => conda_install(machine, toolkit, &conda_package),
        // Each release has only some versions, so take the newest that fits.
        Some("debian" | "ubuntu") => format!(
            "for v in {}; do sudo apt-get install -y g++-$v && break; done",
            text::join((gcc.saturating_sub(6)..=gcc).rev(), " ")
        ),
        Some("rhel") => format!("sudo dnf install gcc-toolset-{gcc}-gcc-c++"),
        Some("fedora") => format!("sudo dnf install gcc{gcc}-c++"),
        Some("suse") => format!("sudo zypper install gcc{gcc}-c++"),
        Some("arch") => format!("sudo pacman -S gcc{gcc}"),
        _ => format!("conda install -c conda-forge {conda_package}"),
    }
}
