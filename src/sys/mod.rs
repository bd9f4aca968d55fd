//! The operating system: child processes, signals, cores and memory. Each has one owner here.

pub mod cores;
pub mod memory;
pub mod namespace;
pub mod process;
pub mod signals;
