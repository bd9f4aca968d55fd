//! Asks compilers and drivers, and remembers the answers.

pub mod amd;
pub mod cache;
pub mod content;
pub mod driver;
pub mod generated;
pub mod gpu;
pub mod host;
pub mod interrupt;
pub mod memory;
pub mod nvcc;
pub mod process;
pub mod trial;

use std::ffi::OsStr;
use std::process::Command;

use crate::args::nvcc::FLAG_VARIABLES;
use crate::config::Settings;
use crate::context::Context;
use crate::error::Result;

/// Set for every probe, so that a wrapper which leads back to gpushim fails at once.
pub const PROBING: &str = "GPUSHIM_PROBING";

/// Everything needed to find out about this machine.
pub struct Machine {
    pub context: Context,
    pub settings: Settings,
    pub cache: cache::Cache,
    /// The root that the shim runs from, whose toolkits it stands for.
    pub root: Option<camino::Utf8PathBuf>,
}

impl Machine {
    pub fn new(context: Context) -> Result<Self> {
        let settings = Settings::load(&context)?;
        let cache = cache::Cache::new(&context, &settings);
        Ok(Self { context, settings, cache, root: None })
    }

    /// A command whose answer is in English and owes nothing to the build that is running.
    pub fn probe_command(&self, program: impl AsRef<OsStr>) -> Command {
        let mut command = self.context.command(program);
        for name in FLAG_VARIABLES.iter().chain(&["NVCC_CCBIN", "DEPENDENCIES_OUTPUT", "SUNPRO_DEPENDENCIES"]) {
            command.env_remove(name);
        }
        command.env("LC_ALL", "C").env("CCACHE_DISABLE", "1").env(PROBING, "1");
        command
    }
}
