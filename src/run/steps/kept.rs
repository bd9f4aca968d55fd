//! The store of steps' results, as one compile uses it.

use std::ffi::{OsStr, OsString};
use std::os::unix::fs::MetadataExt;
use std::path::{Path, PathBuf};
use std::time::{Duration, SystemTime};

use camino::Utf8PathBuf;
use serde::Serialize;

use crate::base::digest;
use crate::catalog::repairs::REUSE;
use crate::model::compiler::Compiler;
use crate::model::plan::Plan;
use crate::model::steps::{Graph, Obstacle, Words};
use crate::settings::variables;
use crate::store::cache::results::{Key, Results};
use crate::store::cache::stamp;
use crate::toolkit::Machine;
use crate::toolkit::programs::CompilerCache;

/// Whether this compile may use the store at all. Nothing on disk is looked at.
pub fn check(machine: &Machine, plan: &Plan) -> Result<(), Obstacle> {
    let obstacle = if plan.compiler != Compiler::Nvcc {
        "each of clang's passes reads the whole source"
    } else if !machine.settings.allows(REUSE) {
        "`reuse` is disabled"
    } else if machine.settings.reuse_size == 0 {
        "the `reuse_size` setting is 0"
    } else if plan.work.is_probe {
        "it is a build system's check"
    } else if machine.context.working_dir.contains("/execroot/") {
        "an action of Bazel's may read only what it declares"
    } else if CompilerCache::Sccache.is_parent() {
        "sccache keeps results itself"
    } else {
        return Ok(());
    };
    Err(obstacle.into())
}

/// The environment in which a graph's steps run.
pub struct Environment<'a> {
    pub machine: &'a Machine,
    pub plan: &'a Plan,
    pub graph: &'a Graph,
}

impl Environment<'_> {
    pub fn var(&self, name: &str) -> Option<&OsStr> {
        match (self.graph.env.iter().rfind(|(other, _)| other == name), self.plan.env.get(name)) {
            (Some((_, drivers)), _) => Some(drivers),
            (None, Some(planned)) => planned.as_deref(),
            (None, None) => self.machine.context.actual(name),
        }
    }
}

/// The file that runs for a command's first word, with links resolved.
pub fn find_program(name: &OsStr, search_path: Option<&OsStr>) -> Option<Utf8PathBuf> {
    which::which_in(name, search_path, ".").ok()?.canonicalize().ok()?.try_into().ok()
}

pub struct Kept {
    results: Results,
    search_path: Option<OsString>,
    /// The digest of the variables that can change a step's result.
    variables: String,
    started: SystemTime,
}

impl Kept {
    pub fn open(environment: &Environment) -> Result<Self, Obstacle> {
        let machine = environment.machine;
        check(machine, environment.plan)?;
        let values: Vec<_> = variables::shaping_a_step().map(|name| environment.var(name)).collect();
        Ok(Self {
            results: machine.cache.results(machine.settings.reuse_size).ok_or("no cache directory can be written")?,
            search_path: environment.var("PATH").map(Into::into),
            variables: digest::of(&values),
            started: SystemTime::now(),
        })
    }

    /// The key of what a command makes of `input`. `None` if its program is gone.
    pub fn key(&self, command: &Words, input: &impl Serialize) -> Option<Key> {
        let program = stamp(&find_program(&command[0], self.search_path.as_deref())?)?;
        Some(self.results.key(&(program, command, &self.variables, input)))
    }

    pub fn may_have(&self, key: &Key) -> bool {
        self.results.may_have(key)
    }

    pub fn fetch(&self, key: &Key, destination: &Path) -> bool {
        self.results.fetch(key, destination)
    }

    /// `inputs` were read once for the key and once by the step. If one has changed meanwhile, those may not agree.
    pub fn keep(&self, key: &Key, result: &Path, inputs: &[PathBuf]) {
        let changed = |file: std::fs::Metadata| {
            SystemTime::UNIX_EPOCH + Duration::new(file.ctime().unsigned_abs(), file.ctime_nsec() as u32)
        };
        if inputs.iter().all(|input| input.metadata().is_ok_and(|file| changed(file) < self.started)) {
            self.results.keep(key, result);
        }
    }
}
