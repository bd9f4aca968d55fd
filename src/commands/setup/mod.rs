//! Installs CUDA and cuDNN in the user's data directory, through conda or pip.

mod conda;
mod pip;
mod store;
mod verify;

use std::ffi::OsString;

use camino::{Utf8Path, Utf8PathBuf};

pub use self::store::remove;
use crate::base::error::{Error, Result};
use crate::base::version::Version;
use crate::base::{report, text};
use crate::toolkit::Machine;
use crate::toolkit::discover::installed::{FORMAT, Install, Product, Record};
use crate::toolkit::discover::{self, programs};
use crate::toolkit::probe::gpu;

#[derive(Debug, Clone, Copy, PartialEq, clap::ValueEnum)]
pub enum Route {
    /// conda-forge, through micromamba, mamba or conda
    Conda,
    /// NVIDIA's wheels from PyPI
    Pip,
}

pub struct Request {
    pub product: Product,
    pub version: Option<Version>,
    pub route: Option<Route>,
    /// With the libraries and profilers.
    pub full: bool,
}

/// How to install one thing.
pub struct Recipe {
    pub dir: Utf8PathBuf,
    pub record: Record,
    pub steps: Vec<Step>,
}

pub struct Step {
    pub command: Vec<OsString>,
    /// The install is good without it.
    pub is_optional: bool,
}

impl Step {
    fn new(command: impl IntoIterator<Item = impl Into<OsString>>) -> Self {
        Self { command: command.into_iter().map(Into::into).collect(), is_optional: false }
    }
}

/// A source of packages.
trait Channel {
    fn name(&self) -> &'static str;
    fn versions(&self, machine: &Machine, product: Product, cuda_major: u32) -> Result<Vec<Version>>;
    /// The steps that fill `dir`, and the top directory that they leave in it.
    fn steps(&self, dir: &Utf8Path, request: &Request, version: &Version, cuda_major: u32) -> (Vec<Step>, Utf8PathBuf);
}

impl Product {
    pub fn title(self) -> &'static str {
        if self == Self::Cuda { "CUDA" } else { "cuDNN" }
    }

    fn licence(self) -> &'static str {
        match self {
            Self::Cuda => "NVIDIA's CUDA Toolkit End User License Agreement, https://docs.nvidia.com/cuda/eula/",
            Self::Cudnn => {
                "NVIDIA's cuDNN Software License Agreement, https://docs.nvidia.com/deeplearning/cudnn/latest/reference/eula.html"
            }
        }
    }
}

/// For `--setup`: the pinned wheels, unless there is a toolkit or a setting names one.
pub fn ensure_toolkit(machine: &Machine) -> Result<()> {
    if machine.settings.nvcc.is_some() || discover::cuda::choose(machine).is_ok() {
        return Ok(());
    }
    let request = Request { product: Product::Cuda, version: None, route: Some(Route::Pip), full: false };
    install(machine, &recipe(machine, &request)?).map(|_| ())
}

pub fn recipe(machine: &Machine, request: &Request) -> Result<Recipe> {
    let channel: Box<dyn Channel> = match (request.route, programs::conda(&machine.context)) {
        (Some(Route::Conda) | None, Some(client)) => Box::new(conda::Conda { client }),
        (Some(Route::Conda), None) => {
            return Err(Error::new("micromamba, mamba and conda are all missing from PATH")
                .fix("install one of them, or use --via pip"));
        }
        _ => Box::new(pip::Pip::find(machine)?),
    };
    let for_cuda = match request.product {
        Product::Cuda => None,
        Product::Cudnn => Some(discover::cuda::choose(machine)?.0.capabilities(machine)?.version.major()),
    };
    let pinned: Version = pip::PINNED_CUDA.parse()?;
    let version = match (&request.version, request.product, channel.name()) {
        // The tested set serves for any version that it is one of.
        (wanted, Product::Cuda, "pip") if wanted.iter().all(|wanted| pinned.is_a(wanted)) => pinned,
        (wanted, product, _) => {
            let wanted =
                wanted.clone().or_else(|| (product == Product::Cuda).then(|| major_for_this_gpu(machine)).flatten());
            newest(&*channel, product, wanted.as_ref(), channel.versions(machine, product, for_cuda.unwrap_or(0))?)?
        }
    };
    let cuda_major = for_cuda.unwrap_or(version.major());
    let suffix =
        for_cuda.map(|major| format!("-cuda{major}")).or(request.full.then(|| "-full".into())).unwrap_or_default();
    let dir = store::home(machine)?.join(format!(
        "{}-{version}-{}{suffix}",
        request.product.title().to_lowercase(),
        channel.name()
    ));
    let (steps, top) = channel.steps(&dir, request, &version, cuda_major);
    Ok(Recipe { dir, record: Record { format: FORMAT, product: request.product, version, cuda_major, top }, steps })
}

/// CUDA 12, where the GPU or its driver is too old for 13.
fn major_for_this_gpu(machine: &Machine) -> Option<Version> {
    let detection = gpu::detect(machine).ok()?;
    let is_old = detection.archs().iter().any(|arch| *arch < crate::model::arch::Arch::TURING)
        || detection.newest_cuda().is_some_and(|cuda| cuda.major() < 13);
    is_old.then(|| "12".parse().ok()).flatten()
}

fn newest(
    channel: &dyn Channel,
    product: Product,
    wanted: Option<&Version>,
    mut versions: Vec<Version>,
) -> Result<Version> {
    versions.sort();
    versions.dedup();
    versions.iter().rfind(|version| wanted.is_none_or(|wanted| version.is_a(wanted))).cloned().ok_or_else(|| {
        let wanted = wanted.map(Version::to_string).unwrap_or_default();
        let other =
            if channel.name() == "pip" { "--via conda (wheels hold nvcc only from CUDA 13 on)" } else { "--via pip" };
        Error::new(format!(
            "{} has no {} {wanted}; it has: {}",
            channel.name(),
            product.title(),
            text::join(&versions, " ")
        ))
        .fix(format!("choose one of those, or try {other}"))
    })
}

pub fn install(machine: &Machine, recipe: &Recipe) -> Result<Install> {
    let Record { product, version, .. } = &recipe.record;
    store::install(machine, recipe, |install| {
        report::notice("checking the install with a real compile");
        verify::compile_with(machine, install)
    })
    .map_err(|error| error.within(format_args!("{} {version} was not installed", product.title())))
}
