//! Wheels, PyTorch, JAX, XLA and cuDNN.

use camino::{Utf8Path, Utf8PathBuf};

use super::Severity::{Error, Note, Warning};
use super::{Cuda, LOAD_ENVIRONMENT, Report, switch_toolkit};
use crate::base::version::Version;
use crate::base::{files, text};
use crate::commands::environment::xla;
use crate::toolkit::Machine;
use crate::toolkit::discover::toolkit::Layout;
use crate::toolkit::discover::{cudnn, python};

/// Wheels that only work with the compiler of their own release.
const COMPILER_PARTS: [&str; 3] = ["nvidia_nvvm", "nvidia_cuda_crt", "nvidia_cuda_runtime"];

pub fn examine(machine: &Machine, cuda: Option<&Cuda>, report: &mut Report) {
    libdevice(machine, report);
    let Some(cuda) = cuda else { return };
    let (major, minor) = cuda.nvcc.version.release();
    if cuda.toolkit.layout == Layout::Wheel {
        let installed = distributions(site_of(&cuda.toolkit.top));
        let odd: Vec<_> = installed
            .iter()
            .filter(|(name, version)| COMPILER_PARTS.contains(&name.as_str()) && version.release() != (major, minor))
            .collect();
        if !odd.is_empty() {
            let cause = format!(
                "nvcc is {major}.{minor}, but these wheels are not: {}",
                text::join(odd.iter().map(|(name, version)| format!("{name} {version}")), ", ")
            );
            report.add(
                Error,
                "wheel-mismatch",
                cause,
                pip_install(&cuda.toolkit.top, odd.iter().map(|(name, _)| format!("{name}=={major}.{minor}.*"))),
            );
            report.findings.retain(|finding| finding.code != "toolkit-broken");
        }
    }
    let mut has_framework = false;
    for (site, _) in python::active_site_packages(&machine.context) {
        for (framework, built_for) in frameworks(&site) {
            has_framework = true;
            let severity = if built_for.major() == major { Note } else { Error };
            if built_for.major() != major || (built_for.parts() > 1 && built_for.release() != (major, minor)) {
                let cause = format!(
                    "{framework} in {site} is built for CUDA {built_for}, and the toolkit is {major}.{minor}; its extensions need the same major version"
                );
                report.add(severity, "framework-cuda", cause, switch_toolkit(built_for));
            }
        }
    }
    match cudnn::find(machine, &cuda.toolkit, major) {
        None => report.add(
            if has_framework { Warning } else { Note },
            "cudnn-missing",
            "no cuDNN is installed, which matters only to projects that use it",
            "gpushim setup cudnn",
        ),
        Some(found) => {
            if let Some(other) = cudnn_cuda_major(&found.library).filter(|other| *other != major) {
                report.add(
                    Error,
                    "cudnn-major",
                    format!("{} is for CUDA {other}, and the toolkit is {major}.{minor}", found.library),
                    "gpushim setup cudnn",
                );
            }
        }
    }
}

fn libdevice(machine: &Machine, report: &mut Report) {
    let is_libdevice_itself = |dir: &Utf8Path| dir.join("libdevice.10.bc").exists();
    let flags = machine.context.actual("XLA_FLAGS").unwrap_or_default().to_string_lossy();
    let cause = match xla::data_dir(&flags) {
        Some(dir) if xla::holds_libdevice(dir) => return,
        Some(dir) if is_libdevice_itself(dir) => format!(
            "XLA_FLAGS names {dir}, which is or links to the libdevice directory itself; XLA wants the directory that contains nvvm/libdevice"
        ),
        Some(dir) => format!("XLA_FLAGS names {dir}, which has no nvvm/libdevice/libdevice.10.bc"),
        None => match ["usr/local/cuda", "usr/lib/cuda"]
            .map(|dir| machine.settings.system_path(dir))
            .iter()
            .find(|dir| is_libdevice_itself(dir))
        {
            Some(dir) => format!(
                "{dir} links straight to the libdevice directory, so XLA finds no nvvm/libdevice in it, and XLA_FLAGS names no other place"
            ),
            None => return,
        },
    };
    report.add(Error, "xla-libdevice", cause, LOAD_ENVIRONMENT);
}

/// The `site-packages` above a wheel's `nvidia/NAME`.
fn site_of(wheel: &Utf8Path) -> &Utf8Path {
    files::parent(files::parent(wheel))
}

/// The command that installs into the environment which holds `wheel`.
pub fn pip_install(wheel: &Utf8Path, packages: impl IntoIterator<Item = String>) -> String {
    let site = site_of(wheel);
    let python = site
        .ancestors()
        .nth(3)
        .map(|prefix| prefix.join("bin/python3"))
        .filter(|python| site.ends_with("site-packages") && python.exists());
    let target = python.is_none().then(|| ["--upgrade".into(), "--target".into(), site.to_string()]);
    let start = [
        python.unwrap_or_else(|| Utf8PathBuf::from("python3")).to_string(),
        "-m".into(),
        "pip".into(),
        "install".into(),
    ];
    text::shell_line(start.into_iter().chain(target.into_iter().flatten()).chain(packages))
}

fn distributions(site: &Utf8Path) -> Vec<(String, Version)> {
    let read = |path: &Utf8PathBuf| {
        let (name, version) = files::name(path).strip_suffix(".dist-info")?.split_once('-')?;
        Some((name.to_lowercase(), Version::after("", version)?))
    };
    files::children(site).iter().filter_map(read).collect()
}

/// The value of `name` in `torch/version.py`, such as the `cuda` or `hip` that it was built for.
pub fn torch_built_for(site: &Utf8Path, name: &str) -> Option<Version> {
    let text = std::fs::read_to_string(site.join("torch/version.py")).ok()?.replace('"', "'");
    text.lines()
        .filter(|line| line.split([':', ' ', '=']).next() == Some(name))
        .find_map(|line| Version::after("'", line))
}

fn frameworks(site: &Utf8Path) -> Vec<(&'static str, Version)> {
    let jax = distributions(site)
        .into_iter()
        .find_map(|(name, _)| name.strip_prefix("jax_cuda")?.strip_suffix("_plugin")?.parse().ok());
    [("PyTorch", torch_built_for(site, "cuda")), ("JAX", jax)]
        .into_iter()
        .filter_map(|(name, cuda)| Some((name, cuda?)))
        .collect()
}

/// From the package that it came in: a wheel's name, or a conda package's dependencies.
fn cudnn_cuda_major(library: &Utf8Path) -> Option<u32> {
    let prefix = files::parent(files::parent(library));
    let wheel = distributions(site_of(prefix))
        .into_iter()
        .find_map(|(name, _)| name.strip_prefix("nvidia_cudnn_cu")?.parse().ok());
    let is_cudnn =
        |record: &&Utf8PathBuf| ["cudnn-", "libcudnn-"].iter().any(|name| files::name(record).starts_with(name));
    let from_conda = |record: &Utf8PathBuf| {
        Some(Version::after("\"cuda-version >=", &std::fs::read_to_string(record).ok()?)?.major())
    };
    wheel.or_else(|| files::children(&prefix.join("conda-meta")).iter().filter(is_cudnn).find_map(from_conda))
}
