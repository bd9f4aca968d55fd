//! GCC's `-Werror` and `-Werror=NAME` collide with nvcc's option of that name.

use crate::model::args::lists::to_host;
use crate::model::args::{Invocation, Kind};
use crate::rewrite::facts::cuda::CudaFacts;
use crate::rewrite::rules::{Changes, translate_each};

pub fn apply(command: &Invocation, facts: &CudaFacts) -> Changes {
    let is_nvccs = |kind: &str| facts.nvcc.error_kinds.iter().any(|known| known == kind.trim_matches('"'));
    translate_each(command, "this -Werror is the host compiler's", |arg| {
        let is_bare = arg.kind == Kind::Foreign && arg.name == "-Werror";
        let is_assigned = arg.is("-Werror") && arg.words[0].as_encoded_bytes().starts_with(b"-Werror=");
        (is_bare || (is_assigned && !arg.text().split(',').any(is_nvccs))).then(|| vec![to_host(&arg.words)])
    })
}
