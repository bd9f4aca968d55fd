//! The steps of nvcc's whose results can be kept: ptxas, and the host's compile once it is split.
//!
//! ```text
//! cudafe++ ------------------> gcc -S ---------------+
//! fatbinary, with no image ----^  ^                  +-> gcc -c -x assembler
//! cicc -+-> stub -----------------+                  |
//!       +-> ptxas -> fatbinary ----------------------+
//! ```
//!
//! The assembly then holds no device code, so it need not wait for ptxas, and outlasts an edit to a kernel.

use std::path::PathBuf;

use bstr::ByteSlice;

use super::{Action, Graph, LateInput, Listed, Obstacle, Priority, Stage, Step, Words};
use super::{beside, bytes_of, path, unknown_line};
use crate::catalog::gcc_options::{self, Property};
use crate::catalog::ptxas_options;
use crate::model::args::os;

/// Ends the name of what cudafe++ writes.
pub(super) const HOST_SOURCE: &[u8] = b".cudafe1.cpp";
pub(super) const FATBIN: &str = "--embedded-fatbin=";
/// How fatbinary's options start that name its other files. The empty fat binary is made without them.
const FATBINARY_FILES: [&str; 2] = ["--image", "--create="];
/// How its options start that only shape the data, or choose a section for it.
const FATBINARY_FLAGS: [&str; 8] =
    ["-64", "-g", "-compress", "--compress", "--cicc-cmdline=", "--cmdline=", "--device-c", "--ident="];

/// Each of a graph's steps whose result could be kept, or why its cannot be.
#[derive(Debug, Default)]
pub struct Reusable {
    pub ptxas: Vec<Result<Ptxas, Obstacle>>,
    pub host_compiles: Vec<Result<HostCompile, Obstacle>>,
}

#[derive(Debug)]
pub struct Ptxas {
    pub step: usize,
    /// The program and its options, without the two files.
    pub command: Words,
    pub ptx: PathBuf,
    pub cubin: PathBuf,
}

/// A host compile that can be split, with the steps that it takes its files from.
#[derive(Debug)]
pub struct HostCompile {
    pub(super) step: usize,
    pub(super) cudafe: usize,
    pub(super) cicc: usize,
    pub(super) fatbinary: usize,
    pub(super) stub: PathBuf,
    pub(super) commands: HostCommands,
}

#[derive(Debug)]
pub(super) struct HostCommands {
    /// The compiler and its options, without `-c` and the two files.
    compiler: Words,
    source: Vec<u8>,
    object: Vec<u8>,
    /// fatbinary and its options, without its output.
    fatbinary: Vec<Vec<u8>>,
    fatbin: Vec<u8>,
}

/// A host compile after `HostCompile::split`.
pub struct Split {
    pub compiler: Words,
    /// The step that writes the empty fat binary.
    pub empty: usize,
    /// The step that preprocesses `directives`. Its output shows the headers and macros that the text is compiled with.
    pub preprocess: usize,
    pub compile: usize,
    pub assemble: usize,
    /// nvcc's own command, which `assemble` runs if anything about the split is in doubt.
    pub whole: Words,
    /// Present if cicc writes the stub under another name.
    pub stub: Option<LateInput>,
    pub files: SplitFiles,
}

pub struct SplitFiles {
    pub source: PathBuf,
    /// Where cicc writes the stub.
    pub stub: PathBuf,
    /// This has the name that the stub includes.
    pub empty_fatbin: PathBuf,
    pub fatbin: PathBuf,
    pub directives: PathBuf,
    pub preprocessed: PathBuf,
    pub assembly: PathBuf,
    pub joined: PathBuf,
}

/// The words of a command that a shell would only split. Such a one can be changed word by word, and its words say all.
fn plain_words(text: &[u8]) -> Result<Listed, Obstacle> {
    let mut unquoted = text.replace("\\\\", "").replace("\\\"", "");
    unquoted = unquoted.split_str("\"").step_by(2).collect::<Vec<_>>().concat();
    if text.find_byteset("$`").is_some() || unquoted.find_byteset("|&;<>()*?[{~#'").is_some() {
        return Err("a shell would expand its command".into());
    }
    Listed::parse(text)
}

