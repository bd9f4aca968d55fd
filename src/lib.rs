//! A drop-in `nvcc` and `hipcc`. The interface is the command line; see the README.
//!
//! Each folder may use only the ones that come before it in `docs/development.md`, and a test checks that.

mod base;
mod catalog;
mod cli;
mod commands;
mod diagnose;
#[cfg(fuzzing)]
pub mod fuzzing;
mod model;
mod rewrite;
mod run;
mod settings;
mod store;
mod sys;
mod toolkit;

use std::process::ExitCode;

/// The exit code of any Rust program that panics.
const PANICKED: i32 = 101;

/// Runs gpushim with this process's arguments and environment, and ends the process.
pub fn main() -> ! {
    sys::streams::keep_closed_ones_unusable();
    sys::signals::ignore_broken_pipes();
    // Unwinding removes temporary files, and happens only if something catches the panic.
    let Ok(code) = std::panic::catch_unwind(run) else { std::process::exit(PANICKED) };
    // An `ExitCode` does not give its number away.
    let number = (0..=u8::MAX).find(|number| ExitCode::from(*number) == code);
    std::process::exit(number.map_or(PANICKED, i32::from))
}

fn run() -> ExitCode {
    let words: Vec<_> = std::env::args_os().collect();
    cli::dispatch(&words).unwrap_or_else(|error| {
        base::report::error(&error);
        ExitCode::FAILURE
    })
}
