//! Carries out a plan, directly, through a compiler cache or step by step, and tries again after a failure that can be mended.

pub mod caches;
pub mod command_line;
pub mod compile;
pub mod downloads;
pub mod exec;
pub mod host;
pub mod journal;
mod language;
pub mod linker;
pub mod notices;
pub mod program;
pub mod retry;
pub mod steps;
pub mod threads;
