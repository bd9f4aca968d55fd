//! Sees a split host compile through its steps, and takes its assembly from the store or puts it there.
//!
//! If any of the steps fails, or anything about them is unusual, nvcc's own command runs in the assembler's place. So
//! every error is the true one.

use std::fs::{self, File};
use std::io::{self, BufReader, BufWriter, Write};
use std::path::{Path, PathBuf};
use std::rc::Rc;

use bstr::ByteSlice;

use super::kept::Kept;
use super::late_input;
use super::output::Output;
use crate::base::digest;
use crate::model::args::os;
use crate::model::steps::host_text::{HostText, renumbered, without};
use crate::model::steps::reusable::Split;
use crate::model::steps::{Words, assembly};
use crate::store::cache::results::Key;
use crate::store::cache::stamp;
use crate::toolkit::host::{identity, wrapper};

/// What is done about a step whose turn has come.
pub enum Course {
    AsListed,
    Instead(Words),
    /// Its result is there, or is not needed.
    Skip,
}

pub struct SplitCompile {
    steps: Split,
    temporary_name: Vec<u8>,
    kept: Option<Rc<Kept>>,
    lookup: Lookup,
    /// What the compiler printed, which is shown as the assembler's.
    messages: Option<Output>,
    /// Why nvcc's own command runs after all.
    doubt: Option<String>,
}

/// How far the assembly's key has come. Its name is known when cudafe++ has ended, and its detail only after cicc.
#[derive(Default)]
enum Lookup {
    Unread,
    Named(Key, HostText),
    /// The preprocessor runs. The text is the stub's digest.
    Preprocessing(Key, String),
    /// The files are those that the compile reads besides its text.
    Complete(Key, Vec<PathBuf>),
    Found,
    /// There is no store, or this assembly cannot be kept in it.
    #[default]
    Off,
}

impl SplitCompile {
    pub fn new(steps: Split, kept: Option<Rc<Kept>>, temporary_name: &[u8]) -> Self {
        let lookup = if kept.is_some() { Lookup::Unread } else { Lookup::Off };
        Self { steps, temporary_name: temporary_name.into(), kept, lookup, messages: None, doubt: None }
    }

    pub fn has_step(&self, step: usize) -> bool {
        [self.steps.empty, self.steps.preprocess, self.steps.compile, self.steps.assemble].contains(&step)
    }

    pub fn is_assembler(&self, step: usize) -> bool {
        step == self.steps.assemble
    }

    /// The compiler waits for the whole key if the store has an entry of its name, since that is likely to fit.
    pub fn holds_back(&mut self, step: usize) -> bool {
        if step != self.steps.compile {
            return false;
        }
        self.name_key();
        match (&self.kept, &self.lookup) {
            (Some(kept), Lookup::Named(key, _) | Lookup::Preprocessing(key, _)) => kept.may_have(key),
            _ => false,
        }
    }

    pub fn course(&mut self, step: usize) -> io::Result<Course> {
        if step == self.steps.assemble {
            return self.course_of_assembler();
        }
        if step == self.steps.preprocess {
            self.name_key();
            self.lookup = self.write_directives().unwrap_or_default();
            return Ok(if matches!(self.lookup, Lookup::Off) { Course::Skip } else { Course::AsListed });
        }
        if let (Some(kept), Lookup::Complete(key, _)) = (&self.kept, &self.lookup)
            && kept.fetch(key, &self.steps.files.assembly)
        {
            self.lookup = Lookup::Found;
            return Ok(Course::Skip);
        }
        Ok(Course::AsListed)
    }

    /// Takes what one of the added steps printed, none of which is shown in its own place.
    pub fn part_has_ended(&mut self, step: usize, has_succeeded: bool, mut output: Output) {
        if step == self.steps.preprocess {
            self.lookup = self.complete_key(&output.into_bytes()).filter(|_| has_succeeded).unwrap_or_default();
        } else if !has_succeeded {
            self.doubt = Some("a part of it has failed".into());
        } else if step == self.steps.compile && !output.is_empty() {
            // The empty fat binary's C has other line numbers.
            if output.mentions(".fatbin.c") {
                self.doubt = Some("a message is about the fat binary".into());
            }
            self.messages = Some(output);
        }
    }

    /// If not, the step has to run again, as nvcc's own command.
    pub fn assembler_stands(&mut self, has_succeeded: bool, output: &mut Output) -> bool {
        if self.doubt.is_some() {
            return true;
        }
        if !has_succeeded || !output.is_empty() {
            self.doubt = Some("the assembler's messages name its file".into());
            return false;
        }
        // A message names lines and quotes them from the source, so it would not outlast an edit.
        if let Some(messages) = self.messages.take() {
            *output = messages;
        } else if let (Some(kept), Lookup::Complete(key, inputs)) = (&self.kept, &self.lookup) {
            kept.keep(key, &self.steps.files.assembly, inputs);
        }
        true
    }

