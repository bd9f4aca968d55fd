//! Asks compilers and drivers about themselves, and remembers the answers.

pub mod amd;
pub mod cache;
pub mod content;
pub mod driver;
pub mod generated;
pub mod gpu;
pub mod host;
pub mod host_wrapper;
pub mod nvcc;
pub mod trial;
