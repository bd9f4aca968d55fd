//! Makes ccache and sccache correct for GPU compiles, inside the shim or outside it.

pub mod fingerprint;
pub mod launcher;
pub mod summary;

/// sccache adds this variable's value to the key of every C-like compile.
pub const SCCACHE_BUSTER: &str = "SCCACHE_C_CUSTOM_CACHE_BUSTER";
