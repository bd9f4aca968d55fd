//! BLAKE3 digests, for cache keys and for names on disk.
//!
//! Digests are stored, so they must not depend on the Rust release. That rules out `DefaultHasher`, and also the `Hash`
//! trait, whose byte stream is unspecified. Values are therefore hashed as JSON.

use std::io;
use std::path::Path;

use serde::Serialize;

/// 96 bits, in hexadecimal. Digests end up in paths on command lines, so they are kept short.
pub const HEX_DIGITS: usize = 24;

/// Whether a name has the form of one.
pub fn is_one(name: &str) -> bool {
    name.len() == HEX_DIGITS && name.bytes().all(|byte| byte.is_ascii_hexdigit())
}

fn shortened(hash: blake3::Hash) -> String {
    hash.to_hex()[..HEX_DIGITS].to_owned()
}

/// The digest of a value. Pass a path that may not be UTF-8 as an `OsStr`, since JSON cannot hold such a `Path`.
pub fn of(value: &impl Serialize) -> String {
    let json = serde_json::to_vec(value).expect("keys are made of strings, numbers and lists, which JSON can hold");
    of_bytes(&json)
}

pub fn of_bytes(bytes: &[u8]) -> String {
    shortened(blake3::hash(bytes))
}

/// The digest of a file's content, which is read in pieces.
pub fn of_file(path: impl AsRef<Path>) -> io::Result<String> {
    hash_of_file(path).map(shortened)
}

pub fn hash_of_file(path: impl AsRef<Path>) -> io::Result<blake3::Hash> {
    let mut hasher = blake3::Hasher::new();
    hasher.update_reader(fs_err::File::open(path.as_ref())?)?;
    Ok(hasher.finalize())
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn digests_are_blake3_of_the_bytes_or_of_their_json() {
        // The start of BLAKE3's published test vector for empty input.
        assert_eq!(of_bytes(b""), "af1349b9f5f9a1a6a0404dea");
        assert_eq!(of_file("/dev/null").unwrap(), of_bytes(b""));
        assert_eq!(of(&("a", [1, 2], None::<u8>)), of_bytes(br#"["a",[1,2],null]"#));
    }
}
