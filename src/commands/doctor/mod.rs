//! Looks for what is wrong with a machine's GPU set-up.

mod build_setup;
mod driver;
mod python;
mod rocm;
mod toolkit;

use serde::Serialize;

use crate::base::error::{Error, Result};
use crate::base::text;
use crate::toolkit::discover::toolkit::Toolkit;
use crate::toolkit::probe::gpu::{self, Detection};
use crate::toolkit::probe::nvcc::Capabilities;
use crate::toolkit::{Machine, discover};

const LOAD_ENVIRONMENT: &str = "eval \"$(gpushim env --shell bash)\"";

#[derive(Debug, Clone, Copy, PartialEq, Eq, PartialOrd, Ord, Serialize)]
#[serde(rename_all = "lowercase")]
pub enum Severity {
    /// A build or a run will fail.
    Error,
    /// gpushim copes, but other tools may not.
    Warning,
    Note,
}

#[derive(Debug, Serialize)]
pub struct Finding {
    /// Stable across releases.
    pub code: &'static str,
    pub severity: Severity,
    pub cause: String,
    /// A command for a POSIX shell.
    pub fix: String,
}

#[derive(Default)]
pub struct Report {
    /// What is in use, a line each.
    pub summary: Vec<String>,
    pub findings: Vec<Finding>,
}

impl Report {
    fn add(&mut self, severity: Severity, code: &'static str, cause: impl Into<String>, fix: impl Into<String>) {
        self.findings.push(Finding { code, severity, cause: cause.into(), fix: fix.into() });
    }
}

/// The toolkit in use.
struct Cuda {
    toolkit: Toolkit,
    nvcc: Capabilities,
}

pub fn examine(machine: &Machine) -> Result<Report> {
    let mut report = Report::default();
    let detection: Detection = gpu::detect(machine)?;
    let has_amd_setup = rocm::examine(machine, &mut report)?;
    let cuda = discover::cuda::choose(machine).and_then(|(toolkit, source)| {
        let nvcc = toolkit.capabilities(machine)?;
        report.summary.insert(0, format!("CUDA {} at {} ({source})", nvcc.version, toolkit.compiler));
        Ok(Cuda { toolkit, nvcc })
    });
    match &cuda {
        Ok(cuda) => toolkit::examine(machine, cuda, &mut report),
        Err(error) if machine.settings.nvcc.is_some() => {
            bad_setting(machine.settings.nvcc.as_ref().map(|setting| &setting.origin), error, &mut report)
        }
        Err(_) if has_amd_setup && detection.gpus.is_empty() => {}
        Err(error) => report.add(Severity::Error, "no-toolkit", &error.cause, "gpushim setup cuda"),
    }
    driver::examine(machine, &detection, cuda.as_ref().ok(), &mut report);
    python::examine(machine, cuda.as_ref().ok(), &mut report);
    build_setup::examine(machine, cuda.as_ref().ok(), &mut report);
    report.findings.sort_by_key(|finding| finding.severity);
    Ok(report)
}

/// The fix takes the setting away, wherever it is.
fn bad_setting(origin: Option<&crate::settings::config::Origin>, error: &Error, report: &mut Report) {
    let fix = match origin {
        Some(crate::settings::config::Origin::File { path, key, .. }) => text::shell_line([
            "sed",
            "-i",
            &format!("/^ *\\(gpushim_\\)\\?{} *=/I s/^/# /", key.replace('_', ".")),
            path.as_str(),
        ]),
        origin => format!("unset {}", text::join(origin, "")),
    };
    report.add(Severity::Error, "bad-setting", &error.cause, fix);
}

/// Installs a toolkit, and makes it the one in use.
fn switch_toolkit(version: impl std::fmt::Display) -> String {
    format!("gpushim setup cuda {version} && export GPUSHIM_NVCC={version}")
}

fn export(name: &str, value: impl AsRef<std::ffi::OsStr>) -> String {
    format!("export {name}={}", text::shell_line([value]))
}
