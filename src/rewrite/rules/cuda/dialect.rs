//! `-std=gnu++17`, draft names such as `c++2a`, and C dialects: nvcc refuses them all.

use crate::model::args::lists::to_host;
use crate::model::args::nvcc_queries::cuda_sources;
use crate::model::args::{Arg, Invocation};
use crate::rewrite::facts::cuda::CudaFacts;
use crate::rewrite::rules::{Change, Changes};

/// The other names of C++ standards, each with the one that nvcc uses.
const ALIASES: [(&str, &str); 7] =
    [("98", "03"), ("0x", "11"), ("1y", "14"), ("1z", "17"), ("2a", "20"), ("2b", "23"), ("2c", "26")];
/// How the names of C dialects start.
const C_FAMILIES: [&str; 3] = ["c", "gnu", "iso9899:"];

pub fn apply(command: &Invocation, facts: &CudaFacts) -> Changes {
    let last_cxx = command.all("-std").rfind(|(_, arg)| arg.text().contains("++")).map(|(at, _)| at);
    let mut changes = Vec::new();
    for (at, arg) in command.all("-std") {
        let name = arg.text();
        if nvcc_knows(facts, name) {
            continue;
        }
        let replacement = match name.split_once("++") {
            // A later dialect overrides this one.
            Some(("c" | "gnu", _)) if Some(at) != last_cxx => Vec::new(),
            Some(("c" | "gnu", year)) => cxx_dialect(command, facts, name, year),
            None if C_FAMILIES.iter().any(|family| name.starts_with(family)) => vec![for_host(name)],
            _ => continue,
        };
        // A standard that is too new for this nvcc has no other name, and is left to fail.
        if replacement.as_slice() != std::slice::from_ref(arg) {
            changes.push(Change::silent("nvcc knows dialects only as c++NN").replace(at, replacement));
        }
    }
    Ok(changes)
}

/// The arguments that select the C++ dialect `name`, whose part after `++` is `year`.
fn cxx_dialect(command: &Invocation, facts: &CudaFacts, name: &str, year: &str) -> Vec<Arg> {
    let year = ALIASES.iter().find(|(alias, _)| *alias == year).map_or(year, |(_, year)| year);
    let standard = format!("c++{year}");
    // With no CUDA source, only the host compiler has to accept the dialect.
    if !nvcc_knows(facts, &standard) && cuda_sources(command).next().is_none() {
        return vec![for_host(name)];
    }
    let mut args = vec![Arg::assignment("-std", standard)];
    if name.starts_with("gnu") {
        args.push(for_host(name));
    }
    args
}

fn nvcc_knows(facts: &CudaFacts, name: &str) -> bool {
    facts.nvcc.dialects.iter().any(|known| known == name)
}

fn for_host(name: &str) -> Arg {
    to_host([format!("-std={name}")])
}
