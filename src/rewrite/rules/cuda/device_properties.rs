//! Under `legacy`, a compile finds the headers in which `cudaDeviceProp` has CUDA 12's fields before the toolkit's own.

use crate::model::args::Invocation;
use crate::model::args::lists::{Style, path_option, split, to_host};
use crate::model::args::nvcc_queries::listed;
use crate::rewrite::facts::cuda::CudaFacts;
use crate::rewrite::rules::{Change, Changes};

pub fn apply(command: &Invocation, facts: &CudaFacts) -> Changes {
    let Some(legacy) = &facts.legacy else {
        return Ok(Vec::new());
    };
    let edited = legacy.include.as_str().as_bytes();
    let mut change = Change::silent("`legacy` asks for the fields that CUDA 13 took from cudaDeviceProp");
    for (at, arg) in command.args.iter().enumerate().filter(|(_, arg)| arg.is("-I") || arg.is("-isystem")) {
        let mut dirs = split(arg.bytes(), Style::Paths);
        if let Some(place) = dirs.iter().position(|dir| legacy.unedited_includes.contains(dir)) {
            dirs.insert(place, edited.to_vec());
            change = change.replace(at, dirs.iter().map(|dir| path_option(&arg.name, dir)));
        }
    }
    let forwarded = to_host([format!("-I{}", legacy.include)]);
    if legacy.forwards_unedited
        && !command.args.contains(&forwarded)
        && let Some(at) = command.args.iter().position(|arg| arg.is("-Xcompiler"))
    {
        change = change.replace(at, [forwarded, command.args[at].clone()]);
    }
    // nvcc names the toolkit's directory with `-I`, which is searched before every `-isystem`. So if the edited
    // headers may be a system directory, the toolkit's is made one too, and comes after.
    let mut last = vec![path_option("-I", edited)];
    if command.has("-isystem") && listed(command, "-isystem").iter().any(|dir| legacy.names_headers(dir)) {
        last = vec![path_option("-isystem", edited), path_option("-isystem", facts.toolkit.include.as_str())];
    }
    let mut changes = change.append(command.lacking(last)).if_any()?;
    changes.extend(legacy.stale_notice.iter().map(Change::aloud));
    Ok(changes)
}