    pub fn account(&self) -> Option<String> {
        match (&self.doubt, &self.lookup) {
            (Some(doubt), _) => Some(format!("the host's code is compiled again in one piece, since {doubt}")),
            (None, Lookup::Found) => Some("the host's assembly is reused".into()),
            _ => None,
        }
    }

    fn name_key(&mut self) {
        let (Some(kept), Lookup::Unread) = (&self.kept, &self.lookup) else { return };
        let text = open(&self.steps.files.source).and_then(|file| HostText::read(file, &self.temporary_name));
        let named = text.ok().and_then(|text| {
            let key = kept.key(&self.steps.compiler, &(&text.text, text.lines_matter.then_some(&text.lines)))?;
            Some(Lookup::Named(key, text))
        });
        self.lookup = named.unwrap_or_default();
    }

    fn write_directives(&mut self) -> Option<Lookup> {
        let Lookup::Named(key, source) = std::mem::take(&mut self.lookup) else { return None };
        let files = &self.steps.files;
        let stub = HostText::read(&renumbered(&fs::read(&files.stub).ok()?)[..], &self.temporary_name).ok()?;
        fs::write(&files.directives, files.directives_of(&source.directives, &stub.directives)?).ok()?;
        let lines = (source.lines_matter || stub.lines_matter).then_some(&stub.lines);
        Some(Lookup::Preprocessing(key, digest::of(&(&stub.text, lines))))
    }

    /// `log` is what GCC prints for `-v`. It has the options that the compiler proper gets, `-march=native` spelled out.
    fn complete_key(&mut self, log: &[u8]) -> Option<Lookup> {
        let Lookup::Preprocessing(mut key, stub) = std::mem::take(&mut self.lookup) else { return None };
        let log_text = log.to_str().ok()?;
        // A specs file can add options that the preprocessor does not get.
        let specs = log_text.lines().filter_map(|line| line.strip_prefix("Reading specs from "));
        let backend = identity::backend_in(log_text).filter(|backend| !wrapper::may_be_wrapper(backend))?;
        let parts: Vec<_> = specs.map(Into::into).chain([backend]).collect();
        let stamps = parts.iter().map(|part| stamp(part)).collect::<Option<Vec<_>>>()?;
        let preprocessed = fs::read(&self.steps.files.preprocessed).ok()?;
        let digests = [log, &preprocessed].map(|text| digest::of_bytes(&without(&self.temporary_name, text)));
        key.detail = digest::of(&(stub, digests, stamps));

        // The empty fat binary is this compile's own file.
        let headers = preprocessed.lines().filter_map(header_entered_by);
        let headers = headers.filter(|header| header.file_name() != self.steps.files.empty_fatbin.file_name());
        Some(Lookup::Complete(key, headers.chain(parts.into_iter().map(Into::into)).collect()))
    }

    fn course_of_assembler(&mut self) -> io::Result<Course> {
        if self.doubt.is_none() {
            self.doubt = self.join().err().map(|error| error.to_string());
        }
        if self.doubt.is_none() {
            return Ok(Course::AsListed);
        }
        self.steps.stub.iter().try_for_each(late_input::put_in_place)?;
        fs::rename(&self.steps.files.fatbin, &self.steps.files.empty_fatbin)?;
        Ok(Course::Instead(self.steps.whole.clone()))
    }

    fn join(&self) -> io::Result<()> {
        let files = &self.steps.files;
        let mut joined = BufWriter::with_capacity(BUFFER_SIZE, File::create(&files.joined)?);
        let (assembly, empty, fatbin) = (open(&files.assembly)?, open(&files.empty_fatbin)?, open(&files.fatbin)?);
        assembly::join(assembly, empty, fatbin, &self.temporary_name, &mut joined)?;
        joined.flush()
    }
}

/// The file of a line marker such as `# 1 "/usr/include/features.h" 1 3 4`.
fn header_entered_by(line: &[u8]) -> Option<PathBuf> {
    let (name, flags) = line.strip_prefix(b"# 1 \"")?.rsplit_once_str("\"")?;
    flags.starts_with(b" 1").then(|| os(name).into())
}

const BUFFER_SIZE: usize = 1 << 16;

fn open(file: &Path) -> io::Result<BufReader<File>> {
    Ok(BufReader::with_capacity(BUFFER_SIZE, File::open(file)?))
}