fn may_do_more(option: &[u8]) -> Obstacle {
    format!("its result is not known to be the same under `{}`", option.as_bstr())
}

impl Ptxas {
    pub(super) fn parse(step: usize, text: &[u8]) -> Result<Self, Obstacle> {
        let words = plain_words(text)?.words;
        let (Some(input), [.., flag, cubin]) = (words.iter().position(|word| word.ends_with(b".ptx")), &words[..])
        else {
            return Err(unknown_line(text));
        };
        if flag != b"-o" {
            return Err(unknown_line(text));
        }
        let mut command = words[..words.len() - 2].to_vec();
        let ptx = path(&command.remove(input));
        match ptxas_options::first_unknown(&command[1..]) {
            Some(option) => Err(may_do_more(option)),
            None => Ok(Self { step, command: command.iter().map(os).collect(), ptx, cubin: path(cubin) }),
        }
    }
}

impl HostCommands {
    pub(super) fn parse(host: &[u8], fatbinary: &[u8]) -> Result<Self, Obstacle> {
        let words = plain_words(host)?.words;
        let [program, options @ .., source, flag, object] = &words[..] else { return Err(unknown_line(host)) };
        if flag != b"-o" || !source.ends_with(HOST_SOURCE) {
            return Err(unknown_line(host));
        }
        let mut compiler = vec![os(program)];
        let mut options = options.iter();
        while let Some(option) = options.next() {
            if option == b"-c" {
                continue;
            }
            if !keeps_assembly(option) {
                return Err(may_do_more(option));
            }
            compiler.push(os(option));
            if gcc_options::has(option, Property::TakesValue) {
                compiler.extend(options.next().map(os));
            }
        }

        let mut listed = plain_words(fatbinary)?;
        let fatbin = listed.value(FATBIN).ok_or_else(|| unknown_line(fatbinary))?.to_vec();
        listed.words.retain(|word| !word.starts_with_str(FATBIN));
        let is_known =
            |word: &&Vec<u8>| starts_with_any(word, &FATBINARY_FILES) || starts_with_any(word, &FATBINARY_FLAGS);
        if let Some(option) = listed.words[1..].iter().find(|word| !is_known(word)) {
            return Err(may_do_more(option));
        }
        Ok(Self { compiler, source: source.clone(), object: object.clone(), fatbinary: listed.words, fatbin })
    }

    fn compiler_with(&self, flags: &[&str], input: &[u8], output: &[u8]) -> Action {
        let files = [input, b"-o", output].map(os);
        Action::Run(self.compiler.iter().cloned().chain(flags.iter().map(Into::into)).chain(files).collect())
    }

    fn fatbinary_with(&self, has_images: bool, output: &[u8]) -> Action {
        let words = self.fatbinary.iter().filter(|word| has_images || !starts_with_any(word, &FATBINARY_FILES));
        Action::Run(words.map(os).chain([os([FATBIN.as_bytes(), output].concat())]).collect())
    }
}

fn starts_with_any(word: &[u8], starts: &[&str]) -> bool {
    starts.iter().any(|start| word.starts_with_str(start))
}

fn keeps_assembly(option: &[u8]) -> bool {
    let option = option.strip_prefix(b"-fno-").map_or(option.to_vec(), |name| [b"-f", name].concat());
    gcc_options::has(&option, Property::Splits) && !gcc_options::has(&option, Property::NeedsWhole)
}

impl HostCompile {
    pub fn program(&self) -> &std::ffi::OsStr {
        &self.commands.compiler[0]
    }

