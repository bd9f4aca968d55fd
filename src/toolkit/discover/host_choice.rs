//! Chooses the host compiler for a command.

use bstr::ByteSlice;
use camino::{Utf8Path, Utf8PathBuf};

use super::host_candidates::{self, HostCandidate, cpu_in_name, cxx_driver};
use super::host_repair::{HostTrial, Repairs};
use super::packages;
use super::toolkit::Toolkit;
use crate::base::error::{Error, Result};
use crate::base::files;
use crate::base::text::itemized;
use crate::model::args::nvcc_queries::host_words;
use crate::model::args::{Arg, Invocation};
use crate::toolkit::Machine;
use crate::toolkit::probe::host::{Identity, identify};

#[derive(Debug, Clone, Default)]
pub struct Host {
    pub path: Utf8PathBuf,
    /// The C++ driver, if `path` is a C driver.
    pub cxx_driver: Option<Utf8PathBuf>,
    pub source: String,
    pub identity: Identity,
    pub repairs: Repairs,
    /// Each compiler that was tried before it, and why it failed.
    pub rejections: Vec<String>,
    /// A compiler that was named and passed over, and why.
    pub replaces: Option<String>,
    /// Why it is expected to fail, if it is kept all the same.
    pub warning: Option<String>,
}

impl Host {
    /// What the user has to be told: that a compiler is kept although it fails, or that a named one is replaced.
    pub fn notice(&self) -> Option<String> {
        if self.warning.is_some() {
            return self.warning.clone();
        }
        let replaced = self.replaces.as_ref()?;
        Some(format!("using {} ({}) as the host compiler in place of {replaced}", self.path, self.identity.describe()))
    }
}

pub fn choose(machine: &Machine, toolkit: &Toolkit, command: &Invocation) -> Result<Host> {
    let mut preferred = host_candidates::preferred(machine, toolkit, command).peekable();
    let first = preferred.peek().cloned();
    let host_trial = host_trial(machine, toolkit, command, first.as_ref().is_some_and(|first| first.is_named));
    let mut search = Search { host_trial, model: None, cpu: None, rejections: Vec::new(), replaces: None };
    if let Some(first) = preferred.next() {
        search.model = search.identity(&first)?.ok();
        let cpu = search.model.as_ref().map(Identity::cpu).or_else(|| cpu_in_name(&first.name));
        search.cpu = cpu.filter(|_| first.is_named || search.model.is_some()).map(Into::into);
        if let Some(host) = search.attempt(&first)? {
            return Ok(host);
        }
        if search.host_trial.is_hands_off {
            return search.keep(&first);
        }
    }
    let mut others: Vec<_> = preferred.chain(host_candidates::installed(machine, toolkit)).collect();
    others.retain(|other| first.as_ref().is_none_or(|first| other.path != first.path || other.path.is_none()));
    // Objects from the replacement will be linked with those of the compiler it replaces.
    others.sort_by_cached_key(|other| (!other.is_named, !search.matches_model(other)));
    for other in &others {
        if let Some(host) = search.attempt(other)? {
            return Ok(host);
        }
    }
    match first.filter(|first| first.is_named) {
        Some(first) => search.keep(&first),
        None => Err(search.failure()),
    }
}

pub fn host_trial<'a>(
    machine: &'a Machine,
    toolkit: &'a Toolkit,
    command: &Invocation,
    is_named: bool,
) -> HostTrial<'a> {
    let host_flags = toolchain_flags(host_words(command));
    let is_allowed = command.has("-allow-unsupported-compiler");
    let wants_libcxx =
        host_flags.iter().rfind(|flag| flag.starts_with("-stdlib=")).is_some_and(|flag| flag == "-stdlib=libc++");
    let target_dir = command.last("-target-dir").map(|arg| Arg::option("-target-dir", arg.text()));
    let nvcc_args =
        is_allowed.then(|| Arg::flag("-allow-unsupported-compiler")).into_iter().chain(target_dir).collect();
    HostTrial { machine, toolkit, host_flags, nvcc_args, is_hands_off: (is_named && is_allowed) || wants_libcxx }
}

