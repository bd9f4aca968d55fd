//! What a project's own files say about a failure in a tool that gpushim does not wrap, such as make or g++.

use super::advice::{REBUILD_WITH_LEGACY, TEXTURE_REFERENCES, USE_CUDA_11};
use super::{cuda_api, missing};
use crate::toolkit::legacy::headers::REMOVED_FIELDS;

const USE_CUDA_13: &str = "use CUDA 13: gpushim setup cuda 13 && export GPUSHIM_NVCC=13";

const BUILD_FILES: [&str; 6] = ["makefile", "gnumakefile", "cmakelists.txt", "meson.build", "setup.py", "configure"];
const BUILD_SUFFIXES: [&str; 8] = ["mk", "mak", "make", "config", "inc", "sh", "cmake", "pro"];
/// nvcc's own sources are left out, since the shim sees their failures itself.
const HOST_SOURCE_SUFFIXES: [&str; 6] = ["c", "cc", "cpp", "cxx", "h", "hpp"];

#[derive(Debug, Clone, Copy, PartialEq)]
pub enum FileKind {
    Build,
    HostSource,
}

impl FileKind {
    pub fn of(file_name: &str) -> Option<Self> {
        let name = file_name.to_lowercase();
        let (stem, suffix) = name.rsplit_once('.').unwrap_or((&name, ""));
        if BUILD_FILES.contains(&name.as_str()) || stem == "makefile" || BUILD_SUFFIXES.contains(&suffix) {
            Some(Self::Build)
        } else if HOST_SOURCE_SUFFIXES.contains(&suffix) {
            Some(Self::HostSource)
        } else {
            None
        }
    }
}

/// What the build ran with.
pub struct Setting<'a> {
    pub cuda_major: Option<u32>,
    pub is_legacy: bool,
    /// Those of `/usr/local/cuda` and `/opt/rocm` that are not there, and that `--legacy` could provide.
    pub absent_dirs: &'a [&'static str],
    /// The variables that `gpushim run` set.
    pub exported: &'a [&'a str],
}

#[derive(Debug, PartialEq)]
pub struct Finding {
    /// What would fail. It reads on from "FILE:LINE".
    pub cause: String,
    /// The next command.
    pub cure: &'static str,
}

pub fn examine(kind: FileKind, line: &str, setting: &Setting) -> Option<Finding> {
    match kind {
        FileKind::Build => hard_coded_dir(line, setting),
        FileKind::HostSource => removed_api(line, setting),
    }
}

fn hard_coded_dir(line: &str, setting: &Setting) -> Option<Finding> {
    let code = line.split('#').next().unwrap_or(line);
    // `CUDA_PATH ?= /usr/local/cuda` is only a default, and `gpushim run` has set that variable.
    let is_overridden = missing::identifiers(code).any(|word| setting.exported.contains(&word))
        && ["?=", ":-", "getenv", "environ", "ENV{"].iter().any(|default| code.contains(default));
    let names_it = |dir: &&&str| code.split(**dir).skip(1).any(|rest| !rest.starts_with('-'));
    let dir = setting.absent_dirs.iter().find(names_it)?;
    if is_overridden || setting.is_legacy {
        return None;
    }
    let cure = "`gpushim run --legacy -- COMMAND` provides it";
    Some(Finding { cause: format!("names {dir}, which is not there"), cure })
}

fn removed_api(line: &str, setting: &Setting) -> Option<Finding> {
    let major = setting.cuda_major?;
    let code = line.split("//").next().unwrap_or(line);
    for word in missing::identifiers(code) {
        if major >= 12 && TEXTURE_REFERENCES.iter().any(|start| word.starts_with(start)) {
            return Some(Finding { cause: format!("uses {word}, which CUDA 12 removed"), cure: USE_CUDA_11 });
        }
        let is_field = REMOVED_FIELDS.iter().any(|(field, _)| *field == word)
            && [format!(".{word}"), format!("->{word}")].iter().any(|access| code.contains(access));
        if major >= 13 && !setting.is_legacy && (is_field || cuda_api::is_gone(word)) {
            return Some(Finding { cause: format!("uses {word}, which CUDA 13 removed"), cure: REBUILD_WITH_LEGACY });
        }
        let Some(old_count) = cuda_api::old_parameter_count(word) else { continue };
        let has_new_form = argument_count(code, word).is_some_and(|count| count > old_count);
        if major >= 13 && !setting.is_legacy && !has_new_form {
            let cause = format!("calls {word}, whose parameters CUDA 13 changed");
            return Some(Finding { cause, cure: REBUILD_WITH_LEGACY });
        }
        if major < 13 && has_new_form {
            return Some(Finding { cause: format!("calls {word} as CUDA 13 declares it"), cure: USE_CUDA_13 });
        }
    }
    None
}

/// `None` unless the whole call is in `code`.
fn argument_count(code: &str, function: &str) -> Option<usize> {
    let arguments = code.split_once(function)?.1.trim_start().strip_prefix('(')?;
    let (mut depth, mut count) = (0, 1);
    for character in arguments.chars() {
        match character {
            ')' if depth == 0 => return Some(count),
            '(' | '[' | '{' => depth += 1,
            ')' | ']' | '}' => depth -= 1,
            ',' if depth == 0 => count += 1,
            _ => {}
        }
    }
    None
}
