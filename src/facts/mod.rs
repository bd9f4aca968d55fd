//! Everything that rules need to know about the machine, gathered before any of them runs.

pub mod cuda;
pub mod cuda_libraries;
pub mod cuda_targets;

use crate::config::Origin;

/// A target list, with the setting or variable that holds it.
#[derive(Debug, Clone)]
pub struct Listed<T> {
    pub requests: Vec<T>,
    pub origin: Origin,
}
