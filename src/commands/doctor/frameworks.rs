//! Checks that wheels, PyTorch, JAX, XLA and cuDNN fit the CUDA toolkit.

use camino::Utf8Path;

use super::{Cuda, Report, Severity, fixes, python};
use crate::base::text;
use crate::base::version::Version;
use crate::commands::environment::xla;
use crate::toolkit::Machine;
use crate::toolkit::discover::cudnn;
use crate::toolkit::discover::python::active_site_packages;
use crate::toolkit::discover::toolkit::Layout;

/// Wheels that only work with the compiler of their own release.
const COMPILER_PARTS: [&str; 3] = ["nvidia_nvvm", "nvidia_cuda_crt", "nvidia_cuda_runtime"];

pub fn examine(machine: &Machine, cuda: Option<&Cuda>, report: &mut Report) {
    if let Some(cause) = why_xla_lacks_libdevice(machine) {
        report.add(Severity::Error, "xla-libdevice", cause, fixes::LOAD_ENVIRONMENT);
    }
    let Some(cuda) = cuda else {
        return;
    };
    if cuda.toolkit.layout == Layout::Wheel {
        check_compiler_wheels(cuda, report);
    }
    let mut has_framework = false;
    for (site, _) in active_site_packages(&machine.context) {
        let frameworks = [("PyTorch", python::torch_built_for(&site, "cuda")), ("JAX", python::jax_built_for(&site))];
        for (name, built_for) in frameworks {
            if let Some(built_for) = built_for {
                has_framework = true;
                check_framework(&format!("{name} in {site}"), &built_for, cuda, report);
            }
        }
    }
    check_cudnn(machine, cuda, has_framework, report);
}

fn why_xla_lacks_libdevice(machine: &Machine) -> Option<String> {
    let flags = xla::flags_in(machine.context.actual(xla::VARIABLE)).unwrap_or_default();
    if let Some(dir) = xla::data_dir(&flags) {
        if xla::holds_libdevice(dir) {
            return None;
        }
        if is_libdevice_dir(dir) {
            return Some(format!(
                "XLA_FLAGS names {dir}, which is or links to the libdevice directory itself; \
                 XLA wants the directory that contains nvvm/libdevice"
            ));
        }
        return Some(format!("XLA_FLAGS names {dir}, which has no nvvm/libdevice/libdevice.10.bc"));
    }
    let standard_dirs = ["usr/local/cuda", "usr/lib/cuda"].map(|dir| machine.settings.system_path(dir));
    let dir = standard_dirs.iter().find(|dir| is_libdevice_dir(dir))?;
    Some(format!(
        "{dir} links straight to the libdevice directory, so XLA finds no nvvm/libdevice in it, \
         and XLA_FLAGS names no other place"
    ))
}

fn is_libdevice_dir(dir: &Utf8Path) -> bool {
    dir.join("libdevice.10.bc").exists()
}

fn check_compiler_wheels(cuda: &Cuda, report: &mut Report) {
    let site = python::site_packages_of(&cuda.toolkit.top);
    let mut mismatched = python::distributions(site);
    mismatched.retain(|wheel| COMPILER_PARTS.contains(&wheel.name.as_str()));
    mismatched.retain(|wheel| wheel.version.release() != cuda.nvcc.version.release());
    if mismatched.is_empty() {
        return;
    }
    let release = cuda.release();
    let installed = text::join(mismatched.iter().map(|wheel| format!("{} {}", wheel.name, wheel.version)), ", ");
    let requirements: Vec<_> = mismatched.iter().map(|wheel| format!("{}=={release}.*", wheel.name)).collect();
    let cause = format!("nvcc is {release}, but these wheels are not: {installed}");
    report.add(Severity::Error, "wheel-mismatch", cause, fixes::pip_install(site, &requirements));
    // The mismatch explains why the trial compile failed, and has the smaller fix.
    report.findings.retain(|finding| finding.code != "toolkit-broken");
}

fn check_framework(framework: &str, built_for: &Version, cuda: &Cuda, report: &mut Report) {
    let toolkit = &cuda.nvcc.version;
    // JAX names only a major version.
    let has_other_minor = built_for.parts() > 1 && built_for.release() != toolkit.release();
    let severity = if built_for.major() != toolkit.major() {
        Severity::Error
    } else if has_other_minor {
        Severity::Note
    } else {
        return;
    };
    let cause = format!(
        "{framework} is built for CUDA {built_for}, and the toolkit is {}; its extensions need the same major version",
        cuda.release()
    );
    report.add(severity, "framework-cuda", cause, fixes::switch_toolkit(built_for));
}

fn check_cudnn(machine: &Machine, cuda: &Cuda, has_framework: bool, report: &mut Report) {
    let major = cuda.nvcc.version.major();
    let Some(found) = cudnn::find(machine, &cuda.toolkit, major) else {
        let severity = if has_framework { Severity::Warning } else { Severity::Note };
        let cause = "no cuDNN is installed, which matters only to projects that use it";
        report.add(severity, "cudnn-missing", cause, "gpushim setup cudnn");
        return;
    };
    if let Some(built_for) = python::cudnn_built_for(&found.library)
        && built_for != major
    {
        let cause = format!("{} is for CUDA {built_for}, and the toolkit is {}", found.library, cuda.release());
        report.add(Severity::Error, "cudnn-major", cause, "gpushim setup cudnn");
    }
}
