//! `gpushim bazel`: the work behind the Bazel module, whose Starlark is in `bazel/`.
//!
//! A build runs these steps in order:
//!
//! 1. [`discover`] runs when Bazel fetches a repository. It alone sees the user's environment.
//! 2. [`toolkit`] turns the chosen compiler into outputs that Bazel can track, and [`library`] does so for a library.
//! 3. [`settings`] decides the targets and the host compiler, and writes them to a settings file. [`legacy`] edits
//!    the headers if that flag is set.
//! 4. [`compile`] and [`device_link`] run the compiler with that file.
//!    [`clang`] has what differs if that is the compiler.
//!
//! A hermetic toolkit is files that Bazel tracks already, so it needs no search and no second step.

mod clang;
pub mod compile;
pub mod compile_action;
mod compilers;
mod cxx_flags;
pub mod device_link;
pub mod discover;
pub mod legacy;
pub mod library;
mod modules;
mod outputs;
mod sdk;
pub mod settings;
pub mod toolkit;
mod warnings;
