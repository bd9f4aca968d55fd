//! Makes ccache and sccache correct for GPU compiles, inside the shim or outside it.

pub mod fingerprint;
pub mod launcher;
pub mod summary;
