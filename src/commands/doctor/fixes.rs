//! The shell commands that findings offer as their fix.

use std::ffi::OsStr;
use std::fmt::Display;

use camino::{Utf8Path, Utf8PathBuf};

use crate::base::{files, text};
use crate::settings::config::Origin;
use crate::toolkit::Machine;
use crate::toolkit::discover::packages;

pub const LOAD_ENVIRONMENT: &str = r#"eval "$(gpushim env --shell bash)""#;

pub fn export(name: &str, value: impl AsRef<OsStr>) -> String {
    format!("export {name}={}", text::shell_line([value]))
}

/// Installs a toolkit, and makes it the one in use.
pub fn switch_toolkit(version: impl Display) -> String {
    format!("gpushim setup cuda {version} && export GPUSHIM_NVCC={version}")
}

/// Unsets a setting's variable, or turns its line in a file into a comment.
pub fn remove_setting(origin: &Origin) -> String {
    let Origin::File { path, key, .. } = origin else {
        return format!("unset {origin}");
    };
    // In a file a key may be in any case, have `-` for `_`, and start with `gpushim_`.
    let key_pattern = key.replace('_', ".");
    let script = format!(r"/^ *\(gpushim_\)\?{key_pattern} *=/I s/^/# /");
    text::shell_line(["sed", "-i", &script, path.as_str()])
}

pub fn remove_links(links: &[Utf8PathBuf]) -> String {
    let mut words = Vec::new();
    if links.iter().any(|link| !is_writable(files::parent(link))) {
        words.push("sudo");
    }
    words.push("rm");
    words.extend(links.iter().map(|link| link.as_str()));
    text::shell_line(words)
}

fn is_writable(dir: &Utf8Path) -> bool {
    tempfile::tempfile_in(dir).is_ok()
}

/// Installs packages into the Python environment that `site_packages` belongs to.
pub fn pip_install(site_packages: &Utf8Path, requirements: &[String]) -> String {
    let python = interpreter_of(site_packages);
    let mut words = match &python {
        Some(python) => vec![python.as_str(), "-m", "pip", "install"],
        // The directory has no interpreter of its own, so `pip install --target` filled it.
        None => vec!["python3", "-m", "pip", "install", "--upgrade", "--target", site_packages.as_str()],
    };
    words.extend(requirements.iter().map(String::as_str));
    text::shell_line(words)
}

/// `PREFIX/bin/python3`, for `PREFIX/lib/python3.X/site-packages`.
fn interpreter_of(site_packages: &Utf8Path) -> Option<Utf8PathBuf> {
    let python = site_packages.ancestors().nth(3)?.join("bin/python3");
    if site_packages.ends_with("site-packages") && python.exists() { Some(python) } else { None }
}

pub fn install_nvidia_driver(machine: &Machine) -> String {
    let install = match packages::distribution(machine) {
        Some("ubuntu") => "ubuntu-drivers install",
        Some("debian") => "apt-get install nvidia-driver",
        Some("fedora") => "dnf install akmod-nvidia xorg-x11-drv-nvidia-cuda",
        Some("rhel") => "dnf install nvidia-open",
        Some("suse") => "zypper install-new-recommends",
        Some("arch") => "pacman -S nvidia-open",
        _ => return "sudo modprobe nvidia".into(),
    };
    format!("sudo {install} && sudo reboot")
}
