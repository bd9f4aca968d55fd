//! Plans an nvcc command.

use std::ffi::OsString;

use crate::args::nvcc::Parser;
use crate::args::nvcc_queries::{Phase, phase};
use crate::discover;
use crate::error::Result;
use crate::facts::cuda::CudaFacts;
use crate::plan::{Applied, Plan};
use crate::probe::{self, Machine};
use crate::rules::{self, AT_FILE};

pub fn plan(machine: &Machine, arguments: &[OsString]) -> Result<Plan> {
    let (toolkit, _) = discover::cuda::choose(machine)?;
    if !machine.settings.allows("all") {
        return Ok(Plan::verbatim(&toolkit.compiler, arguments));
    }
    let nvcc = toolkit.capabilities(machine)?;
    let arity = |name: &str| probe::nvcc::arity(machine, &toolkit.compiler, &toolkit.identity, &nvcc.version, name);
    let mut parser = Parser::new(&arity, machine.settings.allows(AT_FILE));
    let mut command = parser.parse(&machine.context, arguments)?;
    let expanded = |file| Applied {
        rule: AT_FILE,
        reason: "nvcc does not read @files".into(),
        is_notice: false,
        removed: vec![file],
        added: Vec::new(),
    };
    let mut changes: Vec<_> = parser.at_files.into_iter().map(expanded).collect();
    if phase(&command) == Phase::Query {
        return Ok(Plan::new(&toolkit.compiler, command, changes));
    }
    let facts = CudaFacts::gather(machine, toolkit, nvcc, &command)?;
    changes.extend(rules::rewrite(rules::cuda::RULES, &mut command, &facts, &machine.settings)?);
    Ok(Plan::new(&facts.toolkit.compiler, command, changes))
}
