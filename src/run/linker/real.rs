//! Finds the program that the compiler would have run if there were no shim.

use std::ffi::OsString;
use std::io::Write;
use std::os::unix::process::CommandExt;
use std::path::{Path, PathBuf};
use std::process::Command;

use bstr::ByteSlice;
use camino::{Utf8Path, Utf8PathBuf};

use crate::base::error::{Error, Result};
use crate::base::files;
use crate::model::args::os;
use crate::settings::context::{Context, is_copy_of};
use crate::sys::process::{self, Launch, Process};
use crate::toolkit::PROBING;
use crate::toolkit::programs::is_gpushim;
use crate::toolkit::root::linker_shims::{self, CLANG_PREFIX, COLLECT2, SEARCH_VARIABLE};

pub struct Linker {
    program: PathBuf,
    /// `COMPILER_PATH` without the shims.
    search_path: Vec<PathBuf>,
}

impl Linker {
    pub fn behind(context: &Context, shim: &str) -> Result<Self> {
        let entries = context.actual(SEARCH_VARIABLE).into_iter().flat_map(std::env::split_paths);
        let search_path: Vec<_> = entries.filter(|entry| !leads_to_shims(entry)).collect();
        let (name, program) = match shim.strip_prefix(CLANG_PREFIX) {
            Some(name) => (name, for_clang(context, name, &search_path)),
            None => (shim, for_gcc(context, &search_path)),
        };
        let program = program.ok_or_else(|| Error::not_found(format!("cannot find {name}")))?;
        if Utf8Path::from_path(&program).is_some_and(|program| is_copy_of(program, &context.executable)) {
            return Err(Error::refused(format!("the linker {} is gpushim itself", program.display())));
        }
        Ok(Self { program, search_path })
    }

    /// CMake learns the linker from a line that starts with its path, in the output of `-v -Wl,-v`. GCC's `collect2`
    /// prints one, but clang's has the shim's path, which CMake does not take for a linker's.
    pub fn announce(&self, shim: &str, arguments: &[OsString]) {
        if shim != COLLECT2 && arguments.len() > 1 && arguments.iter().any(|word| word == "-v") {
            let _ = writeln!(std::io::stderr(), "{}", self.program.display());
        }
    }

    pub fn launch(&self, arguments: &[OsString]) -> Launch {
        Launch {
            env: [(SEARCH_VARIABLE.into(), joined(&self.search_path))].into(),
            ..Launch::new(&self.program, arguments)
        }
    }

    pub fn command(&self, arguments: &[OsString]) -> Command {
        self.launch(arguments).into()
    }
}

fn leads_to_shims(entry: &Path) -> bool {
    let Some(entry) = Utf8Path::from_path(entry) else { return false };
    let dir = if files::name(entry) == CLANG_PREFIX { files::parent(entry) } else { entry };
    is_gpushim(&dir.join(COLLECT2))
}

/// The value of `SEARCH_VARIABLE`, or `None` if it is to be removed.
fn joined(entries: &[PathBuf]) -> Option<OsString> {
    std::env::join_paths(entries).ok().filter(|_| !entries.is_empty())
}

/// GCC has put every directory that it searches in `COMPILER_PATH`, in order. Without a `collect2` it runs `ld`.
fn for_gcc(context: &Context, search_path: &[PathBuf]) -> Option<PathBuf> {
    let find = |name| search_path.iter().map(|dir| dir.join(name)).find(|program| program.is_file());
    find(COLLECT2).or_else(|| find("ld")).or_else(|| context.which("ld").map(PathBuf::from))
}

/// clang's choice rests on its target, its own place and its configuration files, so it is asked.
fn for_clang(context: &Context, name: &str, search_path: &[PathBuf]) -> Option<PathBuf> {
    let answer = question_for_clang(context, name).and_then(|mut question| {
        process::change_environment(&mut question, &[(SEARCH_VARIABLE, joined(search_path))].into());
        process::output(question.env(PROBING, "1")).ok()
    });
    let named = answer.filter(|answer| answer.status.success()).map(|answer| os(answer.stdout.trim_end()));
    match named.map(PathBuf::from) {
        // clang gives the name back if it has no such linker, and then the link fails as it would with no shim.
        Some(program) => Some(program).filter(|program| program.is_absolute() || program.is_file()),
        None => {
            let programs = linker_shims::linker_dirs(context).into_iter().map(|dir| dir.join(name));
            programs.filter(|program| files::is_executable(program)).map(Utf8PathBuf::into).next()
        }
    }
}

/// The command of the clang that is linking, made to print its linker and do nothing else.
fn question_for_clang(context: &Context, name: &str) -> Option<Command> {
    let question = format!("-print-prog-name={name}");
    // For offloading, clang-linker-wrapper stands between the two.
    let mut callers = Process::ancestors().take(2).filter_map(|caller| Some((caller, caller.executable()?)));
    if let Some((caller, clang)) = callers.find(|(_, executable)| is_clang(files::name(executable))) {
        let words = caller.command_line();
        let (argv0, arguments) = words.split_first()?;
        let mut command = context.command(clang);
        command.arg0(argv0).arg(question).args(arguments);
        return Some(command);
    }
    // libtool runs the linker by the path that `$CC -print-prog-name=ld` gave it.
    let words = shlex::split(context.var("CC")?)?;
    let (compiler, arguments) = words.split_first()?;
    let mut command = context.command(compiler);
    command.args(arguments).arg(question);
    Some(command)
}

/// Takes `clang`, `clang-16`, `clang++` and `flang-21`, but not `clang-linker-wrapper`.
fn is_clang(name: &str) -> bool {
    let unversioned = name.trim_end_matches(|c: char| c.is_ascii_digit() || ".-+".contains(c));
    ["clang", "flang", "flang-new"].iter().any(|driver| unversioned.ends_with(driver))
}
