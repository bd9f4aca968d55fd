//! Tables and nothing else. Each fact about an option, a kind of file, a release or a library is written down here once.

pub mod components;
pub mod cuda_files;
pub mod file_kinds;
pub mod gcc_options;
pub mod nvcc_options;
pub mod ptxas_options;
pub mod releases;
pub mod removed_names;
pub mod repairs;
pub mod retired_options;
pub mod rocm_files;
pub mod standard_paths;
#[cfg(test)]
mod starlark_tests;
mod table;
