//! `-std=gnu++17`, draft names such as `c++2a`, and C dialects.

use crate::model::args::lists::to_host;
use crate::model::args::nvcc_queries::cuda_sources;
use crate::model::args::{Arg, Invocation};
use crate::rewrite::facts::cuda::CudaFacts;
use crate::rewrite::rules::{Change, Changes};

const DRAFTS: [(&str, &str); 7] =
    [("98", "03"), ("0x", "11"), ("1y", "14"), ("1z", "17"), ("2a", "20"), ("2b", "23"), ("2c", "26")];

pub fn apply(command: &Invocation, facts: &CudaFacts) -> Changes {
    let is_known = |name: &str| facts.nvcc.dialects.iter().any(|known| known == name);
    let last_cxx = command.all("-std").rfind(|(_, arg)| arg.text().contains("++")).map(|(at, _)| at);
    let translate = |(at, arg): (usize, &Arg)| {
        let name = arg.text();
        let for_host = to_host([format!("-std={name}")]);
        let with = match name.split_once("++") {
            _ if is_known(name) => return None,
            Some((family @ ("c" | "gnu"), year)) => {
                let year = DRAFTS.iter().find(|(draft, _)| *draft == year).map_or(year, |(_, year)| year);
                let standard = Arg::assignment("-std", format!("c++{year}"));
                match family {
                    _ if Some(at) != last_cxx => Vec::new(),
                    // With no CUDA source, the dialect is the host compiler's alone to accept.
                    _ if !is_known(standard.text()) && cuda_sources(command).next().is_none() => vec![for_host],
                    "gnu" => vec![standard, for_host],
                    _ if standard == *arg => return None,
                    _ => vec![standard],
                }
            }
            None if ["c", "gnu", "iso9899:"].iter().any(|family| name.starts_with(family)) => vec![for_host],
            _ => return None,
        };
        Some(Change::silent("nvcc knows dialects only as c++NN").replace(at, with))
    };
    Ok(command.all("-std").filter_map(translate).collect())
}
