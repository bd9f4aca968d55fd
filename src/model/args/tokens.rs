//! The three ways in which a text becomes words: flag variables, options files and `@files`.
//! None of them follows the rules of a POSIX shell.

use std::ffi::{OsStr, OsString};
use std::mem;
use std::os::unix::ffi::OsStrExt;

use bstr::ByteSlice;

use super::os;
use crate::base::error::{Error, Result};

fn unclosed_quote() -> Error {
    Error::invalid_input("a quote is not closed").fix("add the closing quote")
}

/// Splits `NVCC_PREPEND_FLAGS` or `NVCC_APPEND_FLAGS`. Double quotes group, and stay in the word.
pub fn flag_variable(text: &[u8]) -> Result<Vec<OsString>> {
    let mut words = Vec::new();
    let mut word = Vec::new();
    let mut in_quotes = false;
    for &byte in text {
        match byte {
            b' ' | b'\t' if !in_quotes => words.push(os(mem::take(&mut word))),
            b'"' => {
                // `\"` opens a quote, but does not close one.
                in_quotes = !in_quotes || word.ends_with(b"\\");
                word.push(byte);
            }
            _ => word.push(byte),
        }
    }
    if in_quotes {
        return Err(unclosed_quote());
    }
    words.push(os(word));
    words.retain(|word| !word.is_empty());
    Ok(words)
}

/// Splits one of nvcc's options files.
///
/// nvcc first takes one layer of backslashes off, and then removes each quote that has no backslash left before it.
pub fn options_file(text: &[u8]) -> Result<Vec<OsString>> {
    let mut words = Vec::new();
    let mut token = Vec::new();
    let mut in_quotes = false;
    let mut bytes = text.iter().copied();
    while let Some(byte) = bytes.next() {
        match byte {
            b'\\' => token.extend(bytes.next()),
            b' ' | b'\t' | b'\r' | b'\n' if !in_quotes => words.extend(word_of_token(&mem::take(&mut token))),
            b'"' => {
                in_quotes = !in_quotes;
                token.push(byte);
            }
            _ => token.push(byte),
        }
    }
    if in_quotes {
        return Err(unclosed_quote());
    }
    words.extend(word_of_token(&token));
    Ok(words)
}

/// The second step of `options_file`. A blank token gives no word.
fn word_of_token(token: &[u8]) -> Option<OsString> {
    let token = token.trim_end_with(|character| character == ' ' || character == '\t');
    if token.is_empty() {
        return None;
    }
    let mut word = Vec::with_capacity(token.len());
    for (at, &byte) in token.iter().enumerate() {
        if byte != b'"' || token[..at].ends_with(b"\\") {
            word.push(byte);
        }
    }
    Some(os(word))
}

/// The text that `options_file` reads as `word`. There is none for a word with a quote that no backslash precedes.
pub fn spell_for_options_file(word: &OsStr) -> Option<Vec<u8>> {
    let mut text = Vec::with_capacity(word.len());
    for &byte in word.as_bytes() {
        match byte {
            b'"' if !text.ends_with(b"\\") => return None,
            b'\\' | b'"' | b' ' | b'\t' | b'\r' | b'\n' => text.extend([b'\\', byte]),
            _ => text.push(byte),
        }
    }
    // A pair of quotes keeps an empty word from being skipped, and a final blank from being trimmed.
    if matches!(text.last(), None | Some(b' ' | b'\t')) {
        text.extend(b"\"\"");
    }
    Some(text)
}

/// Splits GCC's `@file`. Both kinds of quote group, and a backslash escapes even inside them.
pub fn at_file(text: &[u8]) -> Result<Vec<OsString>> {
    let mut words = Vec::new();
    // This is `None` between words, so that `''` can give an empty word.
    let mut word: Option<Vec<u8>> = None;
    let mut open_quote = None;
    let mut bytes = text.iter().copied();
    while let Some(byte) = bytes.next() {
        if open_quote.is_none() && byte.is_ascii_whitespace() {
            words.extend(word.take().map(os));
            continue;
        }
        let word = word.get_or_insert_default();
        match byte {
            b'\\' => word.extend(bytes.next()),
            b'"' | b'\'' if open_quote.is_none() => open_quote = Some(byte),
            _ if open_quote == Some(byte) => open_quote = None,
            _ => word.push(byte),
        }
    }
    if open_quote.is_some() {
        return Err(unclosed_quote());
    }
    words.extend(word.map(os));
    Ok(words)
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

    proptest::proptest! {
        #[test]
        fn a_word_spelled_for_an_options_file_reads_back(word in r#"[a \t\n\\"',]{0,6}"#) {
            if let Some(text) = spell_for_options_file(word.as_ref()) {
                assert_eq!(options_file(&text).unwrap(), [word.as_str()]);
            }
        }
    }
}
