//! One compile, described in the same terms for both vendors.

use std::ffi::OsString;
use std::process::ExitCode;

use super::cxx_flags;
use super::vendor::Vendor;
use crate::base::error::{Error, Result};
use crate::model::args::lists::to_host;
use crate::run::compile;

/// Compile one source
#[derive(clap::Args)]
pub struct Args {
    #[arg(long, value_enum)]
    vendor: Vendor,
    #[arg(long)]
    source: String,
    #[arg(long)]
    output: String,
    /// Make relocatable device code
    #[arg(long)]
    rdc: bool,
    /// A word of the C++ toolchain's command line
    #[arg(long)]
    cxx_flag: Vec<String>,
    /// A word for the host side alone
    #[arg(long)]
    host_copt: Vec<String>,
    /// A word for the GPU compiler, as it is
    #[arg(long)]
    copt: Vec<String>,
}

pub fn run(args: Args) -> Result<ExitCode> {
    if args.vendor == Vendor::Cuda && args.output.contains(cxx_flags::SHELL_EXPANDS) {
        return Err(Error::new(format!("nvcc's shell would expand the `$`, backtick or backslash in {}", args.output))
            .fix("rename the source, its package or its target"));
    }
    let mut words = if args.vendor == Vendor::Cuda { for_nvcc(&args) } else { for_clang(&args) };
    words.extend(args.copt.iter().map(String::as_str).chain(["-c", &args.source, "-o", &args.output]).map(Into::into));
    compile::run(&compile::shims_machine()?, args.vendor.compiler(), &words)
}

fn for_nvcc(args: &Args) -> Vec<OsString> {
    let mut flags = cxx_flags::for_nvcc(&args.cxx_flag);
    // nvcc warns of a second dialect.
    if args.copt.iter().any(|word| {
        ["std", "std="].contains(&word.trim_start_matches('-').split_inclusive('=').next().unwrap_or_default())
    }) {
        flags.retain(|flag| !flag.is("-std"));
    }
    flags.extend(args.host_copt.iter().map(|word| to_host([word])));
    let own = ["-x", "cu"].into_iter().chain(args.rdc.then_some("-rdc=true"));
    own.map(Into::into).chain(flags.into_iter().flat_map(|flag| flag.words)).collect()
}

fn for_clang(args: &Args) -> Vec<OsString> {
    // By default both hold the working directory.
    let id = format!("-cuid={}", args.output);
    let mut words = vec!["-x", "hip", "-fdebug-compilation-dir=.", &id];
    words.extend(args.rdc.then_some("-fgpu-rdc"));
    // As with nvcc, device code is optimised unless a level is asked for.
    if !args.cxx_flag.iter().chain(&args.copt).any(|word| word.starts_with("-O")) {
        words.extend(["-Xarch_device", "-O3"]);
    }
    let flags = cxx_flags::for_clang(&args.cxx_flag);
    words.extend(flags.iter().map(String::as_str));
    words.extend(args.host_copt.iter().flat_map(|word| ["-Xarch_host", word]));
    words.into_iter().map(Into::into).collect()
}
