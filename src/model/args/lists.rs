//! nvcc's comma lists, and quoting for the shell through which it runs its sub-commands.

use std::ffi::OsStr;
use std::os::unix::ffi::OsStrExt;

use super::{Arg, os};
use crate::base::text::{is_shell_safe, shell_quote};

#[derive(Clone, Copy, PartialEq)]
pub enum Style {
    /// `-D`, `-U`, `-Xcompiler`: a backslash escapes, quotes are kept.
    Escaped,
    /// `-I`, `-isystem`, `-L`, `-l`, `-optf`: a backslash is literal, quotes are stripped.
    Paths,
    /// `-Xlinker`: a backslash is literal, quotes are kept.
    Linker,
}

pub fn split(list: &[u8], style: Style) -> Vec<Vec<u8>> {
    let (mut items, mut item, mut quoted) = (Vec::new(), Vec::new(), false);
    let mut bytes = list.iter().copied();
    while let Some(byte) = bytes.next() {
        quoted ^= byte == b'"' && !(quoted && style != Style::Escaped && item.ends_with(b"\\"));
        match byte {
            b'\\' if style == Style::Escaped => item.extend(bytes.next()),
            b',' if !quoted => items.push(std::mem::take(&mut item)),
            b'"' if style == Style::Paths => {}
            _ => item.push(byte),
        }
    }
    items.push(item);
    items.retain(|item| !item.is_empty());
    items
}

/// The inverse of `split` for `Style::Escaped`.
pub fn join_escaped(items: impl IntoIterator<Item = impl AsRef<[u8]>>) -> Vec<u8> {
    let escape = |byte: &u8| b"\\,\"".contains(byte).then_some(b'\\').into_iter().chain([*byte]);
    let escaped: Vec<Vec<u8>> = items.into_iter().map(|item| item.as_ref().iter().flat_map(escape).collect()).collect();
    escaped.join(&b',')
}

/// The words that the shell makes of an `-Xcompiler` or `-Xlinker` value.
pub fn shell_words(list: &[u8], style: Style) -> Vec<Vec<u8>> {
    let items = split(list, style).into_iter();
    items.flat_map(|item| shlex::bytes::split(&item).unwrap_or_else(|| vec![item])).collect()
}

/// Hands exactly these words to the host compiler.
pub fn to_host(words: impl IntoIterator<Item = impl AsRef<OsStr>>) -> Arg {
    let quoted = words.into_iter().map(|word| shell_quote(word.as_ref().as_bytes()));
    Arg::option("-Xcompiler", os(join_escaped(quoted)))
}

/// Hands exactly this word to the linker.
pub fn to_linker(word: &[u8]) -> Arg {
    Arg::option("-Xlinker", os(escaped_for_tools(word)))
}

/// Hands exactly this word to one of NVIDIA's tools, through an option such as `-Xnvlink`.
pub fn to_tool(option: &str, word: &[u8]) -> Arg {
    Arg::option(option, os(join_escaped([escaped_for_tools(word)])))
}

/// For every tool but the host compiler nvcc escapes `$` and `'` itself, and nothing else.
fn escaped_for_tools(word: &[u8]) -> Vec<u8> {
    let mut value = Vec::new();
    for &byte in word {
        match byte {
            b',' | b'\n' => value.extend([b'"', byte, b'"']),
            b'"' => value.extend(br#""\"""#),
            b'$' | b'\'' | 0x80.. => value.push(byte),
            _ if is_shell_safe(byte) => value.push(byte),
            _ => value.extend([b'\\', byte]),
        }
    }
    value
}

/// One directory for `-I` or `-L`.
pub fn path_option(option: &str, dir: impl AsRef<[u8]>) -> Arg {
    let dir = dir.as_ref();
    let quote: &[u8] = if dir.contains(&b',') { b"\"" } else { b"" };
    Arg::option(option, os([quote, dir, quote].concat()))
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn each_style_treats_quotes_and_backslashes_its_own_way() {
        let list = br#"a\,b,"c,d",,e"#;
        assert_eq!(split(list, Style::Escaped), [&b"a,b"[..], b"\"c,d\"", b"e"]);
        assert_eq!(split(list, Style::Paths), [&b"a\\"[..], b"b", b"c,d", b"e"]);
        assert_eq!(split(list, Style::Linker), [&b"a\\"[..], b"b", b"\"c,d\"", b"e"]);
    }

    proptest::proptest! {
        #[test]
        fn host_words_survive_both_layers(words in proptest::collection::vec("[ -~]{1,12}", 1..4)) {
            let expected: Vec<_> = words.iter().map(|word| word.as_bytes().to_vec()).collect();
            assert_eq!(shell_words(to_host(&words).bytes(), Style::Escaped), expected);
        }
    }
}
