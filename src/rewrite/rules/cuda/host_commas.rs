//! `-Xcompiler -Wl,a,b` reaches the host compiler as `-Wl a b`.

use crate::model::args::lists::{Style, join_escaped, split, to_linker};
use crate::model::args::{Arg, Invocation, os};
use crate::rewrite::facts::cuda::CudaFacts;
use crate::rewrite::rules::{Changes, translate_each};

const LIST_FLAGS: [&[u8]; 3] = [b"-Wl", b"-Wa", b"-Wp"];

pub fn apply(command: &Invocation, _: &CudaFacts) -> Changes {
    translate_each(command, "nvcc would cut this host flag at its commas", |arg| {
        let items = arg.is("-Xcompiler").then(|| split(arg.bytes(), Style::Escaped))?;
        let mut flags: Vec<Vec<&[u8]>> = Vec::new();
        for item in &items {
            match flags.last_mut().filter(|flag| continues(flag[0], item)) {
                Some(flag) => flag.push(item),
                None => flags.push(vec![item]),
            }
        }
        let render = |flag: &Vec<&[u8]>| match flag.split_first() {
            Some((&b"-Wl", words)) => {
                words.iter().flat_map(|word| unquoted(word)).map(|word| to_linker(&word)).collect()
            }
            _ => vec![Arg::option("-Xcompiler", os(join_escaped([flag.join(&b',')])))],
        };
        (flags.len() < items.len()).then(|| flags.iter().flat_map(render).collect())
    })
}

fn continues(first: &[u8], item: &[u8]) -> bool {
    let is_sanitizer = first.starts_with(b"-fsanitize") || first.starts_with(b"-fno-sanitize");
    (LIST_FLAGS.contains(&first) && !LIST_FLAGS.contains(&item)) || (is_sanitizer && !item.starts_with(b"-"))
}

fn unquoted(item: &[u8]) -> Vec<Vec<u8>> {
    shlex::bytes::split(item).unwrap_or_else(|| vec![item.into()])
}
