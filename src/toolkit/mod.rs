//! What is installed on this machine: probes and their cache, the search for toolkits and compilers, and roots.

pub mod discover;
pub mod legacy;
mod machine;
pub mod probe;
pub mod root;

pub use self::machine::{Machine, PROBING};
