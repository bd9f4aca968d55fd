//! conda-forge, through micromamba, mamba or conda.

use camino::{Utf8Path, Utf8PathBuf};
use serde_json::Value;

use super::{Channel, Request, Step};
use crate::base::error::{Error, Result};
use crate::base::version::Version;
use crate::sys::process::{COMPILER_TIMEOUT, ask};
use crate::toolkit::Machine;
use crate::toolkit::discover::installed::Product;

const ONLY_CONDA_FORGE: [&str; 3] = ["--override-channels", "-c", "conda-forge"];
/// `cuda-nvcc` brings the runtime, CCCL and a GCC that it supports.
const MINIMAL: [&str; 2] = ["cuda-nvcc", "cuda-driver-dev"];
const FULL: [&str; 8] = [
    "cuda-libraries-dev",
    "cuda-cudart-static",
    "cuda-cuobjdump",
    "cuda-nvtx",
    "cuda-nvml-dev",
    "cuda-nvrtc-dev",
    "cuda-cupti-dev",
    "cuda-profiler-api",
];

pub struct Conda {
    pub client: Utf8PathBuf,
}

impl Conda {
    fn step(&self, verb: &str, dir: &Utf8Path, packages: impl IntoIterator<Item = String>) -> Step {
        let start = [self.client.as_str(), verb, "--yes", "--prefix", dir.as_str()].into_iter().chain(ONLY_CONDA_FORGE);
        Step::new(start.map(String::from).chain(packages))
    }

    fn search(&self, machine: &Machine, package: &str) -> Result<Vec<Value>> {
        let answer = ask(
            machine.context.command(&self.client).args(["search", "--json"]).args(ONLY_CONDA_FORGE).arg(package),
            COMPILER_TIMEOUT,
        )?;
        let failed = || {
            Error::new(format!("cannot search conda-forge: {}", answer.complaint()))
                .fix("check the network, or try --via pip")
        };
        let json: Value =
            serde_json::from_str(&answer.stdout).ok().filter(|_| answer.status.success()).ok_or_else(failed)?;
        // The first shape is mamba's, the second conda's.
        Ok(json["result"]["pkgs"].as_array().or(json[package].as_array()).cloned().unwrap_or_default())
    }
}

impl Channel for Conda {
    fn name(&self) -> &'static str {
        "conda"
    }

    fn versions(&self, machine: &Machine, product: Product, cuda_major: u32) -> Result<Vec<Version>> {
        let version = |package: &Value| package["version"].as_str()?.parse::<Version>().ok();
        if product == Product::Cudnn {
            let needs_this_cuda = |need: &Value| {
                need.as_str()
                    .and_then(|need| Version::after("cuda-version >=", need))
                    .is_some_and(|cuda| cuda.major() == cuda_major)
            };
            let fits =
                |package: &&Value| package["depends"].as_array().is_some_and(|needs| needs.iter().any(needs_this_cuda));
            return Ok(self.search(machine, "cudnn")?.iter().filter(fits).filter_map(version).collect());
        }
        // The metapackage bears the toolkit's version, and nvcc's package shows that its parts are there.
        let releases: Vec<_> =
            self.search(machine, "cuda-nvcc")?.iter().filter_map(version).map(|nvcc| nvcc.release()).collect();
        let mut versions: Vec<_> = self
            .search(machine, "cuda-compiler")?
            .iter()
            .filter_map(version)
            .filter(|version| releases.contains(&version.release()))
            .collect();
        versions.extend(
            releases
                .iter()
                .filter(|release| !versions.iter().any(|version| version.release() == **release))
                .filter_map(|(major, minor)| format!("{major}.{minor}").parse().ok())
                .collect::<Vec<Version>>(),
        );
        Ok(versions)
    }

    fn steps(&self, dir: &Utf8Path, request: &Request, version: &Version, cuda_major: u32) -> (Vec<Step>, Utf8PathBuf) {
        if request.product == Product::Cudnn {
            return (
                vec![self.step("create", dir, [format!("cudnn={version}"), format!("cuda-version={cuda_major}")])],
                ".".into(),
            );
        }
        let (major, minor) = version.release();
        let release = format!("cuda-version={major}.{minor}");
        let update =
            request.version.as_ref().filter(|wanted| wanted.parts() > 2).map(|_| format!("cuda-compiler={version}"));
        let names = MINIMAL.into_iter().chain(FULL.into_iter().filter(|_| request.full)).map(String::from);
        let mut steps = vec![self.step("create", dir, [release.clone()].into_iter().chain(update).chain(names))];
        steps.extend(
            request
                .full
                .then(|| Step { is_optional: true, ..self.step("install", dir, [release, "nsight-compute".into()]) }),
        );
        (steps, ".".into())
    }
}
