//! What decides a command's CUDA targets.

use super::Listed;
use crate::base::error::Result;
use crate::model::arch::dialects::{self, Dialect};
use crate::model::arch::fit::{Fitted, Hardware};
use crate::model::arch::{Request, sorted};
use crate::settings::config::Setting;
use crate::toolkit::Machine;
use crate::toolkit::probe::gpu;
use crate::toolkit::probe::nvcc::Capabilities;

/// Other tools' variables, strongest first.
pub const VARIABLES: [(&str, Dialect); 4] = [
    ("CUDA_ARCH", Dialect::WithPtx),
    ("CUDAARCHS", Dialect::WithPtx),
    ("TORCH_CUDA_ARCH_LIST", Dialect::MachineOnly),
    ("CUDA_BAZEL_ARCHS", Dialect::MachineOnly),
];

#[derive(Debug, Clone, Default)]
pub struct TargetFacts {
    pub hardware: Hardware,
    /// Why no GPU was seen, if something failed.
    pub gpu_trouble: Option<String>,
    pub default: Option<Listed<Request>>,
    pub forced: Option<Listed<Request>>,
}

impl TargetFacts {
    pub fn gather(machine: &Machine, nvcc: &Capabilities) -> Result<Self> {
        let detection = gpu::detect(machine)?;
        let variable = |(name, dialect)| Some((Setting::from_variable(&machine.context, name)?, dialect));
        // CMake's OFF means that the list says nothing.
        let mut variables =
            VARIABLES.into_iter().filter_map(variable).filter(|(list, _)| !list.value.eq_ignore_ascii_case("off"));
        let default = machine.settings.arch.clone().map(|setting| (setting, Dialect::Any)).or_else(|| variables.next());
        Ok(Self {
            hardware: Hardware {
                toolkit_version: nvcc.version.clone(),
                supported: nvcc.archs.clone(),
                gpus: detection.archs(),
            },
            gpu_trouble: detection.trouble,
            default: default.map(|(list, dialect)| read(list, dialect)),
            forced: machine
                .settings
                .force_arch
                .as_ref()
                .and_then(|list| super::forced_part(list, false))
                .map(|list| read(list, Dialect::Any)),
        })
    }

    /// The targets of a command that names none. `unlisted` stands in if no setting lists any.
    pub fn chosen(&self, unlisted: Request) -> Result<Fitted> {
        let listed = self.forced.clone().or_else(|| self.default.clone()).map(|list| list.requests).transpose()?;
        self.fit(&listed.unwrap_or_else(|| vec![unlisted]))
    }

    /// Bazel's outputs travel, so with no GPU they are portable. rules_cuda takes only the targets on its own list.
    pub fn chosen_for_bazel(&self) -> Result<Fitted> {
        let mut facts = self.clone();
        facts.hardware.supported.retain(|arch| crate::model::arch::render::is_known_to_rules_cuda(*arch));
        facts.chosen(if facts.hardware.gpus.is_empty() { Request::Portable } else { Request::Native })
    }

    pub fn fit(&self, requests: &[Request]) -> Result<Fitted> {
        let fitted = self.hardware.fit(&self.hardware.expand(requests))?;
        Ok(Fitted {
            targets: sorted(fitted.targets),
            losses: self.missing_gpu(requests).into_iter().chain(fitted.losses).collect(),
        })
    }

    /// The notice for a request that needs a GPU when there is none.
    fn missing_gpu(&self, requests: &[Request]) -> Option<String> {
        (requests.contains(&Request::Native) && self.hardware.gpus.is_empty()).then(|| {
            let trouble = self.gpu_trouble.as_ref().map(|trouble| format!(" ({trouble})")).unwrap_or_default();
            format!(
                "no GPU found{trouble}: building for sm_{} and its PTX; set GPUSHIM_ARCH to choose",
                self.hardware.fallback()
            )
        })
    }
}

fn read(list: Setting, dialect: Dialect) -> Listed<Request> {
    let requests = dialects::parse(&list.value, dialect).map_err(|error| error.within(&list.origin));
    Listed { requests, origin: list.origin }
}
