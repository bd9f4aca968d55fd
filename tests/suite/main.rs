//! gpushim from the outside, against real toolchains.

#[path = "../support/mod.rs"]
mod support;

mod bazel;
mod cache;
mod clients;
mod cmake;
mod dispatch;
mod environment;
mod flags;
mod hip_debian;
mod host;
mod kernels;
mod layouts;
mod linking;
mod rocm_layouts;
mod roots;
mod settings;
mod targets;
