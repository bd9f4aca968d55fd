//! The host compilers that a command could use, in order of preference.

use std::cmp::Reverse;

use camino::{Utf8Path, Utf8PathBuf};

use super::toolkit::Toolkit;
use super::{gcc_installs, lazily};
use crate::base::version::Version;
use crate::base::{files, text};
use crate::model::args::Invocation;
use crate::model::args::nvcc_queries::is_condas_ccbin;
use crate::toolkit::Machine;

#[derive(Debug, Clone, PartialEq)]
pub struct HostCandidate {
    /// As it was written.
    pub name: String,
    pub path: Option<Utf8PathBuf>,
    pub source: String,
    /// Whether a person asked for it, and so is told when it is replaced.
    pub is_named: bool,
}

/// Those that something points at: the command, settings, conda, and the machine's default.
pub fn preferred<'a>(
    machine: &'a Machine,
    toolkit: &'a Toolkit,
    command: &'a Invocation,
) -> impl Iterator<Item = HostCandidate> + 'a {
    let context = &machine.context;
    let ccbin = |condas: bool| {
        command
            .all("-ccbin")
            .rfind(|(_, arg)| is_condas_ccbin(arg) == condas)
            .map(|(_, arg)| arg.value.clone().unwrap_or_default().to_string_lossy().into_owned())
    };
    let variable = |name: &str| Some((context.var(name)?.trim().to_owned(), name.to_owned()));
    let named = [
        ccbin(false).map(|name| (name, "-ccbin".into())).or_else(|| variable("NVCC_CCBIN")),
        machine.settings.host.as_ref().map(|setting| (setting.value.clone(), setting.origin.to_string())),
        variable("CUDAHOSTCXX"),
    ];
    let named = named.into_iter().flatten().map(|(name, source)| HostCandidate {
        path: resolve(machine, toolkit, &name),
        name,
        source,
        is_named: true,
    });
    let condas = ccbin(true).map(|name| (resolve(machine, toolkit, &name), "conda"));
    let default = lazily(|| [(["g++", "c++"].iter().find_map(|name| context.which(name)), "the machine's default")]);
    named.chain(condas.into_iter().chain(default).filter_map(|(path, source)| Some(unnamed(path?, source))))
}

/// Every other installed GCC, then clang, newest first by name.
pub fn installed(machine: &Machine, toolkit: &Toolkit) -> Vec<HostCandidate> {
    let side =
        gcc_installs::side_prefixes(&machine.settings).into_iter().chain(machine.context.path_var("CONDA_PREFIX"));
    let dirs = [toolkit.bin()]
        .into_iter()
        .chain(machine.context.search_path("PATH"))
        .chain(side.map(|prefix| prefix.join("bin")));
    let dirs = dirs.chain([machine.settings.system_path("usr/bin")]).filter_map(|dir| dir.canonicalize_utf8().ok());
    let programs = text::unique(dirs).into_iter().flat_map(|dir| files::children(&dir));
    let mut found: Vec<_> = programs
        .filter_map(|path| Some((rank(files::name(&path))?, path)))
        .filter(|(_, path)| files::is_executable(path))
        .collect();
    found.sort_by(|a, b| a.0.cmp(&b.0));
    let mut seen = std::collections::HashSet::new();
    found.retain(|(_, path)| super::programs::is_compiler_cache(path) || seen.insert(path.canonicalize_utf8().ok()));
    found.into_iter().map(|(_, path)| unnamed(path, "installed")).collect()
}

fn unnamed(path: Utf8PathBuf, source: &str) -> HostCandidate {
    HostCandidate { name: path.to_string(), path: Some(path), source: source.into(), is_named: false }
}

/// Orders names like `g++`, `g++-12`, `g++13`, `x86_64-linux-gnu-g++-12` and `clang++-16`. `None` for other programs.
fn rank(name: &str) -> Option<(bool, bool, Reverse<Option<Version>>)> {
    let (before, after) = name.split_once("g++")?;
    let (target, is_clang) = before.strip_suffix("clan").map_or((before, false), |target| (target, true));
    let version = if after.is_empty() { None } else { Some(after.trim_start_matches('-').parse().ok()?) };
    (target.is_empty() || target.contains("-linux-")).then_some((is_clang, !target.is_empty(), Reverse(version)))
}

/// Finds a `-ccbin` value as nvcc would: a directory means its GCC, and the toolkit's programs come first.
fn resolve(machine: &Machine, toolkit: &Toolkit, name: &str) -> Option<Utf8PathBuf> {
    let path = files::absolute(Utf8Path::new(name))?;
    let places = match name.contains('/') {
        _ if path.is_dir() => vec![path.join("g++"), path.join("gcc")],
        true => vec![path],
        false => [toolkit.bin().join(name)].into_iter().chain(machine.context.which(name)).collect(),
    };
    places.into_iter().find(|path| files::is_executable(path))
}

/// The C++ driver beside a C driver: `clang-16` has `clang++-16`, `x-cc` has `x-c++`.
pub fn cxx_driver(compiler: &Utf8Path) -> Option<Utf8PathBuf> {
    let name = Some(files::name(compiler)).filter(|name| !name.contains("++"))?;
    let sibling = |(c, cxx): (&str, &str)| {
        name.rsplit_once(c).map(|(before, after)| compiler.with_file_name(format!("{before}{cxx}{after}")))
    };
    [("clang", "clang++"), ("gcc", "g++"), ("cc", "c++"), ("icx", "icpx")]
        .into_iter()
        .filter_map(sibling)
        .find(|path| files::is_executable(path))
}

/// The CPU that a compiler's name promises, for one that cannot be asked.
pub fn cpu_in_name(name: &str) -> Option<&str> {
    let name = files::name(Utf8Path::new(name));
    name.split('-').next().filter(|_| ["-linux-", "-none-", "-w64-", "-qnx"].iter().any(|system| name.contains(system)))
}
