//! The Bazel module, under real Bazel.
