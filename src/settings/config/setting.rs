//! One setting: its text, where it came from, and the ways to read that text.

use std::collections::BTreeMap;
use std::ffi::OsString;
use std::fmt;
use std::ops::RangeInclusive;

use bytesize::ByteSize;
use camino::{Utf8Path, Utf8PathBuf};

use crate::base::error::{Error, Result};
use crate::base::version::Version;
use crate::base::{files, text};
use crate::settings::context::Context;

#[derive(Debug, Clone, PartialEq)]
pub enum Origin {
    Variable(String),
    File { path: Utf8PathBuf, key: &'static str, lines: RangeInclusive<usize>, is_users_default: bool },
}

impl fmt::Display for Origin {
    fn fmt(&self, f: &mut fmt::Formatter) -> fmt::Result {
        match self {
            Self::Variable(name) => f.write_str(name),
            Self::File { path, key, .. } => write!(f, "`{key}` in {path}"),
        }
    }
}

#[derive(Debug, Clone, PartialEq)]
pub struct Setting {
    pub value: String,
    pub origin: Origin,
}

/// Settings by key, before they are interpreted.
pub(super) type Values = BTreeMap<&'static str, Setting>;

impl Setting {
    pub fn from_variable(context: &Context, name: &str) -> Option<Self> {
        Some(Self { value: context.var(name)?.trim().into(), origin: Origin::Variable(name.into()) })
    }

    /// Whether it comes from the file in the user's configuration directory, and so was not made for one build.
    pub fn is_users_default(&self) -> bool {
        matches!(self.origin, Origin::File { is_users_default: true, .. })
    }

    /// Splits the value as a POSIX shell would.
    pub fn words(&self) -> Result<Vec<OsString>> {
        if self.value.contains('\u{a0}') {
            let error = Error::invalid_input("it has a no-break space, which would join two flags");
            return Err(error.within(&self.origin).fix("retype the spaces"));
        }
        let Some(words) = shlex::split(&self.value.replace("\r\n", "\n")) else {
            return Err(Error::invalid_input("a quote is not closed").within(&self.origin));
        };
        Ok(words.into_iter().map(OsString::from).collect())
    }

    /// The program that the value names: a path, a name on PATH, or a directory that holds `name` or `bin/name`.
    pub fn program(&self, context: &Context, name: &str) -> Utf8PathBuf {
        let is_bare_name = !self.value.contains('/');
        if is_bare_name && let Some(program) = context.which(&self.value) {
            return program;
        }
        let path = self.as_path(context);
        let absolute = files::absolute(&path).unwrap_or_else(|| path.clone());
        if !absolute.is_dir() {
            return if is_bare_name { path } else { absolute };
        }
        if absolute.join(name).is_file() { absolute.join(name) } else { absolute.join("bin").join(name) }
    }

    /// The value as a path. `~` is the home directory, and a relative path in a file starts at that file.
    fn as_path(&self, context: &Context) -> Utf8PathBuf {
        if let (Ok(rest), Some(home)) = (Utf8Path::new(&self.value).strip_prefix("~"), context.var("HOME")) {
            return Utf8Path::new(home).join(rest);
        }
        match &self.origin {
            Origin::File { path, .. } => files::parent(path).join(&self.value),
            Origin::Variable(_) => self.value.as_str().into(),
        }
    }

    pub fn directory(&self, context: &Context) -> Option<Utf8PathBuf> {
        files::absolute(&self.as_path(context))
    }

    /// For a setting that names a program: if the value is a path, spells that path out.
    /// A version such as `12.9`, and a name such as `g++` that is meant for PATH and could mean nothing else, stay.
    pub(super) fn with_program_resolved(mut self, context: &Context) -> Self {
        let path = self.as_path(context);
        // In `ccache /usr/bin/g++` the slashes belong to the second word.
        let first_word = self.value.split_whitespace().next().unwrap_or_default();
        if first_word.contains('/') || self.names_something_beside_its_file(&path, context) {
            self.value = path.into();
        } else if Utf8Path::new(&self.value).is_dir()
            && let Some(program) = context.which(&self.value)
        {
            // nvcc, for one, would take the name for that directory of the working directory's.
            self.value = program.into();
        }
        self
    }

