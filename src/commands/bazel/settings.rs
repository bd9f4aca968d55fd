//! Decides the targets and the host compiler once, so that no compile has to look at the machine.

use camino::{Utf8Path, Utf8PathBuf};

use super::vendor::{Sdk, Vendor};
use super::{cxx_flags, outputs};
use crate::base::error::{Error, ErrorContext, Result};
use crate::base::{report, text};
use crate::model::arch::amd::{self, Gfx};
use crate::model::arch::dialects::{self, Dialect};
use crate::model::arch::{Request, render};
use crate::model::args::lists::{path_option, to_host};
use crate::model::args::{Arg, Invocation};
use crate::rewrite::facts::Listed;
use crate::rewrite::facts::cuda::HOST_COMPILER;
use crate::rewrite::facts::cuda_targets::TargetFacts;
use crate::rewrite::facts::hip::HipFacts;
use crate::settings::config::Origin;
use crate::toolkit::Machine;
use crate::toolkit::discover::host_choice;
use crate::toolkit::discover::rocm_install::Rocm;
use crate::toolkit::discover::toolkit::Toolkit;
use crate::toolkit::probe::gpu;

/// Write the settings file of the compile actions
#[derive(clap::Args)]
pub struct Args {
    #[arg(long, value_enum)]
    vendor: Vendor,
    /// The value of --cuda_archs or --hip_archs
    #[arg(long, default_value = "")]
    archs: String,
    /// The GPUs that the fetch found
    #[arg(long, default_value = "")]
    gpus: String,
    /// The C++ toolchain's compiler
    #[arg(long)]
    cxx: String,
    #[arg(long)]
    cxx_flag: Vec<String>,
    /// Output: the settings file
    #[arg(long)]
    output: Utf8PathBuf,
    /// Output: the host compiler, and headers mended for it
    #[arg(long)]
    host: Utf8PathBuf,
}

pub fn run(machine: &Machine, args: Args) -> Result<()> {
    let sdk = args.vendor.choose(machine)?;
    let mut table = toml::toml! { threads = 1
    reproducible = true };
    let mut set = |key: &str, value: toml::Value| table.insert(key.into(), value);
    let mut disabled = vec![gpu::DETECTION];
    set(args.vendor.key(), sdk.compiler().as_str().into());
    match sdk {
        Sdk::Cuda(toolkit) => {
            set("arch", cuda_targets(machine, &toolkit, &args)?.into());
            let (flags, is_settled) = host_flags(machine, &toolkit, &args)?;
            set("nvcc_prepend_flags", text::shell_line(flags.iter().flat_map(|arg| &arg.words)).into());
            disabled.extend(is_settled.then_some(HOST_COMPILER));
        }
        Sdk::Hip(rocm) => drop(set("hip_arch", hip_targets(machine, rocm, &args)?.into())),
    }
    set("disable", disabled.into());
    outputs::write_settings(&args.output, &table)
}

impl Args {
    /// The list in Bazel's flag, if it has one.
    fn listed<T>(&self, parse: impl Fn(&str) -> Result<Vec<T>>) -> Option<Listed<T>> {
        let origin = Origin::Variable(self.flag().into());
        (!self.archs.trim().is_empty()).then(|| Listed { requests: parse(&self.archs), origin })
    }

    fn flag(&self) -> &'static str {
        if self.vendor == Vendor::Cuda { "--cuda_archs" } else { "--hip_archs" }
    }

    /// Says which flag a failure comes from, or which one would mend it.
    fn blame(&self, error: Error) -> Error {
        let flag = self.flag();
        error.within(if self.archs.trim().is_empty() { format!("with no {flag}") } else { flag.into() })
    }
}

fn cuda_targets(machine: &Machine, toolkit: &Toolkit, args: &Args) -> Result<String> {
    let mut facts = TargetFacts::gather(machine, &toolkit.capabilities(machine)?)?;
    let gpu = |name: &str| name.parse().map_err(|_| Error::new(format!("`{name}` in the toolchain's gpus is no GPU")));
    facts.hardware.gpus = dialects::items(&args.gpus).map(gpu).collect::<Result<_>>()?;
    facts.default = args.listed(|list| dialects::parse(list, Dialect::Any)).or(facts.default);
    let unlisted = if facts.hardware.gpus.is_empty() { Request::Portable } else { Request::Native };
    let fitted = facts.chosen(unlisted).map_err(|error| args.blame(error))?;
    fitted.losses.iter().for_each(report::notice);
    Ok(render::bazel(&fitted.targets))
}

fn hip_targets(machine: &Machine, rocm: Rocm, args: &Args) -> Result<String> {
    let mut facts = HipFacts::gather(machine, rocm, false, &Invocation::default())?;
    facts.hardware.gpus = dialects::items(&args.gpus).map(Gfx::parse).collect::<Result<_>>()?;
    facts.default = args.listed(amd::parse).or(facts.default);
    let is_portable = facts.default.is_none() && facts.forced.is_none() && facts.hardware.gpus.is_empty();
    let chosen = if is_portable { facts.hardware.fit(&[amd::Request::Portable]) } else { facts.chosen() };
    let (targets, losses) = chosen.map_err(|error| args.blame(error))?;
    losses.iter().for_each(report::notice);
    Ok(text::join(targets, ";"))
}

/// The flags that give nvcc a working host compiler, and whether they are all it takes.
fn host_flags(machine: &Machine, toolkit: &Toolkit, args: &Args) -> Result<(Vec<Arg>, bool)> {
    let mut command = Invocation::default();
    command.args.push(Arg::option("-ccbin", &args.cxx));
    command.args.extend(cxx_flags::for_nvcc(&args.cxx_flag));
    let host = host_choice::choose(machine, toolkit, &command).map_err(|error| error.within("the C++ toolchain"))?;
    host.notice().into_iter().for_each(report::notice);
    outputs::link_all(&args.host, [&host.path].into_iter().chain(&host.identity.backend))?;

    // A toolchain that Bazel fetched is under the working directory, which differs between checkouts.
    let here = std::env::current_dir().context("find the working directory")?;
    let mut flags = vec![Arg::option("-ccbin", host.path.strip_prefix(&here).unwrap_or(&host.path))];
    let repairs = host.repairs;
    // An old clang gets its libstdc++ from a prefix in gpushim's cache, so there each compile makes its own repairs.
    if repairs.library_flags.iter().any(|flag| flag.starts_with("--gcc-toolchain")) {
        return Ok((flags, false));
    }
    flags.extend(repairs.allow_unsupported.then(|| Arg::flag("-allow-unsupported-compiler")));
    flags.extend((!repairs.library_flags.is_empty()).then(|| to_host(&repairs.library_flags)));
    if let Some((tree, _)) = &repairs.headers {
        let copy = Utf8Path::join(&args.host, "include");
        outputs::copy_tree(tree, &copy)?;
        flags.push(path_option("-I", copy.as_str()));
    }
    Ok((flags, true))
}
