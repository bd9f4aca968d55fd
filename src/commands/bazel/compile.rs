//! The action that compiles one source. It is described in the same terms for both vendors.

use std::ffi::OsString;
use std::process::ExitCode;

use super::{Vendor, cxx_flags};
use crate::base::error::{Error, Result};
use crate::model::args::lists::to_host;
use crate::run::compile;

pub struct Action {
    pub vendor: Vendor,
    pub source: String,
    pub output: String,
    /// Whether to make relocatable device code.
    pub rdc: bool,
    /// The C++ toolchain's command line, with the target's macros and include directories.
    pub cxx_flags: Vec<String>,
    /// The target's flags for the host side alone.
    pub host_copts: Vec<String>,
    /// The target's flags for the GPU compiler, which get there unchanged.
    pub copts: Vec<String>,
}

/// Runs the compiler, and returns its exit code.
pub fn run(action: Action) -> Result<ExitCode> {
    let mut words = match action.vendor {
        Vendor::Cuda => nvcc_flags(&action)?,
        Vendor::Hip => clang_flags(&action)?,
    };
    words.extend(action.copts.iter().map(OsString::from));
    words.extend(["-c", &action.source, "-o", &action.output].map(OsString::from));
    compile::run(&compile::shims_machine()?, action.vendor.compiler(), &words)
}

fn nvcc_flags(action: &Action) -> Result<Vec<OsString>> {
    if action.output.contains(cxx_flags::SHELL_EXPANDS) {
        let cause = format!("nvcc's shell would expand the `$`, backtick or backslash in {}", action.output);
        return Err(Error::unsupported(cause).fix("rename the source, its package or its target"));
    }
    let mut flags = cxx_flags::for_nvcc(&action.cxx_flags)?;
    // nvcc warns if it gets two dialects, so the target's own replaces the toolchain's.
    if action.copts.iter().any(|word| is_dialect_option(word)) {
        flags.retain(|flag| !flag.is("-std"));
    }
    flags.extend(action.host_copts.iter().map(|word| to_host([word])));

    let mut words = vec![OsString::from("-x"), OsString::from("cu")];
    if action.rdc {
        words.push("-rdc=true".into());
    }
    words.extend(flags.into_iter().flat_map(|flag| flag.words));
    Ok(words)
}

fn is_dialect_option(word: &str) -> bool {
    matches!(word.split('=').next(), Some("-std" | "--std"))
}

fn clang_flags(action: &Action) -> Result<Vec<OsString>> {
    // By default the debug information and the id of the compilation unit both depend on the working directory,
    // which differs between checkouts.
    let unit_id = format!("-cuid={}", action.output);
    let mut words = Vec::from(["-x", "hip", "-fdebug-compilation-dir=.", &unit_id].map(String::from));
    if action.rdc {
        words.push("-fgpu-rdc".into());
    }
    // nvcc optimises device code unless told otherwise, and clang does not. This makes the two vendors agree.
    let has_level =
        cxx_flags::sets_optimization_level(&action.cxx_flags)? || cxx_flags::sets_optimization_level(&action.copts)?;
    if !has_level {
        words.extend(["-Xarch_device".into(), "-O3".into()]);
    }
    words.extend(cxx_flags::for_clang(&action.cxx_flags)?);
    words.extend(cxx_flags::for_clangs_host_side(&action.host_copts)?);
    Ok(words.into_iter().map(OsString::from).collect())
}
