//! Lets `-lcuda` and `-lnvidia-ml` link on a machine with no driver.
//!
//! The directory never goes on the run path, since a program that loaded a stub could not use a GPU.

use crate::model::args::Invocation;
use crate::model::args::lists::path_option;
use crate::rewrite::facts::cuda::CudaFacts;
use crate::rewrite::rules::{Changes, ensure};

pub fn apply(command: &Invocation, facts: &CudaFacts) -> Changes {
    let dirs = facts.libraries.driver_dirs.iter().map(|dir| path_option("-L", dir.as_str()));
    ensure(command, "the driver's libraries are found here at link time only", dirs)
}
