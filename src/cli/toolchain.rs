//! `gpushim toolchain`: what the CMake toolchain file asks.

use serde_json::{Value, json};

use crate::base::error::Result;
use crate::base::{report, text};
use crate::model::arch::dialects::{self, Dialect};
use crate::model::arch::{Request, amd, render};
use crate::model::args::{Arg, Invocation};
use crate::rewrite::facts::cuda_targets::TargetFacts;
use crate::rewrite::facts::hip::HipFacts;
use crate::toolkit::Machine;
use crate::toolkit::discover::root_record::Record;
use crate::toolkit::discover::toolkit::Toolkit;
use crate::toolkit::discover::{self, host_candidates, host_choice};
use crate::toolkit::root;

/// Print the root, compilers and targets as JSON, for the CMake toolchain file
#[derive(clap::Args)]
pub struct Args {
    /// The build's C++ compiler, which is made the host compiler if it works and none is named
    #[arg(long)]
    cxx: Option<String>,
    /// A list to expand and fit to the toolkit, in place of the default CUDA targets
    #[arg(long)]
    cuda_archs: Option<String>,
    /// The same for HIP
    #[arg(long)]
    hip_archs: Option<String>,
}

pub fn run(machine: &Machine, args: Args) -> Result<()> {
    let discovery = root::Discovery::of(machine)?;
    let contents = discovery.contents(machine);
    let compilers = (
        contents.toolkit.as_ref().map(|toolkit| toolkit.compiler.clone()),
        contents.rocm.as_ref().map(|rocm| rocm.compiler().to_owned()),
    );
    let own = machine
        .root
        .clone()
        .filter(|root| Record::read(root).is_ok_and(|record| (record.nvcc, record.hipcc) == compilers));
    let root = own.map_or_else(|| root::cached(machine, &contents), Ok)?;
    // A project that does not use a vendor must not fail for it, so errors are part of the answer.
    let part = |answer: Result<Value>| {
        answer
            .unwrap_or_else(|error| json!({"error": format!("{error}\n{}", error.fix.as_deref().unwrap_or_default())}))
    };
    let cuda = part(discovery.toolkit.and_then(|toolkit| cuda(machine, &toolkit, &args)));
    report::print_json(
        &json!({"root": root, "cuda": cuda, "hip": part(discovery.rocm.and_then(|rocm| hip(machine, rocm, &args)))}),
    )
}

fn cuda(machine: &Machine, toolkit: &Toolkit, args: &Args) -> Result<Value> {
    let mut command = Invocation::default();
    let is_named = host_candidates::preferred(machine, toolkit, &command).next().is_some_and(|first| first.is_named);
    command.args.extend(args.cxx.iter().filter(|_| !is_named).map(|cxx| Arg::option("-ccbin", cxx)));
    let host = host_choice::choose(machine, toolkit, &command)?;
    let facts = TargetFacts::gather(machine, &toolkit.capabilities(machine)?)?;
    let fitted = match args.cuda_archs.as_ref().filter(|_| facts.forced.is_none()) {
        Some(list) => facts.fit(&dialects::parse(list, Dialect::WithPtx)?)?,
        None => facts.chosen(Request::Native)?,
    };
    let replaced = if is_named && host.replaces.is_some() { host.notice() } else { None };
    let notice = text::join(replaced.into_iter().chain(fitted.losses), "; ");
    Ok(
        json!({"host_compiler": host.path, "architectures": render::cmake(&fitted.targets), "notice": notice, "library_dirs": text::join(toolkit.lib_dirs(), ";")}),
    )
}

fn hip(machine: &Machine, rocm: discover::rocm_install::Rocm, args: &Args) -> Result<Value> {
    let facts = HipFacts::gather(machine, rocm, false, &Invocation::default())?;
    let (targets, losses) = match args.hip_archs.as_ref().filter(|_| facts.forced.is_none()) {
        Some(list) => facts.hardware.fit(&amd::parse(list)?)?,
        None => facts.chosen()?,
    };
    Ok(json!({"rocm": facts.rocm.top, "architectures": text::join(targets, ";"), "notice": losses.join("; ")}))
}
