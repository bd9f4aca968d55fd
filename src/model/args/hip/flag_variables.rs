//! hipcc's flag variables. hipcc pastes them into a shell command, ahead of its arguments.

use std::ffi::OsString;
use std::os::unix::ffi::OsStrExt;

use super::queries::{compiles_hip, links_device_code};
use super::{Parsed, TARGET, needs_a_rule, parse_one};
use crate::model::args::{Arg, os};
use crate::settings::context::Context;

/// Moves the flags that rules have to see from the variable that hipcc will read to the start of the arguments.
pub fn move_into_arguments(context: &Context, parsed: &mut Parsed) {
    if compiles_hip(&parsed.command, true) {
        move_flags(context, "HIPCC_COMPILE_FLAGS_APPEND", needs_a_rule, parsed);
    }
    if links_device_code(&parsed.command) {
        move_flags(context, "HIPCC_LINK_FLAGS_APPEND", |arg| arg.is(TARGET), parsed);
    }
}

fn move_flags(context: &Context, variable: &str, is_wanted: fn(&Arg) -> bool, parsed: &mut Parsed) {
    let Some(value) = context.var_os(variable) else { return };
    let Some(typed_words) = split_keeping_quotes(value.as_bytes()) else { return };
    let plain_words: Vec<OsString> = typed_words.iter().map(|word| without_quotes(word)).collect();

    let mut moved = Vec::new();
    // What stays is kept as it was typed, so that the shell still expands `$HOME` and the like in it.
    let mut kept: Vec<&[u8]> = Vec::new();
    let mut position = 0;
    let mut words = plain_words.iter();
    while let Some(word) = words.next() {
        let arg = parse_one(word, &mut words);
        let typed = &typed_words[position..position + arg.words.len()];
        position += typed.len();
        let has_expansion = typed.concat().iter().any(|byte| b"$`".contains(byte));
        if !is_wanted(&arg) {
            kept.extend(typed);
        } else if has_expansion {
            // Only the shell can tell what this flag says.
            kept.extend(typed);
            parsed.has_unread_targets |= arg.is(TARGET);
        } else {
            moved.push(arg);
        }
    }
    if !moved.is_empty() {
        parsed.command.env.insert(variable.into(), Some(os(kept.join(&b' '))));
        parsed.command.args.splice(..0, moved);
    }
}

/// Splits where a shell would. `None` if a quote is not closed, which is left for that shell to report.
fn split_keeping_quotes(text: &[u8]) -> Option<Vec<&[u8]>> {
    let mut words = Vec::new();
    let mut word_start = 0;
    let mut open_quote = None;
    let mut is_escaped = false;
    for (at, &byte) in text.iter().enumerate() {
        if is_escaped {
            is_escaped = false;
        } else if byte == b'\\' && open_quote != Some(b'\'') {
            is_escaped = true;
        } else if open_quote == Some(byte) {
            open_quote = None;
        } else if open_quote.is_none() && b"\"'`".contains(&byte) {
            open_quote = Some(byte);
        } else if open_quote.is_none() && byte.is_ascii_whitespace() {
            words.push(&text[word_start..at]);
            word_start = at + 1;
        }
    }
    if open_quote.is_some() {
        return None;
    }
    words.push(&text[word_start..]);
    words.retain(|word| !word.is_empty());
    Some(words)
}

fn without_quotes(word: &[u8]) -> OsString {
    match shlex::bytes::split(word).as_deref() {
        Some([plain]) => os(plain),
        _ => os(word),
    }
}
