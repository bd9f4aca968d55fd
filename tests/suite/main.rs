//! gpushim from the outside, against real toolchains.

#[path = "../support/mod.rs"]
mod support;

mod cache;
mod dispatch;
mod flags;
mod host;
mod kernels;
mod layouts;
mod linking;
mod settings;
mod targets;
