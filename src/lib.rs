//! A drop-in `nvcc` and `hipcc`. The interface is the command line; see the README.

mod arch;
mod args;
mod caches;
mod cli;
mod config;
mod context;
mod discover;
mod doctor;
mod error;
mod exec;
mod exported;
mod facts;
mod files;
#[cfg(fuzzing)]
pub mod fuzzing;
mod images;
mod plan;
mod planner;
mod probe;
mod report;
mod root;
mod rules;
mod selftest;
mod setup;
mod text;
mod threads;
mod version;

/// Runs gpushim with this process's arguments and environment.
pub fn main() -> std::process::ExitCode {
    cli::dispatch(&std::env::args_os().collect::<Vec<_>>()).unwrap_or_else(|error| {
        report::error(&error);
        std::process::ExitCode::FAILURE
    })
}
