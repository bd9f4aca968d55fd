//! `-DA=f(1,2)` is one macro to GCC and two broken ones to nvcc.

use crate::model::args::lists::{Style, join_escaped, split};
use crate::model::args::{Arg, Invocation, os};
use crate::rewrite::facts::cuda::CudaFacts;
use crate::rewrite::rules::{Changes, translate_each};

pub fn apply(command: &Invocation, _: &CudaFacts) -> Changes {
    translate_each(command, "nvcc would cut this definition at its commas", |arg| {
        let items = (arg.is("-D") && arg.bytes().contains(&b',')).then(|| split(arg.bytes(), Style::Escaped))?;
        let mut macros: Vec<Vec<u8>> = Vec::new();
        for item in &items {
            match macros.last_mut().filter(|previous| continues(previous, item)) {
                Some(previous) => previous.extend([&b","[..], item].concat()),
                None => macros.push(item.clone()),
            }
        }
        (macros.len() < items.len()).then(|| vec![Arg::option("-D", os(join_escaped(macros)))])
    })
}

/// An open bracket, or a next item that cannot be a macro's name, shows that the comma is part of the value.
fn continues(previous: &[u8], item: &[u8]) -> bool {
    let count = |brackets: &[u8]| previous.iter().filter(|byte| brackets.contains(byte)).count();
    let starts_a_name =
        item.trim_ascii_start().first().is_some_and(|byte| byte.is_ascii_alphabetic() || b"_$".contains(byte));
    let closes = item.iter().take_while(|byte| !b"=\"".contains(byte)).any(|byte| *byte == b'>');
    (!previous.contains(&b'"') && count(b"({[") > count(b")}]"))
        || (previous.contains(&b'=') && (!starts_a_name || closes))
}
