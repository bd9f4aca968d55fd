//! The environment, the settings and the probe cache, which nearly every question about the machine needs.

use std::cell::{OnceCell, RefCell};
use std::collections::BTreeMap;
use std::ffi::OsStr;
use std::process::Command;

use camino::Utf8PathBuf;

use super::gpu::detection::Detection;
use super::programs;
use crate::base::error::Result;
use crate::model::toolchain::Capabilities;
use crate::settings::config::{Fault, Settings};
use crate::settings::context::Context;
use crate::settings::variables;
use crate::store::cache::Cache;

/// Set for every probe, so that a wrapper script which leads back to gpushim fails at once.
pub const PROBING: &str = "GPUSHIM_PROBING";

/// These name a program for ccache to run, in place of the compiler or in front of it.
const CCACHE_PROGRAM_VARIABLES: [&str; 3] = ["CCACHE_COMPILER", "CCACHE_PREFIX", "CCACHE_PREFIX_CPP"];

pub struct Machine {
    pub context: Context,
    pub settings: Settings,
    pub cache: Cache,
    /// The root that the shim runs from, whose toolkits it stands for.
    pub root: Option<Utf8PathBuf>,
    /// Whether the `arch` setting holds a list that gpushim chose itself, in an earlier action of a Bazel build.
    pub has_own_arch_setting: bool,
    /// A compile asks for the GPUs twice, for its toolkit and for its targets, and even a cached answer lists `/dev`.
    pub(super) gpus: OnceCell<Detection>,
    /// The answer that was asked for in spite of the cache, which then counts in place of `gpus`.
    pub(super) fresh_gpus: OnceCell<Detection>,
    /// By the toolkit's identity. A compile asks for these twice as well.
    pub(super) capabilities: RefCell<BTreeMap<String, Capabilities>>,
}

impl Machine {
    pub fn new(context: Context) -> Result<Self> {
        let settings = Settings::load(&context)?;
        Ok(Self::with_settings(context, settings))
    }

    /// For a command that has to work when a setting is wrong. Such a setting is left out, and returned.
    pub fn despite_bad_settings(context: Context) -> (Self, Vec<Fault>) {
        let (settings, faults) = Settings::load_what_is_good(&context);
        (Self::with_settings(context, settings), faults)
    }

    fn with_settings(context: Context, settings: Settings) -> Self {
        let cache = Cache::new(&context, &settings);
        let (gpus, fresh_gpus, capabilities) = Default::default();
        Self { context, settings, cache, root: None, has_own_arch_setting: false, gpus, fresh_gpus, capabilities }
    }

    /// This machine as it would be with another environment, or other settings.
    pub fn with(&self, context: Context, settings: Settings) -> Self {
        Self { root: self.root.clone(), ..Self::with_settings(context, settings) }
    }

    /// A command for a probe. Its messages are in English, and it gets no flags or depfile from the running build.
    pub fn probe_command(&self, program: impl AsRef<OsStr>) -> Command {
        let mut command = self.context.command(program);
        for name in variables::NVCC_ARGUMENTS.iter().chain(variables::WRITING_DEPENDENCIES) {
            command.env_remove(name);
        }
        for name in self.ccache_variables_naming_gpushim() {
            command.env_remove(name);
        }
        command.env("LC_ALL", "C").env("CCACHE_DISABLE", "1").env(PROBING, "1");
        command
    }

    /// The variables with which an outer ccache was told to run the shim. They must not reach the compiler: where `gcc`
    /// is a link to ccache, it obeys them even under `CCACHE_DISABLE`, and starts the shim in place of GCC.
    pub fn ccache_variables_naming_gpushim(&self) -> Vec<&'static str> {
        let mut names = Vec::new();
        for name in CCACHE_PROGRAM_VARIABLES {
            let Some(command) = self.context.var(name) else { continue };
            // `CCACHE_COMPILER` is one path, which may have spaces in it. A prefix is a list of words.
            let candidates = std::iter::once(command).chain(command.split_whitespace());
            if candidates.filter_map(|word| self.context.which(word)).any(|program| programs::is_gpushim(&program)) {
                names.push(name);
            }
        }
        names
    }
}
