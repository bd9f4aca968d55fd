//! Questions about a parsed nvcc command.

use std::os::unix::ffi::OsStrExt;

use bstr::ByteSlice;

use super::lists::{self, Style};
use super::{Arg, Invocation, Kind};
use crate::catalog::file_kinds::FileKind;

/// Where nvcc stops. If a command asks for several, the earliest here wins, as `-E` does over `-c`.
#[derive(Debug, Clone, Copy, PartialEq, Eq, PartialOrd, Ord)]
pub enum Phase {
    /// `--version` and the like, or no input at all.
    Query,
    Preprocess,
    Ptx,
    Cubin,
    DeviceLink,
    Compile,
    Link,
}

fn phase_selected_by(option: &str) -> Option<Phase> {
    match option {
        "-V" | "-h" | "-arch-ls" | "-code-ls" => Some(Phase::Query),
        "-E" | "-M" | "-MM" => Some(Phase::Preprocess),
        "-ptx" | "-optix-ir" | "-ltoir" => Some(Phase::Ptx),
        "-cubin" => Some(Phase::Cubin),
        "-dlink" => Some(Phase::DeviceLink),
        "-c" | "-dc" | "-dw" | "-fatbin" | "-cuda" | "-lib" => Some(Phase::Compile),
        _ => None,
    }
}

pub fn phase(command: &Invocation) -> Phase {
    if command.inputs().next().is_none() {
        return Phase::Query;
    }
    let options = command.args.iter().filter(|arg| arg.kind == Kind::Option);
    options.filter_map(|option| phase_selected_by(&option.name)).min().unwrap_or(Phase::Link)
}

/// Whether nvlink runs, and so needs to find libraries.
pub fn links_device_code(command: &Invocation) -> bool {
    phase(command) == Phase::Link || command.has("-dlink")
}

/// Whether the device code will go through a device link with other objects.
pub fn is_relocatable(command: &Invocation) -> bool {
    command.has("-dc") || command.last("-rdc").is_some_and(|rdc| rdc.text() == "true")
}

/// The inputs that hold device code to compile.
pub fn cuda_sources(command: &Invocation) -> impl Iterator<Item = &Arg> {
    sources_in(command, "cu", &[FileKind::Cuda, FileKind::Ptx])
}

/// The inputs that go to the host compiler alone, as C++.
pub fn cxx_sources(command: &Invocation) -> impl Iterator<Item = &Arg> {
    sources_in(command, "c++", &[FileKind::Cxx])
}

/// Unlike GCC's, nvcc's `-x` applies to every input, even one that comes before it.
fn sources_in<'a>(command: &'a Invocation, language: &'a str, kinds: &'a [FileKind]) -> impl Iterator<Item = &'a Arg> {
    let named_language = command.last("-x").map(Arg::text);
    command.inputs().filter(move |input| match named_language {
        Some(named) => named == language,
        None => input.is_file_of(kinds),
    })
}

/// The items of every use of a path-list option.
pub fn listed(command: &Invocation, option: &str) -> Vec<Vec<u8>> {
    command.all(option).flat_map(|(_, arg)| lists::split(arg.bytes(), Style::Paths)).collect()
}

/// The words meant for the host compiler, however they were passed.
pub fn host_words(command: &Invocation) -> Vec<Vec<u8>> {
    command.args.iter().flat_map(host_words_of).collect()
}

/// The words that one argument means for the host compiler.
pub fn host_words_of(arg: &Arg) -> Vec<Vec<u8>> {
    if arg.kind == Kind::Foreign {
        arg.words.iter().map(|word| word.as_bytes().to_vec()).collect()
    } else if arg.is("-Xcompiler") {
        lists::shell_words(arg.bytes(), Style::Escaped)
    } else if arg.is("-stdlib") {
        vec![[b"-stdlib=", arg.bytes()].concat()]
    } else {
        Vec::new()
    }
}

/// The words that an `-Xlinker` or `-Wl,` argument sends straight to the linker.
pub fn linker_words(arg: &Arg) -> Vec<Vec<u8>> {
    if arg.is("-Xlinker") {
        return lists::shell_words(arg.bytes(), Style::Linker);
    }
    words_of_wl_flag(arg.words[0].as_bytes())
}

/// The `a` and `b` of `-Wl,a,b`. Any other word has none.
fn words_of_wl_flag(flag: &[u8]) -> Vec<Vec<u8>> {
    let Some(list) = flag.strip_prefix(b"-Wl,") else {
        return Vec::new();
    };
    list.split_str(",").filter(|word| !word.is_empty()).map(Vec::from).collect()
}

