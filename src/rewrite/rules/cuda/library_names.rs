//! Wheels ship `libcublas.so.13` and no `libcublas.so`, so the linker fails with "cannot find -lcublas".

use crate::model::args::Invocation;
use crate::model::args::lists::{path_option, to_linker};
use crate::rewrite::facts::cuda::CudaFacts;
use crate::rewrite::rules::{Changes, ensure};

pub fn apply(command: &Invocation, facts: &CudaFacts) -> Changes {
    let Some(plain_names) = &facts.libraries.plain_names else {
        return Ok(Vec::new());
    };
    let mut args = vec![path_option("-L", plain_names.as_str())];
    // The libraries' own dependencies are beside the real files, not beside the links.
    for dir in &facts.libraries.loaded_from {
        args.push(to_linker(format!("-rpath-link={dir}").as_bytes()));
    }
    ensure(command, "these libraries are installed only under versioned names", args)
}