/// The command's flags that pick the host compiler's target or libraries, each as one word.
pub fn toolchain_flags(words: Vec<Vec<u8>>) -> Vec<String> {
    let mut words = words.into_iter().map(|word| word.to_str_lossy().into_owned());
    let mut flags = Vec::new();
    while let Some(word) = words.next() {
        let (name, value) = match word.split_once('=') {
            Some((name, value)) => (name, value.to_owned()),
            None if word == "--sysroot" => ("--sysroot", words.next().unwrap_or_default()),
            None if word == "-target" => ("--target", words.next().unwrap_or_default()),
            None => continue,
        };
        match name {
            "-stdlib" | "--target" => flags.push(format!("{name}={value}")),
            "--sysroot" | "--gcc-toolchain" | "--gcc-install-dir" => {
                flags.extend(files::absolute(Utf8Path::new(&value)).map(|dir| format!("{name}={dir}")))
            }
            _ => {}
        }
    }
    flags
}

struct Search<'a> {
    host_trial: HostTrial<'a>,
    /// The first choice, which a replacement should resemble.
    model: Option<Identity>,
    /// The CPU that the first choice compiles for.
    cpu: Option<String>,
    rejections: Vec<String>,
    replaces: Option<String>,
}

impl Search<'_> {
    fn identity(&self, candidate: &HostCandidate) -> Result<Result<Identity, String>> {
        let Some(path) = &candidate.path else { return Ok(Err("not found".into())) };
        identify(
            self.host_trial.machine,
            &cxx_driver(path).unwrap_or_else(|| path.clone()),
            &self.host_trial.host_flags,
        )
    }

    fn matches_model(&self, candidate: &HostCandidate) -> bool {
        let Some(model) = &self.model else { return true };
        matches!(self.identity(candidate), Ok(Ok(identity)) if identity.glibc == model.glibc && identity.target.contains("conda") == model.target.contains("conda"))
    }

    fn attempt(&mut self, candidate: &HostCandidate) -> Result<Option<Host>> {
        let cpu = self.cpu.as_deref().unwrap_or(std::env::consts::ARCH);
        let why = match (self.identity(candidate)?, &candidate.path) {
            (Ok(identity), _) if identity.cpu() != cpu => format!("it compiles for {}, not {cpu}", identity.cpu()),
            (Ok(identity), Some(path)) => {
                match self.host_trial.repair(&cxx_driver(path).unwrap_or_else(|| path.clone()), &identity)? {
                    Ok(repairs) => {
                        return Ok(Some(Host {
                            identity,
                            repairs,
                            replaces: self.replaces.take(),
                            rejections: std::mem::take(&mut self.rejections),
                            ..host_at(path, candidate)
                        }));
                    }
                    Err(why) => why,
                }
            }
            (why, _) => why.err().unwrap_or_default(),
        };
        let rejection = format!("{} ({}): {why}", candidate.name, candidate.source);
        if candidate.is_named {
            self.replaces.get_or_insert(rejection.clone());
        }
        self.rejections.push(rejection);
        Ok(None)
    }

    /// Passes a compiler on although its trial failed: the real command may bring what the trial lacked.
    fn keep(self, candidate: &HostCandidate) -> Result<Host> {
        let (Some(path), Some(identity)) = (&candidate.path, &self.model) else { return Err(self.failure()) };
        let advice = if self.host_trial.is_hands_off {
            "remove -allow-unsupported-compiler and -stdlib=libc++ to let gpushim repair or replace it".into()
        } else {
            self.advice()
        };
        let warning =
            format!("the host compiler fails a trial compile and is kept as asked: {}; {advice}", self.rejections[0]);
        Ok(Host { identity: identity.clone(), warning: Some(warning), ..host_at(path, candidate) })
    }

    fn failure(&self) -> Error {
        let tried = if self.rejections.is_empty() {
            ": no g++ or clang++ is installed".into()
        } else {
            itemized(&self.rejections)
        };
        Error::no_host_compiler(format!("no usable host compiler for {}{tried}", self.host_trial.toolkit.compiler))
            .fix(self.advice())
    }

    fn advice(&self) -> String {
        match self.cpu.as_deref().filter(|cpu| *cpu != std::env::consts::ARCH) {
            Some(cpu) => {
                format!("install a g++ for {cpu} that this toolkit supports, and the toolkit's files for that CPU")
            }
            None => packages::install_host_compiler(self.host_trial.machine, self.host_trial.toolkit),
        }
    }
}

fn host_at(path: &Utf8Path, candidate: &HostCandidate) -> Host {
    Host { path: path.into(), cxx_driver: cxx_driver(path), source: candidate.source.clone(), ..Host::default() }
}
