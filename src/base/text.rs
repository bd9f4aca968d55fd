//! Text for people and for shells.

use std::ffi::OsStr;
use std::fmt::Display;
use std::hash::Hash;
use std::os::unix::ffi::OsStrExt;

use itertools::Itertools;

/// The items, displayed, with `separator` between them.
pub use itertools::join;

/// An indented line for each item, to follow a message's first line.
pub fn itemized<T: Display>(items: impl IntoIterator<Item = T>) -> String {
    items.into_iter().map(|item| format!("\n  {item}")).collect()
}

/// One word for a POSIX shell. `=` and `,` stay bare, which keeps compiler flags readable.
pub fn shell_quote(word: &[u8]) -> Vec<u8> {
    if !word.is_empty() && word.iter().all(|byte| is_shell_safe(*byte)) {
        return word.to_vec();
    }
    let quoter = shlex::bytes::Quoter::new().allow_nul(true);
    quoter.quote(word).expect("a NUL byte is the only thing that cannot be quoted, and it is allowed").into()
}

/// Whether a shell gives this byte no special meaning.
pub fn is_shell_safe(byte: u8) -> bool {
    byte.is_ascii_alphanumeric() || b"-_=+,./:@%".contains(&byte)
}

/// A command as one would type it.
pub fn shell_line<T: AsRef<OsStr>>(words: impl IntoIterator<Item = T>) -> String {
    let quoted = words.into_iter().map(|word| shell_quote(word.as_ref().as_bytes()));
    quoted.map(bstr::BString::from).join(" ")
}

/// Keeps the first of equal items, in order.
pub fn unique<T: Clone + Eq + Hash>(items: impl IntoIterator<Item = T>) -> Vec<T> {
    items.into_iter().unique().collect()
}

/// `unique` for short lists of things that have no hash.
pub fn unique_by_eq<T: PartialEq>(items: impl IntoIterator<Item = T>) -> Vec<T> {
    let mut kept = Vec::new();
    for item in items {
        if !kept.contains(&item) {
            kept.push(item);
        }
    }
    kept
}
