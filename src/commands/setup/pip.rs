//! NVIDIA's wheels, through pip.

use camino::{Utf8Path, Utf8PathBuf};

use super::{Channel, Request, Step, store};
use crate::base::error::{Error, Result};
use crate::base::version::Version;
use crate::commands::selftest::in_scratch;
use crate::sys::process::{COMPILER_TIMEOUT, ask};
use crate::toolkit::Machine;
use crate::toolkit::discover::installed::Product;

/// A release of NVIDIA's `cuda-toolkit` metapackage, which pins every part to match.
pub const PINNED_CUDA: &str = "13.5.0";
const MINIMAL: &str = "nvcc,crt,nvvm,cudart,cccl";
const FULL: &str = "cublas,cufft,curand,cusolver,cusparse,npp,nvjitlink,nvjpeg,nvtx,nvml,nvrtc,cupti,profiler";

pub struct Pip {
    python: Utf8PathBuf,
    /// Some distributions' Python has no pip outside a virtualenv.
    has_pip: bool,
}

impl Pip {
    pub fn find(machine: &Machine) -> Result<Self> {
        let python = ["python3", "python"].iter().find_map(|name| machine.context.which(name));
        let python = python.ok_or_else(|| {
            Error::new("installing wheels needs python3, which is not on PATH").fix("install Python 3, or micromamba")
        })?;
        let imports = |module| {
            Ok::<_, Error>(
                ask(machine.context.command(&python).args(["-c", &format!("import {module}")]), COMPILER_TIMEOUT)?
                    .status
                    .success(),
            )
        };
        let has_pip = imports("pip")?;
        if !has_pip && !imports("ensurepip")? {
            return Err(Error::new(format!("{python} has neither pip nor ensurepip"))
                .fix("install your system's python3-pip package"));
        }
        Ok(Self { python, has_pip })
    }

    /// The steps that run pip with these arguments, using `scratch` if pip must be set up first.
    fn pip(&self, scratch: &Utf8Path, arguments: &[&str]) -> Vec<Step> {
        let venv = scratch.join("venv");
        let python = if self.has_pip { self.python.clone() } else { venv.join("bin/python") };
        let prepare = (!self.has_pip).then(|| Step::new([self.python.as_str(), "-m", "venv", venv.as_str()]));
        prepare
            .into_iter()
            .chain([Step::new([python.as_str(), "-m", "pip", "--disable-pip-version-check"].iter().chain(arguments))])
            .collect()
    }
}

fn package(product: Product, cuda_major: u32) -> String {
    if product == Product::Cuda { "cuda-toolkit".into() } else { format!("nvidia-cudnn-cu{cuda_major}") }
}

impl Channel for Pip {
    fn name(&self) -> &'static str {
        "pip"
    }

    fn versions(&self, machine: &Machine, product: Product, cuda_major: u32) -> Result<Vec<Version>> {
        let listing = in_scratch(|scratch| {
            self.pip(scratch, &["index", "versions", &package(product, cuda_major)]).iter().try_fold(
                String::new(),
                |_, step| {
                    let answer =
                        ask(machine.context.command(&step.command[0]).args(&step.command[1..]), COMPILER_TIMEOUT)?;
                    let failed = || {
                        Error::new(format!("cannot ask pip for versions: {}", answer.complaint()))
                            .fix("check the network, or try --via conda")
                    };
                    answer.status.success().then(|| answer.stdout.clone()).ok_or_else(failed)
                },
            )
        })?;
        let list = listing.lines().find_map(|line| line.strip_prefix("Available versions: ")).unwrap_or_default();
        let versions = list.split(", ").filter_map(|version| version.parse::<Version>().ok());
        Ok(versions.filter(|version| product == Product::Cudnn || version.major() >= 13).collect())
    }

    fn steps(&self, dir: &Utf8Path, request: &Request, version: &Version, cuda_major: u32) -> (Vec<Step>, Utf8PathBuf) {
        let name = package(request.product, cuda_major);
        let (wanted, top) = match request.product {
            Product::Cuda if request.full => {
                (format!("{name}[{MINIMAL},{FULL}]=={version}"), format!("nvidia/cu{cuda_major}"))
            }
            Product::Cuda => (format!("{name}[{MINIMAL}]=={version}"), format!("nvidia/cu{cuda_major}")),
            Product::Cudnn => (format!("{name}=={version}"), "nvidia/cudnn".into()),
        };
        let install = [
            "install",
            "--only-binary=:all:",
            "--no-compile",
            "--no-warn-conflicts",
            "--target",
            dir.as_str(),
            &wanted,
        ];
        (self.pip(&store::scratch(dir), &install), top.into())
    }
}
