//! What is particular to ccache.

pub mod callback;
pub mod config;
pub mod preprocess;
pub mod unkeyed;

use std::ffi::OsString;

use camino::{Utf8Path, Utf8PathBuf};

use self::callback::Callback;
use self::config::{COMPILER, COMPILER_CHECK, CompilerCheck, Config, EXTRA_FILES};
use super::fingerprint;
use crate::base::digest;
use crate::base::error::Result;
use crate::catalog::repairs::{REUSE, STEPS, THREADS};
use crate::model::compiler::Compiler;
use crate::model::plan::Plan;
use crate::settings::config::variable;
use crate::toolkit::{Machine, generated};

/// Prepares a plan for ccache to be put in front of it.
///
/// ccache applies all of the user's settings itself. gpushim's part of the key reaches it as one more file to hash.
pub fn prepare(machine: &Machine, ccache: &Utf8Path, plan: &mut Plan) -> Result<()> {
    let config = Config::of(machine, ccache)?;

    let mut key = vec![fingerprint::of_tools(machine, plan)?];
    if config.compiler_check == CompilerCheck::ModificationTime {
        // ccache itself would see only the time of the link to gpushim.
        key.push(fingerprint::of_modification_times(std::slice::from_ref(&plan.program)));
    }
    let mut extra_files = key_file(machine, &digest::of(&key))?.into_string();
    if !config.extra_files_to_hash.is_empty() {
        extra_files = format!("{}:{extra_files}", config.extra_files_to_hash);
    }
    plan.env.insert(EXTRA_FILES.into(), Some(extra_files.into()));

    // Under `gpushim run` the variable holds the check for an outer ccache, which would plan the compile once more.
    let users_check = machine.context.var_os(COMPILER_CHECK);
    if users_check != machine.context.actual(COMPILER_CHECK) {
        plan.env.insert(COMPILER_CHECK.into(), users_check.map(OsString::from));
    }
    // The command was rewritten for one compiler, so ccache must not run another.
    if !config.compiler.is_empty() {
        plan.env.insert(COMPILER.into(), Some(OsString::new()));
    }
    if plan.compiler == Compiler::Nvcc {
        route_through_shim(machine, plan)?;
    }
    Ok(())
}

fn key_file(machine: &Machine, key: &str) -> Result<Utf8PathBuf> {
    const NAME: &str = "key";
    let dir = machine.cache.tree("ccache-key", key, |dir, _| Ok(fs_err::write(dir.join(NAME), key)?))?;
    Ok(dir.join(NAME))
}

/// Makes a link to gpushim the plan's compiler; see `callback`.
///
/// The link goes on ccache's command line. In `CCACHE_COMPILER` it would also reach a `gcc` that is a link to ccache,
/// which would then start the shim in place of GCC.
fn route_through_shim(machine: &Machine, plan: &mut Plan) -> Result<()> {
    let settings = &machine.settings;
    let name = Compiler::Nvcc.name();
    let links = generated::links(machine, &[(name.into(), machine.context.executable.clone())])?;
    let callback = Callback {
        nvcc: std::mem::replace(&mut plan.program, links.join(name)),
        parallelism: if settings.allows(THREADS) { plan.work.parallelism } else { 1 },
        steps: plan.work.steps.clone().filter(|_| settings.allows(THREADS) && settings.allows(STEPS)),
        has_device_c: plan.command.has("-dc"),
    };
    // The second gpushim does not find a settings file that is beside the first. Its notices have been printed.
    let threads = settings.threads.unwrap_or(0);
    plan.env.insert(variable("threads"), Some(threads.to_string().into()));
    let reuse_size = if settings.allows(REUSE) { settings.reuse_size } else { 0 };
    plan.env.insert(variable("reuse_size"), Some(format!("{reuse_size}B").into()));
    if let Some(dir) = &settings.cache_dir {
        plan.env.insert(variable("cache_dir"), Some(dir.into()));
    }
    plan.env.insert(variable("log"), Some("quiet".into()));
    callback.add_to(plan)
}
