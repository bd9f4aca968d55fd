//! Uses a private include tree whose math declarations agree with a newer glibc's.

use crate::model::args::Invocation;
use crate::model::args::lists::{Style, path_option, split};
use crate::rewrite::facts::cuda::CudaFacts;
use crate::rewrite::rules::{Change, Changes};

pub fn apply(command: &Invocation, facts: &CudaFacts) -> Changes {
    let Some((tree, functions)) = facts.host.as_ref().and_then(|host| host.repairs.headers.as_ref()) else {
        return Ok(Vec::new());
    };
    let include = path_option("-I", tree.as_str());
    if command.args.contains(&include) {
        return Ok(Vec::new());
    }
    let change = Change::silent(format!(
        "the C library declares {} differently from the toolkit",
        crate::base::text::join(functions, ", ")
    ));
    // It goes where the toolkit's headers would be found, so that the build's own still come first.
    for (at, arg) in command.all("-I") {
        let dirs = split(arg.bytes(), Style::Paths);
        if let Some(place) = dirs.iter().position(|dir| facts.toolkit_includes.contains(dir)) {
            let mut includes: Vec<_> = dirs.iter().map(|dir| path_option("-I", dir)).collect();
            includes.insert(place, include);
            return change.replace(at, includes).if_any();
        }
    }
    change.append([include]).if_any()
}