    /// Makes the step an assembler, and adds the steps before it at the graph's end.
    pub fn split(self, graph: &mut Graph) -> Split {
        let commands = self.commands;
        let stem = &commands.source[..commands.source.len() - HOST_SOURCE.len()];
        let [directives, preprocessed, assembly, joined] =
            [".directives", ".directives.ii", ".s", ".joined.s"].map(|suffix| beside(stem, suffix));
        let fatbin = beside(&commands.fatbin, ".whole");
        graph.temporary_files.extend([&directives, &preprocessed, &assembly, &joined, &fatbin].map(|it| path(it)));
        graph.steps[self.fatbinary].action = commands.fatbinary_with(true, &fatbin);

        let [compile, empty, preprocess] = [0, 1, 2].map(|offset| graph.steps.len() + offset);
        let host = &mut graph.steps[self.step];
        let source = host.priority.source;
        let added = |action, needs, stage| Step {
            is_part_of: Some(self.step),
            ..Step::new(action, needs, Priority { source, stage })
        };
        let inputs = vec![self.cudafe, self.cicc, empty];
        let mut compiler =
            added(commands.compiler_with(&["-S"], &commands.source, &assembly), inputs.clone(), Stage::Host);
        let stub = host.late_input.take();
        if let Some(input) = &stub {
            host.needs.clone_from(&input.needs);
            compiler.late_input = Some(LateInput { needs: inputs.clone(), ..input.clone() });
            compiler.needs = vec![self.cudafe];
        }
        host.needs.extend([compile, preprocess]);
        let assembler = commands.compiler_with(&["-c", "-x", "assembler"], &joined, &commands.object);
        let Action::Run(whole) = std::mem::replace(&mut host.action, assembler) else {
            unreachable!("a host compile is a command");
        };
        let preprocessor = commands.compiler_with(&["-E", "-dD", "-v", "-w"], &directives, &preprocessed);
        graph.steps.extend([
            compiler,
            added(commands.fatbinary_with(false, &commands.fatbin), Vec::new(), Stage::Aside),
            Step { needs_english: true, ..added(preprocessor, inputs, Stage::Aside) },
        ]);

        let files = SplitFiles {
            source: path(&commands.source),
            stub: stub.as_ref().map_or(self.stub, LateInput::staged),
            empty_fatbin: path(&commands.fatbin),
            fatbin: path(&fatbin),
            directives: path(&directives),
            preprocessed: path(&preprocessed),
            assembly: path(&assembly),
            joined: path(&joined),
        };
        Split { compiler: commands.compiler, empty, preprocess, compile, assemble: self.step, whole, stub, files }
    }
}

impl SplitFiles {
    /// The directives of the source, with the stub's where it includes that.
    pub fn directives_of(&self, source: &[u8], stub: &[u8]) -> Option<Vec<u8>> {
        let name = bytes_of(&self.stub).rsplit_str("/").next()?.replace(super::STAGED, "");
        let include = [b"#include \"", &name[..], b"\"\n"].concat();
        let (before, after) = source.split_once_str(&include)?;
        Some([before, stub, after].concat())
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    fn host(options: &str) -> Result<HostCommands, Obstacle> {
        let line = format!("\"/usr/bin\"/g++ -c -x c++ {options} -m64 \"/tmp/a.cudafe1.cpp\" -o \"a b.o\"");
        HostCommands::parse(line.as_bytes(), b"fatbinary -64 --embedded-fatbin=\"/tmp/a.fatbin.c\"")
    }

    #[test]
    fn the_host_compile_is_split_only_under_options_that_are_known() {
        for options in
            ["-O3 -fPIC -fno-exceptions -Wall -Werror", "\"-isystem\" \"-g\" -D \"A=\\\"(b;c)\\\"\" -march=native"]
        {
            assert!(host(options).is_ok(), "{options}");
        }
        for options in [
            "-g",
            "-flto",
            "--coverage",
            "-fsanitize=address",
            "-frecord-gcc-switches",
            "-Wa,-alh=list",
            "-Werror=larger-than=9",
            "-include a.h",
            "@file",
            "-O2 $MORE",
            "-I*",
        ] {
            assert!(host(options).is_err(), "{options}");
        }
    }

    #[test]
    fn ptxas_is_reused_only_under_options_that_are_known() {
        let ptxas = |options: &str| Ptxas::parse(0, format!("ptxas {options} \"a.ptx\" -o \"a.cubin\"").as_bytes());
        assert_eq!(ptxas("-arch=sm_80 -m64 -maxrregcount 32 -O2").unwrap().command.len(), 6);
        for options in ["-v", "-g", "-optf more", "--apply-controls=file", "b.ptx", "-O2 $MORE"] {
            assert!(ptxas(options).is_err(), "{options}");
        }
    }
}
