//! The CUDA toolkit in use, and the fixes that put another in its place.

use std::fmt::Display;

use camino::Utf8Path;

use super::fixes::{self, Fix};
use crate::base::text;
use crate::base::version::Version;
use crate::catalog::releases::{self, toolkit_for};
use crate::commands::setup;
use crate::model::arch::Arch;
use crate::model::toolchain::Capabilities;
use crate::rewrite::facts::cuda_targets::other_toolkits;
use crate::toolkit::cuda::installed;
use crate::toolkit::cuda::toolkit::Toolkit;
use crate::toolkit::python::torch::Torch;
use crate::toolkit::{Machine, gpu};

/// From here on a number is more likely a driver's version, such as 550.54, or a release without its dot.
const IMPLAUSIBLE_MAJOR: u32 = 20;

/// The toolkit in use.
pub struct Cuda {
    pub toolkit: Toolkit,
    pub nvcc: Capabilities,
}

impl Cuda {
    /// Such as `12.9`.
    pub fn release(&self) -> Version {
        self.nvcc.version.major_minor()
    }
}

/// Whether a setting's value is a version that `gpushim setup cuda` can be asked for.
pub fn can_be_set_up(value: &str) -> bool {
    let Ok(version) = value.parse::<Version>() else { return false };
    version.major() < IMPLAUSIBLE_MAJOR && releases::may_exist(version.release()) && setup::may_have_cuda(&version)
}

/// Whether a toolkit of this version builds for all of this machine's GPUs. A major version stands for its last release.
pub fn suits_gpus(machine: &Machine, version: &Version) -> bool {
    let release = if version.parts() > 1 { version.release() } else { (version.major(), u32::MAX) };
    let suits = |gpu: Arch| match releases::last_for(gpu.number) {
        Some((last_major, _)) => version.major() <= last_major,
        None => release >= releases::first_for(gpu.number).unwrap_or((releases::NEWEST.0, 0)),
    };
    gpu::nvidia::detect(machine).unwrap_or_default().archs().into_iter().all(suits)
}

/// Makes a toolkit of this version the one in use, and first installs one if there is none.
pub fn to(machine: &Machine, version: impl Display) -> Fix {
    let choose = format!("export GPUSHIM_NVCC={version}");
    let wanted: Version = version.to_string().parse().unwrap_or_default();
    if other_toolkits(machine, &Version::default()).iter().any(|toolkit| toolkit.release.is_a(&wanted)) {
        return Fix::switching(choose);
    }
    if !setup::may_have_cuda(&wanted) {
        return Fix::switching(format!("{choose}  # after installing CUDA {version} from NVIDIA or your distribution"));
    }
    Fix::switching(format!("gpushim setup cuda {version} && {choose}"))
}

/// Changes to a toolkit that builds for the GPU. A PyTorch of another major version has to change with it.
pub fn for_gpu(machine: &Machine, cuda: &Cuda, gpu: Arch) -> Fix {
    let installed = other_toolkits(machine, &cuda.nvcc.version).into_iter().find(|it| gpu.is_among(&it.supported));
    let usual = toolkit_for(gpu.number);
    // For a GPU that is newer than gpushim, the newest release is the best guess.
    if installed.is_none() && cuda.nvcc.version.is_a(&usual) {
        return to_new_install(machine, &usual);
    }
    let Some(Torch { site_packages: site, cuda: torch }) = Torch::active(&machine.context) else {
        return to(machine, installed.map_or(usual, |toolkit| toolkit.release));
    };
    let version = installed.map(|toolkit| toolkit.release).filter(|it| it.major() == torch.major()).unwrap_or(usual);
    // CUDA 13 has each GPU of Blackwell and later that CUDA 12 has, so such a GPU never calls for an older PyTorch.
    let is_torch_too_new = torch.major() > version.major();
    if is_torch_too_new && gpu >= Arch::TURING {
        return to(machine, torch);
    }
    if torch.major() == version.major() {
        return to(machine, version);
    }
    with_other_torch(machine, &site, &torch, &version)
}

/// The fix where PyTorch's major version has dropped a GPU, which no newer driver or toolkit would mend.
pub fn for_gpu_that_torch_lacks(machine: &Machine) -> Option<Fix> {
    let Torch { site_packages: site, cuda: torch } = Torch::active(&machine.context)?;
    let oldest = gpu::nvidia::detect(machine).ok()?.archs().into_iter().min()?;
    let last = releases::version(releases::last_for(oldest.number)?);
    if last.major() < torch.major() { Some(with_other_torch(machine, &site, &torch, &last)) } else { None }
}

/// Changes to a toolkit of this version, and replaces the PyTorch in `site`, which is for CUDA `torch`, to match.
fn with_other_torch(machine: &Machine, site: &Utf8Path, torch: &Version, version: &Version) -> Fix {
    Fix::switching(format!("{} && {}", replace_torch(site, torch, version), to(machine, version).command))
}

/// Replaces the PyTorch in `site`, which is for CUDA `torch`, by one of this version's major version.
pub fn replace_torch(site: &Utf8Path, torch: &Version, version: &Version) -> String {
    // Of PyTorch's builds for CUDA 12, that for 12.6 is the one that has Maxwell and Pascal.
    let build = match version.major() {
        ..=11 => "cu118",
        12 if torch.major() > 12 => "cu126",
        12 => "cu128",
        _ => "cu132",
    };
    let words = ["--force-reinstall", "torch", "--index-url", &format!("https://download.pytorch.org/whl/{build}")];
    fixes::pip_install(site, &words.map(String::from))
}

/// Installs the toolkit's release anew, in place of a damaged one.
pub fn to_fresh_copy(machine: &Machine, cuda: &Cuda) -> Fix {
    let release = cuda.release();
    let home = installed::home(&machine.context).and_then(|home| home.canonicalize_utf8().ok());
    if home.is_some_and(|home| cuda.toolkit.top.starts_with(home)) {
        return format!("gpushim setup cuda {release} --remove --force && gpushim setup cuda {release}").into();
    }
    to_new_install(machine, &release)
}

/// Installs a version that the toolkit in use has too. The setting gets a path, since a version would find the old one.
fn to_new_install(machine: &Machine, version: &Version) -> Fix {
    let home = text::shell_line([installed::home(&machine.context).unwrap_or_default()]);
    let newest =
        format!("find {home}/cuda-{version}[.-]* -path '*/bin/nvcc' ! -path '*/targets/*' | sort -V | tail -1");
    Fix::switching(format!(r#"gpushim setup cuda {version} && export GPUSHIM_NVCC="$({newest})""#))
}
