//! Questions about a parsed nvcc command.

use std::os::unix::ffi::OsStrExt;

use bstr::ByteSlice;

use super::lists::{self, Style};
use super::{Arg, Invocation, Kind};

/// Where nvcc stops.
#[derive(Debug, Clone, Copy, PartialEq)]
pub enum Phase {
    /// `--version` and the like, or no input at all.
    Query,
    Preprocess,
    Ptx,
    Cubin,
    Compile,
    DeviceLink,
    Link,
}

pub fn phase(command: &Invocation) -> Phase {
    let stops: [(&[&str], Phase); 6] = [
        (&["-V", "-h", "-arch-ls", "-code-ls"], Phase::Query),
        (&["-E", "-M", "-MM"], Phase::Preprocess),
        (&["-ptx", "-optix-ir", "-ltoir"], Phase::Ptx),
        (&["-cubin"], Phase::Cubin),
        (&["-dlink"], Phase::DeviceLink),
        (&["-c", "-dc", "-dw", "-fatbin", "-cuda", "-lib"], Phase::Compile),
    ];
    if command.inputs().next().is_none() {
        return Phase::Query;
    }
    stops.into_iter().find(|(options, _)| command.has_any(options)).map_or(Phase::Link, |(_, phase)| phase)
}

/// Whether nvlink runs, and so needs to find libraries.
pub fn links_device_code(command: &Invocation) -> bool {
    phase(command) == Phase::Link || command.has("-dlink")
}

pub fn cuda_sources(command: &Invocation) -> impl Iterator<Item = &Arg> {
    let language = command.last("-x").map(Arg::text);
    let by_suffix = |input: &Arg| input.bytes().ends_with(b".cu") || input.bytes().ends_with(b".ptx");
    command.inputs().filter(move |input| language.map_or_else(|| by_suffix(input), |language| language == "cu"))
}

pub fn forwards_unknown_flags(command: &Invocation) -> bool {
    command.has_any(&["-forward-unknown-to-host-compiler", "-forward-unknown-opts"])
}

/// The items of every use of a path-list option.
pub fn listed(command: &Invocation, option: &str) -> Vec<Vec<u8>> {
    command.all(option).flat_map(|(_, arg)| lists::split(arg.bytes(), Style::Paths)).collect()
}

/// The words meant for the host compiler, however they were passed.
pub fn host_words(command: &Invocation) -> Vec<Vec<u8>> {
    let words_of = |arg: &Arg| match arg.kind {
        Kind::Foreign => arg.words.iter().map(|word| word.as_bytes().to_vec()).collect(),
        _ if arg.is("-Xcompiler") => lists::shell_words(arg.bytes(), Style::Escaped),
        _ if arg.is("-stdlib") => vec![[b"-stdlib=", arg.bytes()].concat()],
        _ => Vec::new(),
    };
    command.args.iter().flat_map(words_of).collect()
}

/// The words that an argument sends straight to the linker.
pub fn linker_words(arg: &Arg) -> Vec<Vec<u8>> {
    match arg.words[0].as_bytes().strip_prefix(b"-Wl,") {
        Some(list) => list.split_str(",").filter(|word| !word.is_empty()).map(Vec::from).collect(),
        None if arg.is("-Xlinker") => lists::shell_words(arg.bytes(), Style::Linker),
        None => Vec::new(),
    }
}

/// The values of `-l` or `-L`, including those sent straight to the linker.
pub fn link_values(command: &Invocation, option: &str) -> Vec<String> {
    let direct = command
        .args
        .iter()
        .flat_map(linker_words)
        .filter_map(|word| Some(word.strip_prefix(option.as_bytes())?.to_vec()));
    listed(command, option).into_iter().chain(direct).filter_map(|value| String::from_utf8(value).ok()).collect()
}

/// `libx.so.1` or `libx.so.1.2`.
pub fn is_versioned_library(path: &[u8]) -> bool {
    let version = path.rsplit_once_str(".so.").map(|(_, version)| version);
    version.is_some_and(|version| {
        version.first().is_some_and(u8::is_ascii_digit)
            && version.iter().all(|byte| byte.is_ascii_digit() || *byte == b'.')
    })
}

/// Conda's activation script writes `-ccbin=$CXX`, and its `CXX` has this form. An empty one is its trace too.
pub fn is_condas_ccbin(arg: &Arg) -> bool {
    let name = arg.text().rsplit('/').next().unwrap_or_default();
    let is_condas_name =
        name.contains("-conda") && (name.ends_with("-linux-gnu-c++") || name.ends_with("-linux-gnu-clang++"));
    arg.is("-ccbin") && arg.prepended && (is_condas_name || arg.bytes().is_empty())
}
