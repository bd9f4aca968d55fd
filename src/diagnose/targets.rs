//! Device code that does not compile for its target as given, and does for another form of it.

use super::mend::{Action, Remedy};
use super::{Evidence, missing};
use crate::model::arch::{Arch, Variant};

/// ptxas says "Instruction 'wgmma.fence' not supported on .target 'sm_90'" of what only sm_90a has.
pub fn needs_specific_form(evidence: &Evidence) -> Vec<Remedy> {
    let (message, situation) = (&evidence.error.message, evidence.situation);
    let Some(arch) = refusing_target(message) else {
        return Vec::new();
    };
    let specific = Arch { variant: Variant::Specific, ..arch };
    // The instructions that Volta removed are refused in the same words, and no form of a target has them.
    if arch == specific || !situation.supported.contains(&specific) || message.contains("without '.sync'") {
        return Vec::new();
    }
    // A device link takes one form of a target, so the whole build has to agree on it.
    if situation.is_relocatable {
        return vec![Remedy::Advice(format!(
            "this code needs sm_{specific}; rebuild from clean with GPUSHIM_FORCE_ARCH={specific}"
        ))];
    }
    let notice =
        format!("building for sm_{specific} in place of sm_{arch}, which lacks instructions that the code has");
    vec![Remedy::mend(Action::SpecificTarget(arch), notice)]
}

fn refusing_target(message: &str) -> Option<Arch> {
    let (_, rest) = message.split_once(" .target 'sm_")?;
    rest.split('\'').next()?.parse().ok()
}

/// With no target named, nvcc compiles for its own default: compute_52 on CUDA 12 and compute_75 on CUDA 13. Code that
/// was only ever built that way may use `__shfl`, or define its own `atomicAdd(double*)`, and fail for anything newer.
/// Such a failure can read like any other, so this is tried whenever the targets were gpushim's choice.
pub fn written_for_the_default(evidence: &Evidence) -> Vec<Remedy> {
    let (error, situation) = (evidence.error, evidence.situation);
    let default = match situation.cuda.as_ref().map(|version| version.major()) {
        Some(13..) => Arch::TURING,
        Some(_) => Arch::plain(52),
        None => return Vec::new(),
    };
    let is_newer = situation.targets.iter().any(|target| target.source > default);
    let can_be_lowered = situation.targets.iter().all(|target| target.arch.is_plain() && target.arch >= default);
    let is_the_linkers = missing::symbol(error).is_some() || missing::library(error).is_some();
    if !situation.targets_are_ours || !is_newer || !can_be_lowered || is_the_linkers || missing::header(error).is_some()
    {
        return Vec::new();
    }
    let notice = format!(
        "compiling for nvcc's default, compute_{default}, and assembling that for the chosen GPUs: \
         the code does not compile for their own architecture"
    );
    vec![Remedy::mend(Action::VirtualArch(default), notice)]
}