    fn names_something_beside_its_file(&self, path: &Utf8Path, context: &Context) -> bool {
        let Origin::File { path: file, key, .. } = &self.origin else { return false };
        if self.value.parse::<Version>().is_ok() {
            return false;
        }
        // In a file beside the shims, `hipcc = "hipcc"` does not mean the shim.
        let is_beside_shims = context.shims.iter().any(|shim| files::parent(shim) == files::parent(file));
        if is_beside_shims && self.value == *key {
            return false;
        }
        if !path.is_dir() {
            return files::is_executable(path);
        }
        // A directory named `ccache` or `clang` that holds no such program does not hide the one on PATH.
        let has_any = |names: [&str; 2]| names.iter().any(|name| files::is_executable(path.join(name)));
        let holds_program = match *key {
            "host" => has_any(["gcc", "g++"]),
            "nvcc" => has_any(["nvcc", "bin/nvcc"]),
            // A ROCm may have only its clang.
            "hipcc" => has_any(["hipcc", "bin/hipcc"]) || path.join("include/hip").is_dir(),
            _ => return false,
        };
        holds_program || context.which(&self.value).is_none()
    }

    pub(super) fn one_of<T: Copy>(&self, choices: &[(&str, T)]) -> Result<T> {
        if let Some((_, choice)) = choices.iter().find(|(word, _)| self.value.eq_ignore_ascii_case(word)) {
            return Ok(*choice);
        }
        let words = text::join(choices.iter().map(|(word, _)| word), ", ");
        let error = Error::invalid_input(format!("`{}` is not understood", self.value));
        Err(error.within(&self.origin).fix(format!("use one of: {words}")))
    }

    /// `None` leaves the number open, as 0 does in nvcc's own option.
    pub(super) fn thread_count(&self) -> Result<Option<usize>> {
        match self.value.parse() {
            Ok(0) => Ok(None),
            Ok(count) => Ok(Some(count)),
            Err(_) => {
                self.one_of(&[("auto", None), ("off", Some(1))]).map_err(|error| error.fix("use auto, or a number"))
            }
        }
    }

    /// A size such as `500MB` or `2 GiB`. A bare number could mean any unit, so only 0 needs none.
    pub(super) fn byte_count(&self) -> Result<u64> {
        match self.value.trim().parse::<ByteSize>() {
            Ok(size) if size.0 == 0 || self.value.contains(char::is_alphabetic) => Ok(size.0),
            _ => self.one_of(&[("off", 0)]).map_err(|error| error.fix("use a size with a unit, such as 500MB, or 0")),
        }
    }

    /// For a setting that holds a version: writes one such as `cu129` as `12.9`.
    pub(super) fn with_plain_version(self) -> Result<Self> {
        let version = Version::typed(&self.value).map_err(|error| error.within(&self.origin))?;
        Ok(Self { value: version.to_string(), ..self })
    }

    pub(super) fn switch(&self) -> Result<bool> {
        let on = ["1", "true", "yes", "on"].map(|word| (word, true));
        let off = ["0", "false", "no", "off"].map(|word| (word, false));
        self.one_of(&[on, off].concat())
    }
}

/// The year of a C++ standard, written as `17`, `c++17` or `-std=gnu++17`.
pub fn standard_year(text: &str) -> Result<u32> {
    let year = text.trim().rsplit("++").next().and_then(|year| year.parse().ok());
    match year {
        Some(year @ (11 | 14 | 17 | 20 | 23 | 26)) => Ok(year),
        _ => Err(Error::invalid_input(format!("`{text}` is not a C++ standard")).fix("use 11, 14, 17, 20, 23 or 26")),
    }
}
