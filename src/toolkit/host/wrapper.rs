//! Recognises wrappers such as `mpicxx`, which add a library's flags and then run another compiler.

use bstr::ByteSlice;
use camino::Utf8Path;
use serde::{Deserialize, Serialize};

use crate::base::error::Result;
use crate::base::files;
use crate::settings::variables::WRAPPED_COMPILER;
use crate::store::cache::stamp;
use crate::sys::process::{COMPILER_TIMEOUT, ask};
use crate::toolkit::Machine;

/// How the wrappers of MPI, OpenSHMEM and HDF5 are named. `opal_wrapper` is the program behind all of Open MPI's.
const NAME_PREFIXES: [&str; 7] = ["mpi", "opal_wrapper", "oshc", "shmemc", "h5c", "h5pc", "hdf5c"];

/// The options that print a wrapper's flags: that of MPICH, Open MPI and Intel MPI, Open MPI's own, and Cray's.
const SHOW_OPTIONS: [&str; 3] = ["-show", "-showme", "--cray-print-opts=all"];

/// A harmless argument that is easy to find in the output of `echo`.
const MARKER: &str = "-DGPUSHIM_WRAPPER_PROBE";

/// How a wrapper's flags can be kept with another compiler.
#[derive(Debug, Clone, PartialEq, Serialize, Deserialize)]
pub enum Wrapper {
    /// It runs the compiler that one of the `WRAPPED_COMPILER` variables names.
    ObeysVariable,
    /// It does not, but says that it adds these flags.
    ShowsFlags(Vec<String>),
    /// They cannot be kept.
    Opaque,
}

pub fn may_be_wrapper(compiler: &Utf8Path) -> bool {
    has_wrapper_name(compiler) || files::read_start(compiler, 2).is_ok_and(|start| start == b"#!")
}

/// Tells GCC's driver from a compiled wrapper of the same name, by a variable that the driver sets for its steps.
pub fn is_gcc_itself(machine: &Machine, program: &Utf8Path) -> bool {
    let search = |_: &mut _| Ok(fs_err::read(program)?.contains_str("COLLECT_GCC_OPTIONS"));
    machine.cache.remember("gcc-driver", (program, stamp(program)), search).unwrap_or(false)
}

fn has_wrapper_name(compiler: &Utf8Path) -> bool {
    files::link_chain(compiler).any(|path| {
        let name = files::name(&path);
        // Cray's wrappers are called `CC` and `cc`, and only their directory tells the second from the system's.
        let is_crays = name == "CC" || path.iter().any(|dir| dir == "craype");
        is_crays || NAME_PREFIXES.iter().any(|prefix| name.starts_with(prefix))
    })
}

/// `None` for a compiler, or a script around one, that is not known to add a library.
pub fn examine(machine: &Machine, compiler: &Utf8Path) -> Result<Option<Wrapper>> {
    if !may_be_wrapper(compiler) {
        return Ok(None);
    }
    machine.cache.remember_in(&machine.context, "host-wrapper", (compiler, stamp(compiler)), |probe| {
        probe.depend_on_environment();
        if obeys_variable(machine, compiler) {
            return Ok(Some(Wrapper::ObeysVariable));
        }
        if !has_wrapper_name(compiler) {
            return Ok(None);
        }
        let flags = SHOW_OPTIONS.iter().find_map(|option| shown_flags(machine, compiler, option));
        Ok(Some(flags.map_or(Wrapper::Opaque, Wrapper::ShowsFlags)))
    })
}

/// Offers `echo` as the compiler, and sees whether the arguments come back.
fn obeys_variable(machine: &Machine, wrapper: &Utf8Path) -> bool {
    let mut command = machine.probe_command(wrapper);
    command.args(["-E", "-x", "c++", "/dev/null", MARKER]);
    for name in WRAPPED_COMPILER {
        command.env(name, "echo");
    }
    ask(&mut command, COMPILER_TIMEOUT).is_ok_and(|answer| answer.status.success() && answer.stdout.contains(MARKER))
}

fn shown_flags(machine: &Machine, wrapper: &Utf8Path, option: &str) -> Option<Vec<String>> {
    let answer = ask(machine.probe_command(wrapper).arg(option), COMPILER_TIMEOUT).ok()?;
    if !answer.status.success() {
        return None;
    }
    // The line starts with the wrapper's own compiler, except on Cray.
    let words = shlex::split(&answer.stdout)?;
    let first_flag = words.iter().position(|word| word.starts_with('-'))?;
    Some(words[first_flag..].to_vec())
}
