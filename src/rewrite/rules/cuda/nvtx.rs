//! NVTX 2 is gone from CUDA 12.9. NVTX 3 has the same headers in another folder, and needs no library.

use crate::model::args::lists::{Style, path_option, split, to_host};
use crate::model::args::nvcc_queries::linker_words;
use crate::model::args::{Arg, Invocation, Kind};
use crate::rewrite::facts::cuda::CudaFacts;
use crate::rewrite::facts::cuda_libraries::NVTX;
use crate::rewrite::rules::{Changes, ensure, translate_each};

pub fn apply(command: &Invocation, facts: &CudaFacts) -> Changes {
    let Some(nvtx3) = &facts.nvtx3 else { return Ok(Vec::new()) };
    let libraries = &facts.libraries;
    // NVTX 3 loads a profiler with dlopen, which older C libraries keep in libdl.
    let libdl = || vec![Arg::option("-l", "dl")];
    let mut changes = translate_each(command, "NVTX 3 needs no library", |arg| match arg.kind {
        Kind::Input => libraries.absent_nvtx.contains(&arg.words[0]).then(libdl),
        _ if !libraries.lacks_nvtx => None,
        _ if arg.is("-l") => {
            let names = split(arg.bytes(), Style::Paths);
            let kept = |name: &Vec<u8>| path_option("-l", if name == NVTX.as_bytes() { b"dl" } else { &name[..] });
            names.iter().any(|name| name == NVTX.as_bytes()).then(|| names.iter().map(kept).collect())
        }
        _ => (linker_words(arg) == [format!("-l{NVTX}").into_bytes()]).then(libdl),
    })?;
    changes.extend(ensure(command, "nvToolsExt.h has moved to nvtx3/", [to_host([format!("-idirafter{nvtx3}")])])?);
    Ok(changes)
}
