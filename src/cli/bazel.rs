//! `gpushim bazel`.

pub use crate::commands::bazel::{Args, run};
