//! Reads what a Python environment has installed, from its files and without starting Python.

use camino::Utf8Path;

use crate::base::files;
use crate::base::version::Version;

/// An installed wheel.
pub struct Distribution {
    /// In lower case and with underscores, such as `nvidia_cuda_crt`.
    pub name: String,
    pub version: Version,
}

/// The `site-packages` that holds a wheel's directory `nvidia/NAME`.
pub fn site_packages_of(wheel_dir: &Utf8Path) -> &Utf8Path {
    files::parent(files::parent(wheel_dir))
}

pub fn distributions(site_packages: &Utf8Path) -> Vec<Distribution> {
    files::children(site_packages).iter().filter_map(|path| distribution_at(path)).collect()
}

/// pip leaves a directory `NAME-VERSION.dist-info` for each wheel.
fn distribution_at(path: &Utf8Path) -> Option<Distribution> {
    let (name, version) = files::name(path).strip_suffix(".dist-info")?.split_once('-')?;
    Some(Distribution { name: name.to_lowercase(), version: Version::after("", version)? })
}

/// The version of `platform`, which is `cuda` or `hip`, that PyTorch was built for.
/// `torch/version.py` has it in a line such as `cuda: Optional[str] = '12.4'`.
pub fn torch_built_for(site_packages: &Utf8Path, platform: &str) -> Option<Version> {
    let source = std::fs::read_to_string(site_packages.join("torch/version.py")).ok()?.replace('"', "'");
    let mut assignments = source.lines().filter(|line| line.split([':', ' ', '=']).next() == Some(platform));
    assignments.find_map(|line| Version::after("'", line))
}

/// The major version of CUDA that JAX was built for, from a wheel such as `jax_cuda12_plugin`.
pub fn jax_built_for(site_packages: &Utf8Path) -> Option<Version> {
    let installed = distributions(site_packages);
    installed.iter().find_map(|wheel| wheel.name.strip_prefix("jax_cuda")?.strip_suffix("_plugin")?.parse().ok())
}

/// The major version of CUDA that a cuDNN library was built for, if the package that it came in says so.
pub fn cudnn_built_for(library: &Utf8Path) -> Option<u32> {
    let prefix = files::parent(files::parent(library));
    cudnn_wheel_built_for(prefix).or_else(|| cudnn_conda_package_built_for(prefix))
}

/// The wheel has a name such as `nvidia_cudnn_cu12`.
fn cudnn_wheel_built_for(wheel_dir: &Utf8Path) -> Option<u32> {
    let installed = distributions(site_packages_of(wheel_dir));
    installed.iter().find_map(|wheel| wheel.name.strip_prefix("nvidia_cudnn_cu")?.parse().ok())
}

/// The package's record in `conda-meta` has a dependency such as `"cuda-version >=12,<13"`.
fn cudnn_conda_package_built_for(prefix: &Utf8Path) -> Option<u32> {
    for record in files::children(&prefix.join("conda-meta")) {
        let name = files::name(&record);
        if (name.starts_with("cudnn-") || name.starts_with("libcudnn-"))
            && let Ok(json) = std::fs::read_to_string(&record)
            && let Some(cuda) = Version::after("\"cuda-version >=", &json)
        {
            return Some(cuda.major());
        }
    }
    None
}
