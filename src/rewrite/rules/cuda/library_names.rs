//! Wheels ship `libcublas.so.13` and no `libcublas.so`.

use crate::model::args::Invocation;
use crate::model::args::lists::{path_option, to_linker};
use crate::rewrite::facts::cuda::CudaFacts;
use crate::rewrite::rules::{Changes, ensure};

pub fn apply(command: &Invocation, facts: &CudaFacts) -> Changes {
    let Some(names) = &facts.libraries.names else { return Ok(Vec::new()) };
    // The libraries' own dependencies are beside the real files, not beside the links.
    let dependencies = facts.libraries.loaded_from.iter().map(|dir| to_linker(format!("-rpath-link={dir}").as_bytes()));
    ensure(
        command,
        "these libraries are installed only under versioned names",
        [path_option("-L", names.as_str())].into_iter().chain(dependencies),
    )
}
