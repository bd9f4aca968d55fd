//! Plans an nvcc command.

use std::ffi::OsString;

use camino::Utf8PathBuf;

use crate::base::error::Result;
use crate::model::arch::gencode;
use crate::model::args::nvcc::Parser;
use crate::model::args::nvcc_queries::{Phase, cuda_sources, phase};
use crate::model::args::{Arg, Invocation};
use crate::model::plan::{Applied, Plan, Work};
use crate::rewrite::facts::cuda::CudaFacts;
use crate::rewrite::rules::{self, AT_FILE, TOOLKIT_ROOT};
use crate::toolkit::discover::root_record::Record;
use crate::toolkit::probe::cache::nvcc_can_name;
use crate::toolkit::{Machine, discover, probe, root};

pub fn plan(machine: &Machine, arguments: &[OsString]) -> Result<Plan> {
    let (toolkit, _) = discover::cuda::choose(machine)?;
    if !machine.settings.allows("all") {
        return Ok(Plan::verbatim(&toolkit.compiler, arguments));
    }
    let nvcc = toolkit.capabilities(machine)?;
    let arity = |name: &str| probe::nvcc::arity(machine, &toolkit.compiler, &toolkit.identity, &nvcc.version, name);
    let mut parser = Parser::new(&arity, machine.settings.allows(AT_FILE));
    let mut command = parser.parse(&machine.context, arguments)?;
    let mut changes = super::at_file_notes(parser.at_files);
    if phase(&command) == Phase::Query {
        return Ok(Plan::new(&toolkit.compiler, command, changes));
    }
    let facts = CudaFacts::gather(machine, toolkit, nvcc, &command)?;
    changes.extend(rules::rewrite(rules::cuda::RULES, &mut command, &facts, &machine.settings)?);
    let work = work(&facts, &command);
    let root = root_to_report(machine, &facts, &command);
    changes.extend(root.iter().map(|root| {
        Applied::note(TOOLKIT_ROOT, format!("nvcc reports {root} as its toolkit, where tools find every part"))
    }));
    Ok(Plan {
        work,
        argv0: root.map(|root| root.join("bin/nvcc")),
        ..Plan::new(&facts.toolkit.compiler, command, changes)
    })
}

fn work(facts: &CudaFacts, command: &Invocation) -> Work {
    let (toolkit, phase) = (&facts.toolkit, phase(command));
    // Probes read the sub-commands, and a cache or threads would hide or shuffle them.
    let is_watched = command.has_any(&["-v", "-dryrun", "-keep", "-save-temps"]);
    let can_fork = !is_watched
        && !command.has_any(&["-t", "-jobserver"])
        && matches!(phase, Phase::Compile | Phase::Link)
        && cuda_sources(command).next().is_some();
    let targets = facts.targets.hardware.expand(&gencode::requested(command).unwrap_or_default());
    let programs = ["bin/nvcc", "bin/ptxas", "bin/cudafe++", "bin/fatbinary", "nvvm/bin/cicc", "bin/cicc"]
        .map(|program| toolkit.top.join(program));
    let host = facts.host.iter().flat_map(|host| [host.path.clone()].into_iter().chain(host.identity.backend.clone()));
    // Caches know `-o FILE` alone, and would store the object under another name or look for it elsewhere.
    let hides_output = |arg: &Arg| {
        arg.words[0] != "-o"
            && ["-o", "--output-"].iter().any(|start| arg.words[0].as_encoded_bytes().starts_with(start.as_bytes()))
    };
    Work {
        tools: [toolkit.compiler.clone(), toolkit.libdevice.clone()].into_iter().chain(programs).chain(host).collect(),
        is_cacheable: !is_watched
            && matches!(phase, Phase::Compile | Phase::Ptx | Phase::Cubin)
            && !command.has("-lib")
            && !command.args.iter().any(hides_output),
        parallelism: if can_fork {
            crate::base::text::unique(targets.iter().map(|target| target.arch)).len()
        } else {
            1
        },
        preprocesses_in_part: command.has("-E"),
    }
}

/// nvcc takes its toolkit from argv[0], and prints it under `-v`, which is how CMake and others learn of it.
fn root_to_report(machine: &Machine, facts: &CudaFacts, command: &Invocation) -> Option<Utf8PathBuf> {
    let toolkit = &facts.toolkit;
    let is_native = facts.host.as_ref().is_none_or(|host| host.identity.cpu() == std::env::consts::ARCH)
        && !command.has("-target-dir");
    if !command.has_any(&["-v", "-dryrun"])
        || !is_native
        || !toolkit.compiler.starts_with(toolkit.bin())
        || !machine.settings.allows(TOOLKIT_ROOT)
    {
        return None;
    }
    let is_for_toolkit =
        |root: &&Utf8PathBuf| Record::read(root).is_ok_and(|record| record.nvcc.as_ref() == Some(&toolkit.compiler));
    let is_cmakes_probe = || {
        command.inputs().any(|input| {
            ["__cmake_determine_cuda", "CMakeCUDACompilerId.cu"].iter().any(|name| input.text().ends_with(name))
        })
    };
    let own = machine.root.as_ref().filter(is_for_toolkit).cloned();
    own.or_else(|| {
        is_cmakes_probe().then(|| root::cached(machine, &root::Contents::cuda(machine, toolkit)).ok()).flatten()
    })
    .filter(|root| nvcc_can_name(root))
}
