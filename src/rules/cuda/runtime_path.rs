//! The loader does not know where conda and pip put a toolkit's shared libraries.

use crate::args::Invocation;
use crate::args::lists::to_linker;
use crate::discover::toolkit::Layout;
use crate::facts::cuda::CudaFacts;
use crate::rules::{Changes, ensure};

pub fn apply(command: &Invocation, facts: &CudaFacts) -> Changes {
    let is_private = matches!(facts.toolkit.layout, Layout::Conda | Layout::Wheel);
    let dirs = facts.libraries.loaded_from.iter().filter(|_| is_private);
    ensure(
        command,
        "the program loads the toolkit's libraries from here",
        dirs.map(|dir| to_linker(format!("-rpath={dir}").as_bytes())),
    )
}
