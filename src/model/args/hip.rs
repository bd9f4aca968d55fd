//! Parses the arguments of hipcc and of clang, as far as rules need to understand them.

use std::ffi::OsString;
use std::os::unix::ffi::OsStrExt;

use bstr::ByteSlice;

use super::response_files::ResponseFiles;
use super::{Arg, Invocation, Kind, gcc, os, tokens};
use crate::base::error::{Error, Result};
use crate::settings::context::Context;

pub const TARGET: &str = "--offload-arch";
pub const DEVICE_LIBS: &str = "--rocm-device-lib-path";
const APPENDED: &str = "HIPCC_COMPILE_FLAGS_APPEND";

const ALIASES: [(&str, &str); 3] =
    [("--amdgpu-target", TARGET), ("--cuda-gpu-arch", TARGET), ("--hip-device-lib-path", DEVICE_LIBS)];
const WITH_SEPARATE_VALUE: &[&str] = &[
    "--offload-arch",
    "--amdgpu-target",
    "-D",
    "-I",
    "-L",
    "-MF",
    "-MT",
    "-U",
    "-Xlinker",
    "-Xoffload-linker",
    "-include",
    "-isystem",
    "-l",
    "-o",
    "-x",
];
/// Flags for the CPU that the device pass rejects or warns about.
const HOST_ONLY: &[&str] = &[
    "-fcf-protection",
    "-fsanitize=safe-stack",
    "-fstack-clash-protection",
    "-fstack-protector",
    "-fzero-call-used-regs",
    "-mbranch-protection",
    "-mharden-sls",
    "-mshstk",
];

pub struct Parsed {
    pub command: Invocation,
    /// The `@files` that were expanded.
    pub at_files: Vec<OsString>,
}

/// `context` is for hipcc, which reads flags from a variable too.
pub fn parse(arguments: &[OsString], context: Option<&Context>, expands_at_files: bool) -> Result<Parsed> {
    let mut parsed = Parsed { command: Invocation::default(), at_files: Vec::new() };
    let mut files = ResponseFiles::default();
    parsed.command.args = parse_words(arguments, expands_at_files.then_some(&mut files), &mut parsed.at_files)?;
    // Targets there add to the command's, but hipcc does not see them and adds its default as well.
    if let Some(flags) = context.and_then(|context| context.var_os(APPENDED)) {
        let words = shlex::bytes::split(flags.as_bytes())
            .ok_or_else(|| Error::new("a quote is not closed").within(APPENDED))?;
        let args = parse_words(&words.into_iter().map(os).collect::<Vec<_>>(), None, &mut Vec::new())?;
        let (moved, kept): (Vec<_>, Vec<_>) = args.into_iter().partition(needs_a_rule);
        if !moved.is_empty() {
            let kept =
                kept.iter().flat_map(|arg| &arg.words).map(|word| crate::base::text::shell_quote(word.as_bytes()));
            parsed.command.env.insert(APPENDED.into(), Some(os(bstr::join(" ", kept))));
            parsed.command.args.splice(..0, moved);
        }
    }
    Ok(parsed)
}

fn parse_words(
    words: &[OsString],
    mut files: Option<&mut ResponseFiles>,
    expanded: &mut Vec<OsString>,
) -> Result<Vec<Arg>> {
    let mut args = Vec::new();
    let mut words = words.iter();
    while let Some(word) = words.next() {
        let Some((name, files)) = word.as_bytes().strip_prefix(b"@").zip(files.as_deref_mut()) else {
            args.push(parse_one(word, &mut words)?);
            continue;
        };
        let inner = parse_words(&files.open(&os(name), tokens::at_file)?, Some(files), expanded)?;
        files.close();
        // A link's list of objects stays in its file: it may be too long for hipcc's shell.
        if inner.iter().any(|arg| needs_a_rule(arg) || is_hip_source(arg) || arg.is("-x") || arg.is("-c")) {
            expanded.push(word.clone());
            args.extend(inner);
        } else {
            args.push(Arg::input(word));
        }
    }
    Ok(args)
}

fn parse_one<'a>(word: &OsString, rest: &mut impl Iterator<Item = &'a OsString>) -> Result<Arg> {
    let bytes = word.as_bytes();
    if bytes.len() < 2 || bytes[0] != b'-' {
        return Ok(Arg::input(word));
    }
    let (name, assigned) = match (bytes.split_once_str("="), bytes.strip_prefix(b"-x")) {
        (Some((name, value)), _) => (name, Some(os(value))),
        (_, Some(language @ [_, ..])) => (&bytes[..2], Some(os(language))),
        _ => (bytes, None),
    };
    let typed = name.to_str_lossy();
    let name = ALIASES.iter().find(|(alias, _)| *alias == typed).map_or(&*typed, |(_, name)| name);
    if assigned.is_some()
        || !(WITH_SEPARATE_VALUE.contains(&&*typed) || gcc::takes_separate_value(name) || name.starts_with("-Xarch_"))
    {
        return Ok(Arg::new(Kind::Option, name, assigned, vec![word.clone()]));
    }
    let value = rest.next().ok_or_else(|| Error::new(format!("argument to '{typed}' is missing")))?;
    Ok(Arg::new(Kind::Option, name, Some(value.clone()), vec![word.clone(), value.clone()]))
}

fn needs_a_rule(arg: &Arg) -> bool {
    arg.is(TARGET) || arg.is(DEVICE_LIBS) || is_host_only(arg)
}

pub fn is_host_only(arg: &Arg) -> bool {
    arg.kind == Kind::Option && HOST_ONLY.iter().any(|flag| arg.words[0].as_bytes().starts_with(flag.as_bytes()))
}

fn has_suffix(input: &Arg, suffixes: &[&str]) -> bool {
    input.kind == Kind::Input && suffixes.iter().any(|suffix| input.bytes().ends_with(suffix.as_bytes()))
}

fn is_hip_source(arg: &Arg) -> bool {
    has_suffix(arg, &[".hip", ".cu", ".cuh", ".cpp", ".cxx", ".cc", ".C"])
}

/// hipcc takes C++ files for HIP, and clang does not.
pub fn compiles_hip(command: &Invocation, is_hipcc: bool) -> bool {
    match command.last("-x").map(Arg::text) {
        Some(language) if language != "none" => command.all("-x").any(|(_, arg)| arg.text() == "hip"),
        _ => command.inputs().any(|input| if is_hipcc { is_hip_source(input) } else { has_suffix(input, &[".hip"]) }),
    }
}

pub fn links_device_code(command: &Invocation) -> bool {
    command.has("-fgpu-rdc") && !command.has_any(&["-c", "-E", "-S", "-M", "-MM"])
}
