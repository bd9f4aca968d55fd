//! Where the active Python environment keeps its wheels.

use camino::{Utf8Path, Utf8PathBuf};

use crate::base::files;
use crate::settings::context::Context;

/// The `site-packages` of the active virtualenv and conda prefix, with the variable that names each.
pub fn active_site_packages(context: &Context) -> Vec<(Utf8PathBuf, &'static str)> {
    let prefixes = ["VIRTUAL_ENV", "CONDA_PREFIX"].into_iter().filter_map(|name| Some((context.path_var(name)?, name)));
    prefixes.flat_map(|(prefix, name)| site_packages(&prefix).into_iter().map(move |dir| (dir, name))).collect()
}

fn site_packages(prefix: &Utf8Path) -> Vec<Utf8PathBuf> {
    let libs = ["lib", "lib64"].into_iter().flat_map(|lib| files::children(&prefix.join(lib)));
    let pythons = libs.filter(|dir| files::name(dir).starts_with("python"));
    crate::base::text::unique(pythons.filter_map(|dir| dir.join("site-packages").canonicalize_utf8().ok()))
}

/// The folders that can hold a compiler: CUDA 13's shared ones, newest first, then CUDA 12's.
pub fn nvcc_wheels(site_packages: &Utf8Path) -> Vec<Utf8PathBuf> {
    let nvidia = site_packages.join("nvidia");
    files::versioned_children(&nvidia, "cu")
        .into_iter()
        .chain(Some(nvidia.join("cuda_nvcc")).filter(|dir| dir.exists()))
        .collect()
}

/// Each NVIDIA wheel's `lib`. Those that others load come first, so that their copies win.
pub fn wheel_lib_dirs(site_packages: &Utf8Path) -> Vec<Utf8PathBuf> {
    let mut wheels = files::children(&site_packages.join("nvidia"));
    let shared = files::versioned_children(&site_packages.join("nvidia"), "cu");
    let first = |wheel: &Utf8PathBuf| {
        shared
            .iter()
            .map(|dir| files::name(dir))
            .chain(["nvjitlink", "cuda_runtime", "cuda_nvrtc", "cublas"])
            .position(|name| name == files::name(wheel))
    };
    wheels.sort_by_key(|wheel| first(wheel).unwrap_or(usize::MAX));
    wheels.into_iter().map(|wheel| wheel.join("lib")).filter(|dir| dir.exists()).collect()
}
