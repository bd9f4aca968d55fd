//! A compiler's own steps as a graph, read from what it prints for a dry run.
//!
//! nvcc and clang are drivers: they run a preprocessor, front ends and an assembler one after the other. The graph holds
//! the same commands in the same order, and says which of them each one has to wait for.

pub mod assembly;
pub mod clang;
pub mod depfile;
pub mod host_text;
pub mod nvcc;
pub mod request;
pub mod reusable;

use std::ffi::OsString;
use std::path::{Path, PathBuf};

use bstr::ByteSlice;

use self::depfile::Depfile;
use crate::model::args::os;

/// Why a command is left to the compiler itself. `gpushim explain` shows it.
pub type Obstacle = String;

/// Ends the name under which a `LateInput` is written.
pub const STAGED: &str = ".gpushim-staged";

/// nvcc's temporary files start with such a name, which holds its process id and a counter.
const TEMPORARY_NAME: &str = "tmpxft_0000508f_00000000";

/// A program and its arguments.
pub type Words = Vec<OsString>;

#[derive(Debug, Default)]
pub struct Graph {
    /// The driver's own warnings, which come before any step's.
    pub warnings: Vec<u8>,
    /// The variables that the driver sets for its steps.
    pub env: Vec<(OsString, OsString)>,
    /// In the driver's order, which is also the order of their messages. Any that gpushim adds come after them.
    pub steps: Vec<Step>,
    /// How the path of every temporary file starts, unless the files are named after the output.
    pub temporary_prefix: Option<PathBuf>,
    /// The temporary files that are known by name.
    pub temporary_files: Vec<PathBuf>,
}

impl Graph {
    /// How the name of every temporary file starts. Empty if the files are named after the output.
    pub fn temporary_name(&self) -> &[u8] {
        self.temporary_prefix.as_deref().and_then(Path::file_name).unwrap_or_default().as_encoded_bytes()
    }
}

#[derive(Debug)]
pub struct Step {
    pub action: Action,
    /// The earlier steps that have to succeed before this one starts.
    pub needs: Vec<usize>,
    pub priority: Priority,
    pub guess: Option<Guess>,
    pub late_input: Option<LateInput>,
    /// Whether it leaves a file in TMPDIR when it is stopped, as cicc does.
    pub litters: bool,
    /// Whether gpushim reads its messages.
    pub needs_english: bool,
    /// For a step that gpushim has added, the driver's step whose work it shares.
    pub is_part_of: Option<usize>,
}

#[derive(Debug)]
pub enum Action {
    Run(Words),
    /// The one step that nvcc takes itself.
    WriteDepfile(Depfile),
}

/// Of the steps that could start, the one with the least priority does.
#[derive(Debug, Clone, Copy, PartialEq, Eq, PartialOrd, Ord)]
pub struct Priority {
    pub source: usize,
    pub stage: Stage,
}

/// The host half is one long chain, so it goes first, with the device half that writes its stub. The device's short
/// steps go last, to fill the gaps at the end.
#[derive(Debug, Clone, Copy, PartialEq, Eq, PartialOrd, Ord)]
pub enum Stage {
    Host,
    /// Short steps that the host half will need.
    Aside,
    DevicePreprocess,
    DeviceCompile,
    DeviceAssemble,
}

/// Lets one of nvcc's front ends start before the other has written the module id, with a guess at that id.
///
/// The id is part of the names of kernels in anonymous namespaces and of relocatable code. If the two ids differ, the
/// host would register kernels under names that the device lacks, so the step is then run again as nvcc has it.
#[derive(Debug)]
pub struct Guess {
    /// The step, changed to make an id of its own and write it to `guessed_id`.
    pub making_id: Words,
    /// The step, changed to read its id from `guessed_id`.
    pub reading_id: Words,
    /// The full path of the source that the id belongs to.
    pub source: Vec<u8>,
    /// The step that writes the true id.
    pub writer: usize,
    pub true_id: PathBuf,
    pub guessed_id: PathBuf,
}

/// A file that a step reads only when most of its work is done, so that it can start before the file exists.
#[derive(Debug, Clone)]
pub struct LateInput {
    /// Where the step reads it. An earlier step has been told to write it there with `STAGED` added.
    pub path: PathBuf,
    /// Whether its text holds its own path, as the `#line` directives of nvcc's stub do. Debug information repeats them.
    pub names_itself: bool,
    /// The steps that have to succeed before it is handed over.
    pub needs: Vec<usize>,
}

impl LateInput {
    pub fn staged(&self) -> PathBuf {
        path(&beside(bytes_of(&self.path), STAGED))
    }
}

impl Step {
    fn new(action: Action, needs: Vec<usize>, priority: Priority) -> Self {
        Self {
            action,
            needs,
            priority,
            guess: None,
            late_input: None,
            litters: false,
            needs_english: false,
            is_part_of: None,
        }
    }
}

/// A command of a dry run, split as a shell would split it.
struct Listed {
    words: Vec<Vec<u8>>,
}

impl Listed {
    fn parse(line: &[u8]) -> Result<Self, Obstacle> {
        match shlex::bytes::split(line) {
            Some(words) if !words.is_empty() => Ok(Self { words }),
            _ => Err(unknown_line(line)),
        }
    }

    /// The program's name, without its directory.
    fn program(&self) -> &[u8] {
        self.words[0].rsplit_str("/").next().unwrap_or_default()
    }

    fn has(&self, word: &str) -> bool {
        self.words.iter().any(|other| other == word.as_bytes())
    }

    /// The value of the last `OPTION VALUE`, or of the last `OPTION=VALUE` if `option` ends in `=`.
    fn value(&self, option: &str) -> Option<&[u8]> {
        if option.ends_with('=') {
            return self.words.iter().rev().find_map(|word| word.strip_prefix(option.as_bytes()));
        }
        let at = self.words.iter().rposition(|word| word == option.as_bytes())?;
        self.words.get(at + 1).map(Vec::as_slice)
    }

    /// Whether a word is this path, or is an option that ends in it.
    fn names(&self, path: &[u8]) -> bool {
        let path = with_single_slashes(path);
        self.words.iter().any(|word| with_single_slashes(word).ends_with(&path))
    }
}

/// If TMPDIR ends in a slash, nvcc spells a file `dir//name` in some places and `dir/name` in others.
fn with_single_slashes(path: &[u8]) -> Vec<u8> {
    let mut single = path.to_vec();
    single.dedup_by(|byte, previous| *byte == b'/' && *previous == b'/');
    single
}

fn unknown_line(line: &[u8]) -> Obstacle {
    let start: String = line.to_str_lossy().trim().chars().take(80).collect();
    format!("its dry run has a line that gpushim does not know: {start}")
}

fn path(bytes: &[u8]) -> PathBuf {
    os(bytes).into()
}

/// A file of gpushim's beside one of the driver's, so that it is removed with the rest.
fn beside(file: &[u8], suffix: &str) -> Vec<u8> {
    [file, suffix.as_bytes()].concat()
}

fn bytes_of(path: &Path) -> &[u8] {
    path.as_os_str().as_encoded_bytes()
}
