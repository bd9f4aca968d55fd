//! Starts a child without copying this process.
//!
//! A `Command` forks if its child has anything to do before `exec`, and a compiler has to be given its signals and its
//! lifeline. That fork was a tenth of a warm call. Here the child borrows this process's memory until it has become the
//! program, as it does under `vfork`.

use std::collections::BTreeMap;
use std::convert::Infallible;
use std::ffi::{CStr, CString, OsStr, OsString, c_char, c_int, c_void};
use std::fs::File;
use std::io;
use std::os::unix::ffi::OsStrExt;
use std::os::unix::process::CommandExt;
use std::path::Path;
use std::process::Command;
use std::ptr;

use bstr::ByteSlice;
use rustix::process::{Pid, WaitOptions, waitpid};

use crate::base::files;

/// The child's stack, besides the copy of the arguments that `execvpe` puts there for a script with no `#!` line.
const STACK_BYTES: usize = 64 << 10;

/// A program with its arguments, to run in this process's directory and environment.
#[derive(Debug, Default)]
pub struct Launch {
    /// A name with no slash is looked for on the child's PATH.
    pub program: OsString,
    /// The program's `argv[0]`, if that is not `program`.
    pub argv0: Option<OsString>,
    pub arguments: Vec<OsString>,
    /// Variables to set, or with `None` to remove.
    pub env: BTreeMap<OsString, Option<OsString>>,
    /// Its standard input, if that is not this process's.
    pub stdin: Option<File>,
}

impl Launch {
    pub fn new(program: impl Into<OsString>, arguments: &[OsString]) -> Self {
        Self { program: program.into(), arguments: arguments.into(), ..Self::default() }
    }

    pub fn set_var(&mut self, name: impl Into<OsString>, value: impl Into<OsString>) {
        self.env.insert(name.into(), Some(value.into()));
    }

    /// Starts the child, which calls `prepare` just before it becomes the program.
    ///
    /// # Safety
    ///
    /// `prepare` may make system calls and nothing else, since the memory that it runs in is the parent's.
    pub(super) unsafe fn start(&self, prepare: &dyn Fn() -> io::Result<()>) -> io::Result<Pid> {
        let words = std::iter::once(self.argv0.as_ref().unwrap_or(&self.program)).chain(&self.arguments);
        let words = words.map(|word| CString::new(word.as_bytes())).collect::<Result<Vec<_>, _>>()?;
        let variables = self.environment()?;
        let mut start = Start {
            file: self.file(&variables)?,
            words: pointers(&words),
            variables: pointers(&variables),
            prepare,
            error: None,
        };
        // Elements of 16 bytes give the stack the alignment that x86-64 and aarch64 need.
        let mut stack = Vec::<u128>::with_capacity(STACK_BYTES / 16 + words.len());
        let top = stack.spare_capacity_mut().as_mut_ptr_range().end;
        let flags = libc::CLONE_VM | libc::CLONE_VFORK | libc::SIGCHLD;
        // SAFETY: this thread is suspended until the child has called `exec` or ended, so the child has `start` and
        // the stack to itself.
        let id = unsafe { libc::clone(child_main, top.cast(), flags, (&raw mut start).cast()) };
        let child = Pid::from_raw(id.max(0)).ok_or_else(io::Error::last_os_error)?;
        match start.error {
            None => Ok(child),
            Some(error) => {
                let _ = waitpid(Some(child), WaitOptions::empty());
                Err(error)
            }
        }
    }

    /// The child's variables, each as `NAME=VALUE`.
    fn environment(&self) -> io::Result<Vec<CString>> {
        let is_changed = |entry: &CStr| {
            let name = entry.to_bytes().split_str("=").next().unwrap_or_default();
            self.env.contains_key(OsStr::from_bytes(name))
        };
        let mut entries: Vec<CString> = own_environment().filter(|entry| !is_changed(entry)).map(Into::into).collect();
        for (name, value) in &self.env {
            if let Some(value) = value {
                entries.push(CString::new([name.as_bytes(), b"=", value.as_bytes()].concat())?);
            }
        }
        Ok(entries)
    }

    /// `execvpe` would search this process's PATH, and nvcc gives its steps another.
    fn file(&self, variables: &[CString]) -> io::Result<CString> {
        let search_path = variables.iter().find_map(|entry| entry.as_bytes().strip_prefix(b"PATH="));
        let Some(search_path) = search_path.filter(|_| !self.program.as_bytes().contains(&b'/')) else {
            return Ok(CString::new(self.program.as_bytes())?);
        };
        // An empty entry stands for the working directory.
        let dirs = std::env::split_paths(OsStr::from_bytes(search_path)).map(|dir| Path::new(".").join(dir));
        let file = dirs.map(|dir| dir.join(&self.program)).find(|file| files::is_executable(file));
        Ok(CString::new(file.ok_or(io::ErrorKind::NotFound)?.as_os_str().as_bytes())?)
    }
}

