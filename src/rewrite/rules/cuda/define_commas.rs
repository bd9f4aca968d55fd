//! `-DA=f(1,2)` is one macro to GCC. nvcc splits it into `A=f(1` and `2)`, and the host compiler refuses the second.
//!
//! A list whose every item is a proper definition, such as `-DA=1,B` or `-DOPEN=(,CLOSE=)`, is left as nvcc reads it.

use crate::model::args::lists::{Style, join_escaped, split_untrimmed, trim_blanks};
use crate::model::args::{Arg, Invocation, os};
use crate::rewrite::facts::cuda::CudaFacts;
use crate::rewrite::rules::{Changes, translate_each};

pub fn apply(command: &Invocation, _: &CudaFacts) -> Changes {
    translate_each(command, "nvcc would cut this definition at its commas", |arg| {
        if !arg.is("-D") || !arg.bytes().contains(&b',') {
            return None;
        }
        let mut pieces = split_untrimmed(arg.bytes(), Style::Escaped);
        if pieces.iter().all(|piece| is_blank(piece) || is_definition(trim_blanks(piece))) {
            return None;
        }
        let macros = rejoin(&pieces);
        pieces.retain(|piece| !is_blank(piece));
        if macros.len() == pieces.len() {
            return None;
        }
        Some(vec![Arg::option("-D", os(join_escaped(macros)))])
    })
}

/// Puts the pieces of each definition back together, with the blanks and commas that were between them.
fn rejoin(pieces: &[Vec<u8>]) -> Vec<Vec<u8>> {
    let mut macros: Vec<Macro> = Vec::new();
    let mut after_previous = 0;
    for (at, piece) in pieces.iter().enumerate() {
        if is_blank(piece) {
            continue;
        }
        match macros.last_mut() {
            Some(current) if current.continues_with(piece) => {
                for piece in &pieces[after_previous..=at] {
                    current.push(b",");
                    current.push(piece);
                }
            }
            _ => {
                let mut next = Macro::default();
                next.push(piece);
                macros.push(next);
            }
        }
        after_previous = at + 1;
    }
    macros.into_iter().map(|definition| definition.text).collect()
}

/// A definition so far. What is known of it is kept up to date, since a table of data can have 40,000 pieces.
#[derive(Default)]
struct Macro {
    text: Vec<u8>,
    open_brackets: isize,
    has_value: bool,
    /// Brackets inside a string mean nothing, so with a string they are not trusted.
    has_string: bool,
}

impl Macro {
    fn push(&mut self, text: &[u8]) {
        for byte in text {
            match byte {
                b'(' | b'{' | b'[' => self.open_brackets += 1,
                b')' | b'}' | b']' => self.open_brackets -= 1,
                b'=' => self.has_value = true,
                b'"' => self.has_string = true,
                _ => {}
            }
        }
        self.text.extend_from_slice(text);
    }

    /// Whether the comma before `piece` belongs to this definition.
    fn continues_with(&self, piece: &[u8]) -> bool {
        if self.open_brackets > 0 && !self.has_string {
            return true;
        }
        let starts_a_name = trim_blanks(piece).first().is_some_and(|byte| can_start_name(*byte));
        let closes_template = piece.iter().take_while(|byte| !b"=\"".contains(byte)).any(|byte| *byte == b'>');
        self.has_value && (!starts_a_name || closes_template)
    }
}

/// Whether an item has the form `NAME`, `NAME=…`, `NAME …` or `NAME(…)…`.
fn is_definition(item: &[u8]) -> bool {
    if !item.first().is_some_and(|byte| can_start_name(*byte)) {
        return false;
    }
    let name_length = item.iter().take_while(|byte| can_start_name(**byte) || byte.is_ascii_digit()).count();
    let (name, rest) = item.split_at(name_length);
    // nvcc's shell will substitute something for `${X}` or `$(…)`, and that may well be a definition.
    if name.ends_with(b"$") {
        return true;
    }
    match rest.first() {
        None | Some(b'=' | b' ' | b'\t') => true,
        Some(b'(') => rest.contains(&b')'),
        Some(_) => false,
    }
}

fn can_start_name(byte: u8) -> bool {
    byte.is_ascii_alphabetic() || byte == b'_' || byte == b'$' || !byte.is_ascii()
}

fn is_blank(piece: &[u8]) -> bool {
    trim_blanks(piece).is_empty()
}
