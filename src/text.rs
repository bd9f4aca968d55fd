//! Text for people and for shells.

use std::ffi::OsStr;
use std::fmt::Display;
use std::hash::{DefaultHasher, Hash, Hasher};
use std::os::unix::ffi::OsStrExt;

pub fn join<T: Display>(items: impl IntoIterator<Item = T>, separator: &str) -> String {
    items.into_iter().map(|item| item.to_string()).collect::<Vec<_>>().join(separator)
}

/// One word for a POSIX shell. `=` and `,` stay bare, which keeps compiler flags readable.
pub fn shell_quote(word: &[u8]) -> Vec<u8> {
    if !word.is_empty() && word.iter().all(|byte| is_shell_safe(*byte)) {
        return word.to_vec();
    }
    let quoter = shlex::bytes::Quoter::new().allow_nul(true);
    quoter.quote(word).map_or_else(|_| word.to_vec(), Into::into)
}

pub fn is_shell_safe(byte: u8) -> bool {
    byte.is_ascii_alphanumeric() || b"-_=+,./:@%".contains(&byte)
}

/// A command as one would type it.
pub fn shell_line<T: AsRef<OsStr>>(words: impl IntoIterator<Item = T>) -> String {
    let quoted = words.into_iter().map(|word| shell_quote(word.as_ref().as_bytes()));
    join(quoted.map(bstr::BString::from), " ")
}

/// A short name for a value, for file names and cache keys.
pub fn digest(value: &impl Hash) -> String {
    let mut hasher = DefaultHasher::new();
    value.hash(&mut hasher);
    format!("{:016x}", hasher.finish())
}

/// Keeps the first of equal items, in order.
pub fn unique<T: Clone + Eq + Hash>(items: impl IntoIterator<Item = T>) -> Vec<T> {
    let mut seen = std::collections::HashSet::new();
    items.into_iter().filter(|item| seen.insert(item.clone())).collect()
}

/// `unique` for short lists of things that have no hash.
pub fn unique_by_eq<T: PartialEq>(items: impl IntoIterator<Item = T>) -> Vec<T> {
    items.into_iter().fold(Vec::new(), |mut kept, item| {
        kept.extend((!kept.contains(&item)).then_some(item));
        kept
    })
}

/// FNV-1a, for a number that ends up in users' files and so must not change with Rust's hasher.
pub fn stable_number(bytes: &[u8]) -> u32 {
    bytes.iter().fold(0x811c_9dc5, |hash, byte| (hash ^ u32::from(*byte)).wrapping_mul(0x0100_0193))
}
