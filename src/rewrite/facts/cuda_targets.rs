//! What decides a command's CUDA targets.

use std::cmp::Reverse;

use itertools::Itertools;

use super::{Listed, PassedOver, first_readable, forced_part};
use crate::base::error::{Error, Result};
use crate::base::version::Version;
use crate::model::arch::dialects::{self, Dialect};
use crate::model::arch::fit::{Fitted, Hardware, OtherToolkit};
use crate::model::arch::{Request, Target, gencode, lock_step, render, sorted};
use crate::model::args::Invocation;
use crate::model::choices::Choices;
use crate::model::toolchain::Capabilities;
use crate::model::vendor::Vendor;
use crate::settings::config::Setting;
use crate::toolkit::cuda::needs::Needs;
use crate::toolkit::{Machine, cuda, gpu};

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
    /// The list for a command that names no target.
    pub default: Option<Listed<Request>>,
    /// The variables that would have held that list, if they made sense.
    pub passed_over: Vec<PassedOver>,
    /// The list that replaces a command's own.
    pub forced: Option<Listed<Request>>,
}

impl TargetFacts {
    /// The facts for a command that names no target.
    pub fn gather(machine: &Machine, nvcc: &Capabilities) -> Result<Self> {
        Self::for_command(machine, nvcc, &Invocation::default())
    }

    pub fn for_command(machine: &Machine, nvcc: &Capabilities, command: &Invocation) -> Result<Self> {
        let detection = gpu::nvidia::detect(machine)?;
        let hardware = Hardware {
            toolkit_version: nvcc.version.clone(),
            supported: nvcc.archs.clone(),
            gpus: detection.archs(),
            driver: detection.newest_cuda().map(|cuda| cuda.release()),
            other_toolkits: Vec::new(),
            choices: Box::new(Choices::in_force(&machine.settings)),
        };
        let forced = forced_part(&machine.settings, Vendor::Cuda).map(|list| read(list, Dialect::Any));
        let mut passed_over = Vec::new();
        let default = default_list(machine, &mut passed_over);
        let mut facts = Self { hardware, gpu_trouble: detection.trouble, default, passed_over, forced };
        // The search may start other compilers, so a command whose targets fit does not pay for it.
        if facts.hardware.falls_short_of(&facts.asked_of(command)) {
            facts.hardware.other_toolkits = other_toolkits(machine, &nvcc.version);
        }
        Ok(facts)
    }

    /// The targets that the rules will try to give a command.
    fn asked_of(&self, command: &Invocation) -> Vec<Target> {
        let listed = |list: &Option<Listed<Request>>| list.as_ref()?.requests.clone().ok();
        let named = gencode::requested(command).filter(|requests| !requests.is_empty());
        let requests = listed(&self.forced).or(named).unwrap_or_else(|| vec![Request::Native]);
        let is_unnamed = self.forced.is_none() && !command.args.iter().any(gencode::is_target_option);
        match listed(&self.default) {
            Some(default) if is_unnamed => self.hardware.expand(&default),
            _ => self.hardware.expand(&self.resolve_native(requests).unwrap_or_default()),
        }
    }

    /// The targets of a command that names none. `unlisted` stands in if no setting lists any.
    pub fn chosen(&self, unlisted: Request) -> Result<Fitted> {
        if let Some(forced) = &self.forced {
            return self.fit_forced(&forced.requests.clone()?, &[]);
        }
        self.fit_default(unlisted)
    }

    /// As `chosen`, whatever is forced.
    pub fn fit_default(&self, unlisted: Request) -> Result<Fitted> {
        let mut fitted = match &self.default {
            Some(list) => self.fit(&list.requests.clone()?)?,
            None => self.fit(&[unlisted])?,
        };
        fitted.losses.extend(self.passed_over.iter().map(PassedOver::notice));
        Ok(fitted)
    }

    /// Bazel's outputs travel, so with no GPU they are portable. rules_cuda takes only the targets on its own list.
    pub fn chosen_for_bazel(&self) -> Result<Fitted> {
        let mut facts = self.clone();
        facts.hardware.supported.retain(|arch| render::is_known_to_rules_cuda(*arch));
        facts.chosen(if facts.hardware.gpus.is_empty() { Request::Portable } else { Request::Native })
    }

