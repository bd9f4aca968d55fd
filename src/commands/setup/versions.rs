//! Which version to install.

use super::{Channel, Route, pip};
use crate::base::error::{Error, Result};
use crate::base::text;
use crate::base::version::Version;
use crate::model::arch::Arch;
use crate::toolkit::Machine;
use crate::toolkit::discover::installed::Product;
use crate::toolkit::probe::gpu;

/// Reads a version as people type it: `12.9`, but also `v12.9`, `cuda-12.9`, `12-9` and `12.x`.
pub fn parse(typed: &str) -> Result<Version> {
    let dotted = typed.trim().to_lowercase().replace(['-', '_', ','], ".");
    let without_prefix = dotted.trim_start_matches("cuda").trim_start_matches(['v', '.', '=']);
    let numbers = without_prefix.trim_end_matches(['x', '*', '.']);
    numbers.parse().map_err(|error| Error::invalid_input("write a version such as 12, 12.9 or 12.9.1").caused_by(error))
}

pub(super) fn choose_cuda(machine: &Machine, channel: &dyn Channel, wanted: Option<&Version>) -> Result<Version> {
    if channel.route() == Route::Pip {
        // The tested set of wheels serves for any request that it fits, such as 13 or 13.5.
        let pinned: Version = pip::PINNED_CUDA.parse()?;
        if wanted.is_none_or(|wanted| pinned.is_a(wanted)) {
            return Ok(pinned);
        }
    }
    let mut wanted = wanted.cloned();
    if wanted.is_none() && is_too_old_for_cuda_13(machine) {
        wanted = Some("12".parse()?);
    }
    newest(channel.route(), Product::Cuda, wanted.as_ref(), channel.cuda_versions(machine)?)
}

pub(super) fn choose_cudnn(
    machine: &Machine,
    channel: &dyn Channel,
    wanted: Option<&Version>,
    cuda_major: u32,
) -> Result<Version> {
    newest(channel.route(), Product::Cudnn, wanted, channel.cudnn_versions(machine, cuda_major)?)
}

/// Whether this machine's GPU or its driver needs CUDA 12.
fn is_too_old_for_cuda_13(machine: &Machine) -> bool {
    let Ok(detection) = gpu::detect(machine) else { return false };
    let has_old_gpu = detection.archs().iter().any(|arch| *arch < Arch::TURING);
    let has_old_driver = detection.newest_cuda().is_some_and(|cuda| cuda.major() < 13);
    has_old_gpu || has_old_driver
}

fn newest(route: Route, product: Product, wanted: Option<&Version>, mut available: Vec<Version>) -> Result<Version> {
    available.sort();
    available.dedup();
    if let Some(version) = available.iter().rfind(|version| wanted.is_none_or(|wanted| version.is_a(wanted))) {
        return Ok(version.clone());
    }

    let wanted = wanted.map(Version::to_string).unwrap_or_default();
    let cause = format!("{} has no {} {wanted}; it has: {}", route.name(), product.title(), text::join(available, " "));
    let other_route = match route {
        Route::Pip => "--via conda (wheels hold nvcc only from CUDA 13 on)",
        Route::Conda => "--via pip",
    };
    Err(Error::not_found(cause).fix(format!("choose one of those, or try {other_route}")))
}
