//! Makes ccache and sccache correct for GPU compiles, inside the shim or outside it.

pub mod fingerprint;
pub mod launcher;
pub mod summary;

use crate::toolkit::Machine;
use crate::toolkit::root::FINGERPRINT;

/// sccache adds this variable's value to the key of every C-like compile.
pub const SCCACHE_BUSTER: &str = "SCCACHE_C_CUSTOM_CACHE_BUSTER";

/// The variables that `gpushim run` and `env` export, so that a ccache or sccache outside the shim sees what it does.
/// The user's own values are taken into account, so each one replaces what the variable held.
#[allow(dead_code)]
pub fn outer_variables(machine: &Machine) -> Vec<(String, String)> {
    let mut variables = Vec::new();
    if machine.context.which("ccache").is_some() {
        variables.push(("CCACHE_COMPILERCHECK".to_owned(), format!("{FINGERPRINT} %compiler%")));
    }
    if let Some(key) = fingerprint::for_outer_sccache(machine) {
        let users_value = machine.context.var(SCCACHE_BUSTER).unwrap_or_default();
        variables.push((SCCACHE_BUSTER.to_owned(), format!("{users_value}gpushim-{key}")));
    }
    variables
}
