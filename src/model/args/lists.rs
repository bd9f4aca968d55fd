//! nvcc's comma lists, and quoting for the shell through which it runs its sub-commands.

use std::ffi::OsStr;
use std::mem;
use std::os::unix::ffi::OsStrExt;

use bstr::ByteSlice;

use super::{Arg, os};
use crate::base::text::{is_shell_safe, shell_quote};

/// How an option's list treats backslashes and double quotes. In every style, quotes protect a comma.
#[derive(Clone, Copy, PartialEq)]
pub enum Style {
    /// `-D`, `-U`, `-Xcompiler`: a backslash escapes, quotes are kept.
    Escaped,
    /// `-I`, `-isystem`, `-L`, `-l`, `-optf`, `-Werror`: a backslash is literal, quotes are stripped.
    Paths,
    /// `-Xlinker`: a backslash is literal, quotes are kept.
    Linker,
}

/// The items of a list, as nvcc reads them.
///
/// nvcc 12.4 and 13.2 trim each item once its quotes and escapes are gone, and ignore an empty one.
/// So `-I 'a, " b",,'` names `a` and `b`.
pub fn split(list: &[u8], style: Style) -> Vec<Vec<u8>> {
    let mut items = Vec::new();
    for piece in split_untrimmed(list, style) {
        let item = trim_blanks(&piece);
        if !item.is_empty() {
            items.push(item.to_vec());
        }
    }
    items
}

/// The text between a list's commas, with its blanks and its empty pieces.
pub fn split_untrimmed(list: &[u8], style: Style) -> Vec<Vec<u8>> {
    let mut pieces = Vec::new();
    let mut piece = Vec::new();
    let mut in_quotes = false;
    let mut bytes = list.iter().copied();
    while let Some(byte) = bytes.next() {
        match byte {
            b'\\' if style == Style::Escaped => piece.extend(bytes.next()),
            b',' if !in_quotes => pieces.push(mem::take(&mut piece)),
            b'"' => {
                // Even where a backslash is literal, `\"` does not close a quote.
                let stays_open = in_quotes && style != Style::Escaped && piece.ends_with(b"\\");
                if !stays_open {
                    in_quotes = !in_quotes;
                }
                if style != Style::Paths {
                    piece.push(byte);
                }
            }
            _ => piece.push(byte),
        }
    }
    pieces.push(piece);
    pieces
}

/// Takes spaces and tabs off both ends. nvcc leaves a newline where it is.
pub fn trim_blanks(item: &[u8]) -> &[u8] {
    item.trim_with(|character| character == ' ' || character == '\t')
}

/// The inverse of `split_untrimmed` for `Style::Escaped`.
pub fn join_escaped(items: impl IntoIterator<Item = impl AsRef<[u8]>>) -> Vec<u8> {
    let mut list = Vec::new();
    for (index, item) in items.into_iter().enumerate() {
        if index > 0 {
            list.push(b',');
        }
        for &byte in item.as_ref() {
            if matches!(byte, b'\\' | b',' | b'"') {
                list.push(b'\\');
            }
            list.push(byte);
        }
    }
    list
}

/// The words that the shell makes of an `-Xcompiler` or `-Xlinker` value.
pub fn shell_words(list: &[u8], style: Style) -> Vec<Vec<u8>> {
    // Nearly every value is one plain word, and several rules ask about each.
    if !list.is_empty() && list.iter().all(|byte| *byte != b',' && is_shell_safe(*byte)) {
        return vec![list.to_vec()];
    }
    split(list, style).iter().flat_map(|item| words_of_item(item)).collect()
}

/// The words that the shell makes of one item. An item with an open quote counts as one word.
pub fn words_of_item(item: &[u8]) -> Vec<Vec<u8>> {
    shlex::bytes::split(item).unwrap_or_else(|| vec![item.to_vec()])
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

/// Quotes a word for nvcc's shell. For every tool but the host compiler, nvcc escapes `$` and `'` itself.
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
    // nvcc would trim a final blank, and leave its backslash to escape whatever follows.
    if matches!(word.last(), Some(b' ' | b'\t')) {
        value.extend(b"\"\"");
    }
    value
}

/// One directory for `-I` or `-L`, quoted if nvcc would take it for a list.
pub fn path_option(option: &str, dir: impl AsRef<[u8]>) -> Arg {
    let dir = dir.as_ref();
    if dir.contains(&b',') {
        return Arg::option(option, os([b"\"", dir, b"\""].concat()));
    }
    Arg::option(option, os(dir))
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

    #[test]
    fn blanks_around_an_item_are_dropped_even_inside_quotes() {
        assert_eq!(split(b" a ,\tb c, ,\" d \",e\n", Style::Paths), [&b"a"[..], b"b c", b"d", b"e\n"]);
        assert_eq!(shell_words(to_linker(b" a ").bytes(), Style::Linker), [b" a "]);
    }

    proptest::proptest! {
        #[test]
        fn a_plain_word_is_read_as_any_other_list(list in "[ -~]{0,4}") {
            for style in [Style::Escaped, Style::Linker] {
                let words: Vec<_> = split(list.as_bytes(), style).iter().flat_map(|item| words_of_item(item)).collect();
                assert_eq!(shell_words(list.as_bytes(), style), words);
            }
        }

        #[test]
        fn host_words_survive_both_layers(words in proptest::collection::vec("[ -~]{1,12}", 1..4)) {
            let expected: Vec<_> = words.iter().map(|word| word.as_bytes().to_vec()).collect();
            assert_eq!(shell_words(to_host(&words).bytes(), Style::Escaped), expected);
        }
    }
}
