//! Makes ccache and sccache correct for GPU compiles.
//!
//! A cache runs in one of two places:
//!
//! - Inside the shim, when `GPUSHIM_LAUNCHER` names it. It then sees the rewritten command; see `launcher`.
//! - Outside the shim, as in `ccache nvcc`. It then sees the user's command and takes the shim for the compiler, so
//!   `gpushim run` and `env` export variables that tell it the rest; see `fingerprint`.

pub mod ccache;
pub mod fingerprint;
pub mod launcher;
pub mod option_files;
mod parent;

use crate::toolkit::Machine;
use crate::toolkit::root::FINGERPRINT;

/// sccache adds this variable's value to the key of every C-like compile.
pub const SCCACHE_BUSTER: &str = "SCCACHE_C_CUSTOM_CACHE_BUSTER";

/// The variables that `gpushim run` and `env` export, so that a ccache or sccache outside the shim sees what it does.
/// The user's own values are taken into account, so each one replaces what the variable held.
pub fn outer_variables(machine: &Machine) -> Vec<(String, String)> {
    // A build may name ccache by its path, so this is set even if there is none on PATH.
    let mut variables = vec![(ccache::COMPILER_CHECK.to_owned(), format!("{FINGERPRINT} %compiler%"))];
    if let Some(key) = fingerprint::for_outer_sccache(machine) {
        let users_value = machine.context.var(SCCACHE_BUSTER).unwrap_or_default();
        variables.push((SCCACHE_BUSTER.to_owned(), format!("{users_value}gpushim-{key}")));
    }
    variables
}