/// All that the command sends straight to the linker, through nvcc or through the host compiler.
fn all_linker_words(command: &Invocation) -> Vec<Vec<u8>> {
    let mut words = Vec::new();
    let mut for_host = host_words(command).into_iter();
    while let Some(word) = for_host.next() {
        if word == b"-Xlinker" {
            words.extend(for_host.next());
        } else {
            words.extend(words_of_wl_flag(&word));
        }
    }
    for (_, arg) in command.all("-Xlinker") {
        words.extend(linker_words(arg));
    }
    words
}

/// The values of an option among GCC's or the linker's words, whether joined (`-Ldir`) or separate (`-L dir`).
pub fn values_of(words: &[Vec<u8>], option: &str) -> Vec<Vec<u8>> {
    let mut values = Vec::new();
    let mut words = words.iter();
    while let Some(word) = words.next() {
        match word.strip_prefix(option.as_bytes()) {
            Some(b"") => values.extend(words.next().cloned()),
            Some(joined) => values.push(joined.to_vec()),
            None => {}
        }
    }
    values
}

/// The values of a linker's long option, which takes one dash or two, and `=` or a separate word.
fn values_of_long_option(words: &[Vec<u8>], name: &str) -> Vec<Vec<u8>> {
    let mut values = Vec::new();
    let mut words = words.iter();
    while let Some(word) = words.next() {
        let Some(without_dashes) = word.strip_prefix(b"--").or(word.strip_prefix(b"-")) else {
            continue;
        };
        match without_dashes.strip_prefix(name.as_bytes()) {
            Some(b"") => values.extend(words.next().cloned()),
            Some([b'=', value @ ..]) => values.push(value.to_vec()),
            _ => {}
        }
    }
    values
}

fn texts(values: Vec<Vec<u8>>) -> Vec<String> {
    values.into_iter().filter_map(|value| String::from_utf8(value).ok()).collect()
}

/// The values of `-l` or `-L`, however they were passed.
pub fn link_values(command: &Invocation, option: &str) -> Vec<String> {
    [link_values_for_driver(command, option), link_values_for_linker(command, option)].concat()
}

/// The values of `-l` or `-L` that the host compiler gets as its own options, in the order that it gets them.
pub fn link_values_for_driver(command: &Invocation, option: &str) -> Vec<String> {
    texts([values_of(&host_words(command), option), listed(command, option)].concat())
}

/// The values of `-l` or `-L` that go straight to the linker. It searches such directories after all others.
pub fn link_values_for_linker(command: &Invocation, option: &str) -> Vec<String> {
    let words = all_linker_words(command);
    let long_name = if option == "-L" { "library-path" } else { "library" };
    texts([values_of(&words, option), values_of_long_option(&words, long_name)].concat())
}

/// The directories of the run path that the command asks for.
pub fn run_path(command: &Invocation) -> Vec<String> {
    // The host's words count too: clang takes `-rpath DIR` itself, and `-Xcompiler -Wl,-rpath,DIR` splits into that.
    let for_linker = all_linker_words(command);
    let words = [host_words(command), for_linker.clone()].concat();
    let lists = texts([values_of_long_option(&words, "rpath"), values_of(&for_linker, "-R")].concat());
    lists.iter().flat_map(|list| list.split(':')).map(String::from).collect()
}

/// Whether this is the `-ccbin=$CXX` that conda's activation script writes into `NVCC_PREPEND_FLAGS`.
///
/// `$CXX` is then a name such as `x86_64-conda-linux-gnu-c++`, or empty if conda's compiler is not installed.
pub fn is_condas_ccbin(arg: &Arg) -> bool {
    if !arg.is("-ccbin") || !arg.prepended {
        return false;
    }
    let name = arg.text().rsplit('/').next().unwrap_or_default();
    let is_cxx_driver = name.ends_with("-linux-gnu-c++") || name.ends_with("-linux-gnu-clang++");
    (name.contains("-conda") && is_cxx_driver) || arg.bytes().is_empty()
}

#[cfg(test)]
mod tests {
    use super::*;
    use crate::model::args::nvcc::parse_line;

    #[test]
    fn of_several_phases_the_same_one_wins_in_any_order() {
        let ranked = [
            ("--version", Phase::Query),
            ("-E", Phase::Preprocess),
            ("-ptx", Phase::Ptx),
            ("-cubin", Phase::Cubin),
            ("-dlink", Phase::DeviceLink),
            ("-c", Phase::Compile),
            ("", Phase::Link),
        ];
        for (&(first, expected), &(second, _)) in ranked.iter().zip(&ranked[1..]) {
            for line in [format!("{first} {second} a.cu"), format!("{second} {first} a.cu")] {
                assert_eq!(phase(&parse_line(&line)), expected, "{line}");
            }
        }
    }
}
