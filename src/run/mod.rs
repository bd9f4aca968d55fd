//! Carries out a plan, directly or through a compiler cache.

pub mod caches;
pub mod compile;
pub mod exec;
pub mod threads;
