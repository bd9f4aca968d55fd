//! Parts of a toolkit that nvcc does not search: the HPC SDK's `math_libs`, and wheels' folders.

use crate::model::args::Invocation;
use crate::model::args::lists::path_option;
use crate::model::args::nvcc_queries::links_device_code;
use crate::rewrite::facts::cuda::CudaFacts;
use crate::rewrite::rules::{Changes, ensure};
use crate::toolkit::discover::toolkit::Layout;

pub fn apply(command: &Invocation, facts: &CudaFacts) -> Changes {
    let (toolkit, found) = (&facts.toolkit, &facts.libraries);
    let includes =
        found.include_dirs.iter().filter(|dir| **dir != toolkit.include || toolkit.include_is_unknown_to_nvcc());
    // CUDA 13.0's wheel has `lib`, and a profile that names `lib64`.
    let libs = found.lib_dirs.iter().filter(|dir| **dir != toolkit.lib || toolkit.layout == Layout::Wheel);
    let libs = links_device_code(command).then_some(libs).into_iter().flatten();
    let paths =
        includes.map(|dir| path_option("-I", dir.as_str())).chain(libs.map(|dir| path_option("-L", dir.as_str())));
    ensure(command, "nvcc does not search this part of the toolkit", paths)
}
