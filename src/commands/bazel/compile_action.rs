//! What the rules say of one compile, in the same terms for every compiler.

use camino::Utf8PathBuf;

use crate::catalog::nvcc_options::short_name;
use crate::model::arch::gencode;
use crate::model::args::Arg;
use crate::model::vendor::Vendor;

/// Compile one source
// The arguments are declared here and not in `cli`, because `compile-commands` reads them back from Bazel.
#[derive(clap::Parser)]
pub struct CompileAction {
    #[arg(long)]
    pub vendor: Vendor,
    #[arg(long)]
    pub source: String,
    #[arg(long)]
    pub output: String,
    /// The kind of output
    #[arg(long, default_value = "object")]
    pub emit: Emit,
    /// The GPU targets, in place of those of the settings file
    #[arg(long)]
    pub archs: Option<String>,
    /// The rule and label that `archs` is an attribute of, for errors
    #[arg(long)]
    pub target: Option<String>,
    /// The file in which the settings step describes the compilers
    #[arg(long)]
    pub compilers: Option<Utf8PathBuf>,
    /// Make relocatable device code
    #[arg(long)]
    pub rdc: bool,
    /// Make device code that a debugger can follow
    #[arg(long)]
    pub device_debug: bool,
    /// A word of the C++ toolchain's command line, or one of the target's macros and include directories
    #[arg(long = "cxx-flag", value_name = "CXX_FLAG")]
    pub cxx_flags: Vec<String>,
    /// A word for the host side alone
    #[arg(long = "host-copt", value_name = "HOST_COPT")]
    pub host_copts: Vec<String>,
    /// An option for ptxas
    #[arg(long = "ptxasopt", value_name = "PTXASOPT")]
    pub ptxasopts: Vec<String>,
    /// A word for the GPU compiler, which gets there unchanged
    #[arg(long = "copt", value_name = "COPT")]
    pub copts: Vec<String>,
}

/// All but `Object` are device code alone, and only for CUDA.
#[derive(Clone, Copy, PartialEq, clap::ValueEnum)]
pub enum Emit {
    Object,
    Ptx,
    Cubin,
    Fatbin,
}

impl CompileAction {
    /// If they do, the targets of the settings file do not apply.
    pub fn copts_name_targets(&self) -> bool {
        self.copts.iter().any(|word| gencode::is_target_option(&Arg::flag(option_name(word))))
    }

    pub fn asks_for_lto(&self) -> bool {
        self.copts.iter().any(|word| is_lto_option(word))
    }
}

pub fn option_name(word: &str) -> &str {
    short_name(word.split_once('=').map_or(word, |(name, _)| name))
}

pub fn is_lto_option(word: &str) -> bool {
    ["-dlto", "-lto"].contains(&short_name(word))
}
