//! NVTX 2 is gone from CUDA 12.9. NVTX 3 has the same headers in another folder, and needs no library.

use crate::model::args::lists::{Style, path_option, split, to_host};
use crate::model::args::nvcc_queries::linker_words;
use crate::model::args::{Arg, Invocation, Kind};
use crate::rewrite::facts::cuda::CudaFacts;
use crate::rewrite::facts::cuda_libraries::{Libraries, NVTX};
use crate::rewrite::rules::{Changes, ensure, translate_each};

/// NVTX 3 loads a profiler with `dlopen`, which older C libraries keep in libdl.
const REPLACEMENT: &str = "dl";

pub fn apply(command: &Invocation, facts: &CudaFacts) -> Changes {
    let Some(nvtx3) = &facts.nvtx3 else {
        return Ok(Vec::new());
    };
    let mut changes = translate_each(command, "NVTX 3 needs no library", |arg| without_nvtx(arg, &facts.libraries))?;
    // The folder is searched last, so a project's own copy of the header still wins.
    let search_last = to_host([format!("-idirafter{nvtx3}")]);
    changes.extend(ensure(command, "nvToolsExt.h has moved to nvtx3/", [search_last])?);
    Ok(changes)
}

/// The replacement for an argument that names the missing library.
fn without_nvtx(arg: &Arg, libraries: &Libraries) -> Option<Vec<Arg>> {
    if arg.is("-l") && libraries.lacks_nvtx {
        return list_without_nvtx(arg);
    }
    let names_missing_library = if arg.kind == Kind::Input {
        libraries.absent_nvtx.contains(&arg.words[0])
    } else {
        libraries.lacks_nvtx && linker_words(arg) == [format!("-l{NVTX}").into_bytes()]
    };
    if names_missing_library { Some(vec![Arg::option("-l", REPLACEMENT)]) } else { None }
}

fn list_without_nvtx(arg: &Arg) -> Option<Vec<Arg>> {
    let mut names = split(arg.bytes(), Style::Paths);
    if !names.iter().any(|name| name == NVTX.as_bytes()) {
        return None;
    }
    for name in &mut names {
        if name == NVTX.as_bytes() {
            *name = REPLACEMENT.into();
        }
    }
    Some(names.iter().map(|name| path_option("-l", name)).collect())
}
