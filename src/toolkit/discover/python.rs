//! Where the active Python environment keeps its wheels.

use camino::{Utf8Path, Utf8PathBuf};

use crate::base::{files, text};
use crate::settings::context::Context;

/// CUDA 12's wheels whose libraries other wheels load.
const LOADED_BY_OTHERS: [&str; 4] = ["nvjitlink", "cuda_runtime", "cuda_nvrtc", "cublas"];

/// The `site-packages` of the active virtualenv and conda prefix, with the variable that names each.
pub fn active_site_packages(context: &Context) -> Vec<(Utf8PathBuf, &'static str)> {
    let mut found = Vec::new();
    for variable in ["VIRTUAL_ENV", "CONDA_PREFIX"] {
        let Some(prefix) = context.path_var(variable) else { continue };
        for dir in site_packages(&prefix) {
            found.push((dir, variable));
        }
    }
    found
}

fn site_packages(prefix: &Utf8Path) -> Vec<Utf8PathBuf> {
    let mut found = Vec::new();
    for lib in ["lib", "lib64"] {
        for dir in files::children(&prefix.join(lib)) {
            if files::name(&dir).starts_with("python")
                && let Ok(site_packages) = dir.join("site-packages").canonicalize_utf8()
            {
                found.push(site_packages);
            }
        }
    }
    // In a virtualenv, `lib64` is a link to `lib`.
    text::unique(found)
}

/// From CUDA 13 on, the wheels of one major release share a folder such as `nvidia/cu13`. The newest comes first.
fn shared_folders(site_packages: &Utf8Path) -> Vec<Utf8PathBuf> {
    files::versioned_children(&site_packages.join("nvidia"), "cu")
}

/// The folders that can hold a compiler: the shared ones, then CUDA 12's.
pub fn nvcc_wheels(site_packages: &Utf8Path) -> Vec<Utf8PathBuf> {
    let mut folders = shared_folders(site_packages);
    let cuda_12s = site_packages.join("nvidia/cuda_nvcc");
    if cuda_12s.exists() {
        folders.push(cuda_12s);
    }
    folders
}

/// Each NVIDIA wheel's `lib`. Those that others load come first, so that their copies win.
pub fn wheel_lib_dirs(site_packages: &Utf8Path) -> Vec<Utf8PathBuf> {
    let nvidia = site_packages.join("nvidia");
    let mut wheels = shared_folders(site_packages);
    wheels.extend(LOADED_BY_OTHERS.map(|name| nvidia.join(name)));
    wheels.extend(files::children(&nvidia));
    text::unique(wheels).iter().map(|wheel| wheel.join("lib")).filter(|dir| dir.exists()).collect()
}
