//! The three ways a string becomes words. None of them is POSIX.

use std::ffi::OsString;

use bstr::ByteSlice;

use super::os;
use crate::base::error::{Error, Result};

fn unclosed_quote() -> Error {
    Error::new("a quote is not closed").fix("add the closing quote")
}

/// `NVCC_PREPEND_FLAGS` and `NVCC_APPEND_FLAGS`: double quotes group and stay in the word.
pub fn flag_variable(text: &[u8]) -> Result<Vec<OsString>> {
    let (mut words, mut word, mut quoted) = (Vec::new(), Vec::new(), false);
    for &byte in text {
        if !quoted && (byte == b' ' || byte == b'\t') {
            words.extend((!word.is_empty()).then(|| os(std::mem::take(&mut word))));
            continue;
        }
        if byte == b'"' {
            quoted = !quoted || word.ends_with(b"\\");
        }
        word.push(byte);
    }
    words.extend((!word.is_empty()).then(|| os(word)));
    if quoted { Err(unclosed_quote()) } else { Ok(words) }
}

/// nvcc's options files: backslashes are taken off once, then quotes with no backslash left before them.
pub fn options_file(text: &[u8]) -> Result<Vec<OsString>> {
    let (mut words, mut word, mut quoted) = (Vec::new(), Vec::new(), false);
    let mut bytes = text.iter().copied();
    while let Some(byte) = bytes.next() {
        match byte {
            b'\\' => word.extend(bytes.next()),
            b' ' | b'\t' | b'\r' | b'\n' if !quoted => words.extend(without_bare_quotes(&std::mem::take(&mut word))),
            _ => {
                quoted ^= byte == b'"';
                word.push(byte);
            }
        }
    }
    words.extend(without_bare_quotes(&word));
    if quoted { Err(unclosed_quote()) } else { Ok(words) }
}

fn without_bare_quotes(word: &[u8]) -> Option<OsString> {
    let word = word.trim_end_with(|c| c == ' ' || c == '\t');
    let kept = (0..word.len()).filter(|&at| word[at] != b'"' || word[..at].ends_with(b"\\"));
    (!word.is_empty()).then(|| os(kept.map(|at| word[at]).collect::<Vec<_>>()))
}

/// GCC's `@file`: both quotes group, and a backslash escapes even inside them.
pub fn at_file(text: &[u8]) -> Result<Vec<OsString>> {
    let (mut words, mut word, mut quote) = (Vec::new(), None::<Vec<u8>>, None);
    let mut bytes = text.iter().copied();
    while let Some(byte) = bytes.next() {
        match (byte, quote) {
            (b'\\', _) => word.get_or_insert_default().extend(bytes.next()),
            (_, Some(open)) if byte == open => quote = None,
            (b'"' | b'\'', None) => {
                quote = Some(byte);
                word.get_or_insert_default();
            }
            (_, None) if byte.is_ascii_whitespace() => words.extend(word.take().map(os)),
            _ => word.get_or_insert_default().push(byte),
        }
    }
    words.extend(word.map(os));
    if quote.is_some() { Err(unclosed_quote()) } else { Ok(words) }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn flag_variables_keep_quotes_and_backslashes() {
        let words = flag_variable(b" -DA=\"a \\\" b\"\t-I'x y' a\\b #c\nd").unwrap();
        assert_eq!(words, ["-DA=\"a \\\" b\"", "-I'x", "y'", "a\\b", "#c\nd"]);
    }

    #[test]
    fn options_files_lose_one_layer_of_each() {
        let words = options_file(b"-DA=\\\\\\\"x\\\\\\\" \"a b\"\r\n\r\nc\\ d \\\"e\\\"").unwrap();
        assert_eq!(words, ["-DA=\\\"x\\\"", "a b", "c d", "e"]);
    }

    #[test]
    fn at_files_follow_gcc() {
        assert_eq!(at_file(b"'a b' \"c\\\"d\"\r\n'' #e 'f\\'g'").unwrap(), ["a b", "c\"d", "", "#e", "f'g"]);
    }

    #[test]
    fn an_open_quote_is_an_error() {
        for split in [flag_variable, options_file, at_file] {
            assert_eq!(split(b"-DA=\"x"), Err(unclosed_quote()));
        }
    }
}
