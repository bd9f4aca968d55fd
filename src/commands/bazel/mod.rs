//! `gpushim bazel`: the work behind the Bazel module, whose Starlark is in `bazel/`.
//!
//! A build runs these steps in order:
//!
//! 1. [`discover`] runs when Bazel fetches the repository `@gpushim_local`. It alone sees the user's environment.
//! 2. [`toolkit`] turns the chosen compiler into outputs that Bazel can track, and [`library`] does so for a library.
//! 3. [`settings`] decides the targets and the host compiler, and writes them to a settings file.
//! 4. [`compile`] and [`device_link`] run the compiler with that file. Only their outputs are cached.

pub mod compile;
mod cxx_flags;
pub mod device_link;
pub mod discover;
pub mod library;
mod outputs;
mod sdk;
pub mod settings;
pub mod toolkit;
mod vendor;

pub use vendor::Vendor;
