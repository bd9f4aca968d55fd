//! nvcc tells inputs by suffix, and knows no `.so.1`.

use super::link_order::placeholder_input;
use crate::model::args::Invocation;
use crate::model::args::lists::to_linker;
use crate::model::args::nvcc_queries::{is_versioned_library, links_device_code};
use crate::rewrite::facts::cuda::CudaFacts;
use crate::rewrite::rules::{Change, Changes};

pub fn apply(command: &Invocation, facts: &CudaFacts) -> Changes {
    if !links_device_code(command) {
        return Ok(Vec::new());
    }
    let libraries: Vec<_> = command
        .args
        .iter()
        .enumerate()
        .filter(|(_, arg)| arg.name.is_empty() && is_versioned_library(arg.bytes()))
        .collect();
    let change = Change::silent("nvcc does not take a versioned library as an input").append(placeholder_input(
        command,
        libraries.len(),
        facts,
    ));
    libraries
        .into_iter()
        .fold(change, |change, (at, library)| change.replace(at, [to_linker(library.bytes())]))
        .if_any()
}
