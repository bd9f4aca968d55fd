//! Looks through a project's files for the cause of a failed `gpushim run`.

use std::collections::VecDeque;
use std::ffi::{OsStr, OsString};
use std::time::{Duration, Instant};

use camino::{Utf8Path, Utf8PathBuf};

use super::standard_paths::{self, CUDA, ROCM};
use crate::base::files;
use crate::commands::environment::Environment;
use crate::diagnose::build_files::{self, FileKind, Finding, Setting};
use crate::toolkit::Machine;

/// The user is waiting for their prompt, and the directory could be a whole home.
const TIME_LIMIT: Duration = Duration::from_secs(2);
const FILE_SIZE_LIMIT: usize = 1 << 20;

/// Programs that build. Another program's failure, such as a training script's, is not explained by build files.
const BUILD_TOOLS: &[&str] = &[
    "bash",
    "bazel",
    "c++",
    "cargo",
    "cc",
    "clang",
    "clang++",
    "cmake",
    "configure",
    "g++",
    "gcc",
    "gmake",
    "make",
    "meson",
    "ninja",
    "pip",
    "pip3",
    "scons",
    "sh",
    "uv",
];

pub fn from_build_files(
    machine: &Machine,
    environment: &Environment,
    program: &OsStr,
    arguments: &[OsString],
) -> Option<String> {
    let name = files::name(Utf8Path::new(program.to_str()?));
    let runs_an_installer = arguments.iter().any(|word| word == "pip" || word == "setup.py" || word == "build");
    if !BUILD_TOOLS.contains(&name) && !name.ends_with(".sh") && !runs_an_installer {
        return None;
    }
    let provided = standard_paths::links(environment);
    let is_absent = |dir: &&str| !Utf8Path::new(dir).exists() && provided.iter().any(|link| link.path == *dir);
    let absent_dirs: Vec<_> = [CUDA, ROCM].into_iter().filter(is_absent).collect();
    let exported: Vec<_> = environment.variables.keys().map(String::as_str).collect();
    let nvcc = environment.contents.toolkit.as_ref().and_then(|toolkit| toolkit.capabilities(machine).ok());
    let setting = Setting {
        cuda_major: nvcc.map(|nvcc| nvcc.version.major()),
        is_legacy: machine.settings.legacy,
        absent_dirs: &absent_dirs,
        exported: &exported,
    };

    // `make -C DIR` and `cmake -S DIR` name the project. Nearer files are read first, and so count for more.
    let named_dirs = arguments
        .iter()
        .filter_map(|word| word.to_str())
        .map(Utf8PathBuf::from)
        .filter(|path| path.is_dir() && !is_a_toolkit(path));
    let mut in_build_file = None;
    let mut in_source = None;
    for path in project_files(named_dirs.chain([".".into()]).collect()) {
        match FileKind::of(files::name(&path)) {
            Some(kind @ FileKind::Build) if in_build_file.is_none() => {
                in_build_file = examine_file(&path, kind, &setting)
            }
            Some(kind @ FileKind::HostSource) if in_source.is_none() => in_source = examine_file(&path, kind, &setting),
            _ => {}
        }
        if in_source.is_some() && (in_build_file.is_some() || absent_dirs.is_empty()) {
            break;
        }
    }
    // An old project often has both, and there is no telling from here which of them stopped it.
    match (in_source, in_build_file) {
        (Some(first), Some(second)) => {
            Some(format!("likely causes: {}, and {}; {}", first.cause, second.cause, first.cure))
        }
        (Some(only), None) | (None, Some(only)) => Some(format!("a likely cause: {}; {}", only.cause, only.cure)),
        (None, None) => None,
    }
}

/// The files under `dirs`, the nearest first, until the time is up.
fn project_files(mut dirs: VecDeque<Utf8PathBuf>) -> impl Iterator<Item = Utf8PathBuf> {
    let deadline = Instant::now() + TIME_LIMIT;
    let mut entries = Vec::new().into_iter();
    std::iter::from_fn(move || {
        while Instant::now() < deadline {
            match entries.next() {
                None => entries = files::children(&dirs.pop_front()?).into_iter(),
                Some(path) if is_part_of_the_project(&path) => dirs.push_back(path),
                Some(path) => return Some(path),
            }
        }
        None
    })
}

/// Whether a directory is worth entering.
fn is_part_of_the_project(path: &Utf8Path) -> bool {
    path.is_dir() && !path.is_symlink() && !files::name(path).starts_with('.') && !is_a_toolkit(path)
}

/// A toolkit's headers mention everything, and environments hold toolkits.
fn is_a_toolkit(dir: &Utf8Path) -> bool {
    ["pyvenv.cfg", "conda-meta", "bin/nvcc", "cuda_runtime_api.h"].iter().any(|name| dir.join(name).exists())
}

fn examine_file(path: &Utf8Path, kind: FileKind, setting: &Setting) -> Option<Finding> {
    // A project's further scripts and toolchain files are mostly for other machines, and this build did not read them.
    let is_for_elsewhere = path.components().count() > 2 && matches!(path.extension(), Some("sh" | "cmake"));
    if is_for_elsewhere || !path.is_file() {
        return None;
    }
    let bytes = files::read_start(path, FILE_SIZE_LIMIT).ok()?;
    let text = String::from_utf8_lossy(&bytes);
    // Code that tests the toolkit's version has probably been ported.
    if kind == FileKind::HostSource
        && ["CUDART_VERSION", "CUDA_VERSION"].iter().any(|name| text.contains(name))
        && text.contains("13000")
    {
        return None;
    }
    for (index, line) in text.lines().enumerate() {
        if let Some(finding) = build_files::examine(kind, line, setting) {
            let shown = path.strip_prefix("./").unwrap_or(path);
            return Some(Finding { cause: format!("{shown}:{} {}", index + 1, finding.cause), ..finding });
        }
    }
    None
}
