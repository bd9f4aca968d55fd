//! The table of settings.

use Kind::*;

pub struct Key {
    pub name: &'static str,
    pub(super) kind: Kind,
    /// Whether `install` saves the variable's value in the root. A root names its compilers itself, and the other
    /// unsaved settings belong to one command.
    pub(super) is_saved: bool,
}

/// What a value holds. This decides how a list in a file is read, and whether the value can be a relative path.
#[derive(Clone, Copy, PartialEq)]
pub(super) enum Kind {
    Text,
    Flags,
    Path,
    /// A path if it has a slash, and else a name on PATH.
    Program,
    /// A program, which may have a launcher before it.
    Command,
}

const fn saved(name: &'static str, kind: Kind) -> Key {
    Key { name, kind, is_saved: true }
}

const fn unsaved(name: &'static str, kind: Kind) -> Key {
    Key { name, kind, is_saved: false }
}

pub const KEYS: &[Key] = &[
    unsaved("cuda", Text),
    unsaved("nvcc", Program),
    unsaved("hipcc", Program),
    saved("host", Command),
    saved("arch", Text),
    saved("hip_arch", Text),
    saved("force_arch", Text),
    saved("add_native", Text),
    saved("nvcc_prepend_flags", Flags),
    saved("nvcc_append_flags", Flags),
    saved("hipcc_prepend_flags", Flags),
    saved("hipcc_append_flags", Flags),
    saved("launcher", Program),
    saved("threads", Text),
    saved("reuse_size", Text),
    saved("reproducible", Text),
    saved("legacy", Text),
    saved("min_std", Text),
    saved("cpu", Text),
    unsaved("provide", Text),
    saved("strict", Text),
    saved("disable", Text),
    unsaved("log", Text),
    unsaved("mirror", Text),
    saved("cache_dir", Path),
    unsaved("system_root", Text),
];

/// What `gpu-toolchain.toml` can hold. `format` and `libraries` are its own.
pub const PROJECT_KEYS: &[Key] = &[
    unsaved("format", Text),
    unsaved("cuda", Text),
    unsaved("libraries", Text),
    unsaved("arch", Text),
    unsaved("hip_arch", Text),
    unsaved("legacy", Text),
    unsaved("min_std", Text),
    unsaved("cpu", Text),
];

/// The variable for a TOML key.
pub fn variable(key: &str) -> String {
    format!("GPUSHIM_{}", key.to_uppercase())
}