impl From<Launch> for Command {
    fn from(launch: Launch) -> Self {
        let mut command = Command::new(&launch.program);
        command.arg0(launch.argv0.unwrap_or(launch.program)).args(launch.arguments);
        super::change_environment(&mut command, &launch.env);
        if let Some(stdin) = launch.stdin {
            command.stdin(stdin);
        }
        command
    }
}

fn own_environment() -> impl Iterator<Item = &'static CStr> {
    // SAFETY: the list ends in a null pointer, and stays as it is, since gpushim never sets a variable of its own.
    let entries = (0..).map(|index| unsafe { *libc::environ.add(index) }).take_while(|entry| !entry.is_null());
    // SAFETY: each entry is a NUL-terminated string.
    entries.map(|entry| unsafe { CStr::from_ptr(entry) })
}

fn pointers(strings: &[CString]) -> Vec<*const c_char> {
    strings.iter().map(|string| string.as_ptr()).chain([ptr::null()]).collect()
}

/// All that the child needs, made beforehand so that it allocates nothing.
struct Start<'a> {
    file: CString,
    words: Vec<*const c_char>,
    variables: Vec<*const c_char>,
    prepare: &'a dyn Fn() -> io::Result<()>,
    /// The child leaves this if it could not become the program.
    error: Option<io::Error>,
}

impl Start<'_> {
    fn exec(&self) -> io::Result<Infallible> {
        (self.prepare)()?;
        // SAFETY: both lists end in a null pointer, and their strings outlive the call.
        unsafe { libc::execvpe(self.file.as_ptr(), self.words.as_ptr(), self.variables.as_ptr()) };
        Err(io::Error::last_os_error())
    }
}

/// Returns the child's exit code, which is a shell's for a command that cannot be run.
extern "C" fn child_main(start: *mut c_void) -> c_int {
    // SAFETY: `Launch::start` passes a `Start`, and does not touch it meanwhile.
    let start = unsafe { &mut *start.cast::<Start>() };
    start.error = start.exec().err();
    127
}

#[cfg(test)]
mod tests {
    use super::super::output;
    use super::*;

    fn shell(script: &str) -> Launch {
        Launch::new("sh", &["-c".into(), script.into()])
    }

    fn printed_by(launch: Launch) -> io::Result<String> {
        let mut printed = Vec::new();
        let (mut reader, writer) = io::pipe()?;
        // SAFETY: `dup2` is a system call.
        let child = unsafe { launch.start(&|| Ok(rustix::stdio::dup2_stdout(&writer)?)) }?;
        drop(writer);
        io::copy(&mut reader, &mut printed)?;
        waitpid(Some(child), WaitOptions::empty())?;
        Ok(printed.to_str_lossy().trim().into())
    }

    #[test]
    fn the_child_gets_its_name_and_this_environment_with_the_changes() {
        let mut launch = shell(r#"echo "$0 ${CARGO_PKG_NAME} ${CARGO_PKG_VERSION-unset} $CARGO $CARGO_NEW""#);
        launch.argv0 = Some("named".into());
        launch.env.insert("CARGO_PKG_VERSION".into(), None);
        launch.set_var("CARGO", "a=b");
        launch.set_var("CARGO_NEW", "c");
        assert_eq!(printed_by(launch).unwrap(), "named gpushim unset a=b c");
    }

    #[test]
    fn a_name_is_looked_for_on_the_childs_path_and_a_script_needs_no_first_line() {
        let dir = tempfile::tempdir().unwrap();
        // Another process writes it, since a descriptor that a parallel test's fork inherits would make it "busy".
        let files = "mkdir -p a/cat b c; touch b/cat; echo 'echo $#' >c/cat; chmod +x c/cat";
        output(Command::from(shell(files)).current_dir(&dir)).unwrap();
        let mut launch = Launch::new("cat", &vec!["word".into(); 20_000]);
        launch.set_var("PATH", std::env::join_paths(["a", "b", "c"].map(|name| dir.path().join(name))).unwrap());
        assert_eq!(printed_by(launch).unwrap(), "20000");
    }

    #[test]
    fn a_program_that_cannot_start_is_an_error() {
        let kind = |program: &str| printed_by(Launch::new(program, &[])).unwrap_err().kind();
        assert_eq!(["no-such-program", "/no/such/program"].map(kind), [io::ErrorKind::NotFound; 2]);
        assert_eq!(kind("/"), io::ErrorKind::PermissionDenied);
        assert_eq!(kind("/bin/\0sh"), io::ErrorKind::InvalidInput);
    }
}
