//! The rules for hipcc and ROCm's clang, in the order they run.

mod device_libs;
mod gcc_install;
mod host_only;
mod platform;
mod rocm_paths;
mod targets;
#[cfg(test)]
mod tests;

use super::Rule;
use crate::model::args::{Arg, Invocation, Kind};
use crate::rewrite::facts::hip::HipFacts;

pub const PLATFORM: &str = "hip-platform";

pub const RULES: &[Rule<HipFacts>] = &[
    (PLATFORM, platform::apply),
    ("rocm-paths", rocm_paths::apply),
    ("device-libs", device_libs::apply),
    ("gcc-install", gcc_install::apply),
    ("host-only", host_only::apply),
    ("hip-targets", targets::apply),
];

/// The flags that the command lacks, marked so that `-Werror` does not mind a step that has no use for them.
fn quietly(command: &Invocation, flags: impl IntoIterator<Item = String>) -> Vec<Arg> {
    let is_present = |flag: &String| command.args.iter().any(|arg| arg.words[0] == flag.as_str());
    let lacking: Vec<_> = flags.into_iter().filter(|flag| !is_present(flag)).collect();
    let marked = |flags: Vec<String>| {
        ["--start-no-unused-arguments".into()].into_iter().chain(flags).chain(["--end-no-unused-arguments".into()])
    };
    let words = Some(lacking).filter(|flags| !flags.is_empty()).into_iter().flat_map(marked);
    words.map(|word| Arg::new(Kind::Option, &word, None, vec![word.as_str().into()])).collect()
}