    /// Expands keywords, and fits the result to the toolkit.
    pub fn fit(&self, requests: &[Request]) -> Result<Fitted> {
        let Fitted { targets, mut losses } = self.hardware.fit(&self.hardware.expand(requests))?;
        if requests.contains(&Request::Native) && self.hardware.gpus.is_empty() {
            losses.insert(0, self.no_gpu_notice());
        }
        Ok(Fitted { targets: sorted(targets), losses })
    }

    /// Fits a forced list, with the `a` and `f` suffixes of the targets that it replaces.
    /// If `replaced` is empty, those are the targets of the default list.
    pub fn fit_forced(&self, forced: &[Request], replaced: &[Target]) -> Result<Fitted> {
        let mut replaced = replaced.to_vec();
        if replaced.is_empty()
            && let Some(Listed { requests: Ok(listed), .. }) = &self.default
        {
            replaced.extend(listed.iter().filter_map(Request::target));
        }
        let mut fitted = self.fit(forced)?;
        if lock_step::is_lost(&replaced, &fitted.targets) {
            let (old, new) = (replaced.iter().map(|target| target.source).min(), fitted.targets.iter().join(", "));
            let old = old.expect("lock step is lost only by a target that had it");
            fitted.losses.push(format!("forced {new} in place of code from compute_{old}; {}", lock_step::LOSS));
        }
        Ok(Fitted { targets: self.hardware.with_suffixes_of(&fitted.targets, &replaced), ..fitted })
    }

    /// The list that stands in for `native`. A build machine with no GPU is best described by the list set for it.
    pub fn list_for_native(&self) -> Option<&Listed<Request>> {
        if self.hardware.gpus.is_empty() { self.default.as_ref() } else { None }
    }

    /// The requests, with `list_for_native` in place of `native`.
    pub fn resolve_native(&self, mut requests: Vec<Request>) -> Result<Vec<Request>> {
        if let Some(list) = self.list_for_native()
            && requests.contains(&Request::Native)
        {
            requests.retain(|request| *request != Request::Native);
            requests.extend(list.requests.clone()?);
        }
        Ok(requests)
    }

    fn no_gpu_notice(&self) -> String {
        let trouble = self.gpu_trouble.as_ref().map(|trouble| format!(" ({trouble})")).unwrap_or_default();
        let fallback = self.hardware.fallback();
        format!("no GPU found{trouble}: building for sm_{fallback} and its PTX; set GPUSHIM_ARCH to choose")
    }
}

/// The toolkit that `--cuda` picks for each other release. Those that suit PyTorch and the driver come first.
pub fn other_toolkits(machine: &Machine, in_use: &Version) -> Vec<OtherToolkit> {
    let mut others = Vec::new();
    for toolkit in cuda::search::candidates(machine).filter_map(|candidate| candidate.found.ok()) {
        if let Ok(nvcc) = toolkit.capabilities(machine)
            && nvcc.version.release() != in_use.release()
        {
            let release = nvcc.version.major_minor();
            others.push(OtherToolkit { release, nvcc: toolkit.compiler.into(), supported: nvcc.archs });
        }
    }
    let needs = Needs::of(machine);
    let others = others.into_iter().unique_by(|other| other.release.clone());
    others.sorted_by_key(|other| Reverse(needs.fit(&other.release))).collect()
}

fn default_list(machine: &Machine, passed_over: &mut Vec<PassedOver>) -> Option<Listed<Request>> {
    if let Some(setting) = &machine.settings.arch {
        return Some(read(setting.clone(), Dialect::Any));
    }
    let lists = VARIABLES.into_iter().filter_map(|(name, dialect)| {
        // CMake's OFF means that the list says nothing.
        let list = Setting::from_variable(&machine.context, name).filter(|it| !it.value.eq_ignore_ascii_case("off"))?;
        Some(read_borrowed(list, dialect))
    });
    first_readable(lists, passed_over)
}

/// In another tool's variable, a number that no GPU has is something else, such as the 64 of a word's size.
fn read_borrowed(list: Setting, dialect: Dialect) -> Listed<Request> {
    let mut list = read(list, dialect);
    let stray = list.requests.iter().flatten().filter_map(Request::target).find(|target| !target.arch.may_be_a_gpu());
    if let Some(Target { arch, .. }) = stray {
        list.requests = Err(Error::invalid_input(format!("`{arch}` is not a GPU target")).within(&list.origin));
    }
    list
}

fn read(list: Setting, dialect: Dialect) -> Listed<Request> {
    let requests = dialects::parse(&list.value, dialect).map_err(|error| error.within(&list.origin));
    Listed { requests, origin: list.origin }
}
