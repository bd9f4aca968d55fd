//! The loader does not know where conda and pip put a toolkit's shared libraries.

use crate::model::args::Invocation;
use crate::model::args::lists::to_linker;
use crate::rewrite::facts::cuda::CudaFacts;
use crate::rewrite::rules::{Changes, ensure};
use crate::toolkit::discover::toolkit::Layout;

pub fn apply(command: &Invocation, facts: &CudaFacts) -> Changes {
    let is_private = matches!(facts.toolkit.layout, Layout::Conda | Layout::Wheel);
    let dirs = facts.libraries.loaded_from.iter().filter(|_| is_private);
    ensure(
        command,
        "the program loads the toolkit's libraries from here",
        dirs.map(|dir| to_linker(format!("-rpath={dir}").as_bytes())),
    )
}
