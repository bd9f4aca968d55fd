//! Makes a compilation database from a Bazel workspace, since Bazel writes none.
//!
//! `bazel aquery` lists the compile actions. Those of `cuda_library` run `gpushim bazel compile`, and become the nvcc
//! commands that they stand for. Those of `cc_library` are kept, so that one file serves the whole workspace.

use std::collections::BTreeSet;
use std::io::Write;
use std::process::{Output, Stdio};

use camino::{Utf8Path, Utf8PathBuf};
use clap::Parser;
use serde::Deserialize;

use super::database::Entry;
use crate::base::error::{Error, ErrorContext, Result};
use crate::base::text;
use crate::commands::bazel::compile_action::{CompileAction, Emit};
use crate::model::arch::dialects::{self, Dialect};
use crate::model::arch::{Request, gencode};
use crate::sys::process;
use crate::toolkit::Machine;

/// The output group in which `cc_library`, and these rules too, have all that their compiles read.
const PREREQUISITES: &str = "--output_groups=compilation_prerequisites_INTERNAL_";

/// The options to which a path is attached with no `=`.
const PATH_OPTIONS: [&str; 6] = ["-I", "-idirafter", "-imacros", "-include", "-iquote", "-isystem"];

/// GCC's flags in Bazel's default toolchain that clang refuses.
const ONLY_FOR_GCC: [&str; 1] = ["-fno-canonical-system-headers"];

/// The parts of `bazel aquery --output=jsonproto` that are needed.
#[derive(Default, Deserialize)]
#[serde(default)]
struct ActionGraph {
    actions: Vec<Action>,
    targets: Vec<Target>,
}

#[derive(Default, Deserialize)]
#[serde(default, rename_all = "camelCase")]
struct Action {
    mnemonic: String,
    arguments: Vec<String>,
    environment_variables: Vec<Variable>,
}

#[derive(Default, Deserialize)]
#[serde(default)]
struct Variable {
    key: String,
    value: String,
}

#[derive(Deserialize)]
struct Target {
    label: String,
}

/// The parts of a compile's settings file that are needed. `commands::bazel::settings` writes it.
#[derive(Deserialize)]
struct CompileSettings {
    nvcc: Option<String>,
    arch: String,
    nvcc_prepend_flags: String,
}

/// Where the paths of Bazel's commands lead.
struct Places {
    workspace: Utf8PathBuf,
    execution_root: Utf8PathBuf,
    output_base: Utf8PathBuf,
}

/// `arguments` are target patterns and Bazel's flags, in any order. A flag has its value after `=`.
pub fn entries(machine: &Machine, arguments: &[String], notices: &mut Vec<String>) -> Result<Vec<Entry>> {
    let (flags, patterns): (Vec<&str>, Vec<&str>) = split_arguments(arguments)?;
    let query = format!("mnemonic('CppCompile|CudaCompile', deps({}))", target_expression(&patterns)?);
    let aquery = ["aquery", "--keep_going", "--output=jsonproto", "--noinclude_artifacts", &query];
    // A target that cannot be analysed, as a `hip_library` on a machine with no ROCm, must not cost the others theirs.
    let answer = ask_bazel(machine, &[&aquery, &flags[..]].concat())?;
    let graph = serde_json::from_slice::<ActionGraph>(&answer.stdout);
    if !answer.status.success() {
        if !graph.as_ref().is_ok_and(|graph| !graph.actions.is_empty()) {
            return Err(Error::tool_failed("`bazel aquery` failed"));
        }
        notices.push("the targets that Bazel could not analyse are left out".into());
    }
    let graph = graph.context("read the answer of `bazel aquery`")?;
    if graph.actions.is_empty() {
        return Err(Error::not_found(format!("{} has no C++ or CUDA source", patterns.join(" "))));
    }
    if let Err(error) = build_prerequisites(machine, &graph.targets, &flags) {
        notices.push(format!("{error}, so generated headers may be missing"));
    }

    let places = Places::ask(machine)?;
    let mut entries = Vec::new();
    let mut seen_sources = BTreeSet::new();
    for action in &graph.actions {
        let command = match action.mnemonic.as_str() {
            "CudaCompile" => nvcc_command(action, &places)?,
            _ => action.arguments.iter().filter(|word| !ONLY_FOR_GCC.contains(&word.as_str())).cloned().collect(),
        };
        let command: Vec<String> = command.iter().map(|word| places.resolve_in(word)).collect();
        // A source may be compiled in several configurations, and clangd takes one command for it.
        if let Some([_, source]) = command.windows(2).rfind(|pair| pair[0] == "-c")
            && seen_sources.insert(source.clone())
        {
            let (directory, file) = (places.workspace.clone(), source.into());
            entries.push(Entry { directory, file, arguments: Some(command), ..Entry::default() });
        }
    }
    Ok(entries)
}

/// Tells flags from target patterns. A pattern that is to be left out starts with a dash too, as `-//old/...` does.
fn split_arguments(arguments: &[String]) -> Result<(Vec<&str>, Vec<&str>)> {
    let mut flags = Vec::new();
    let mut patterns = Vec::new();
    let mut words = arguments.iter().map(String::as_str);
    while let Some(word) = words.next() {
        match word {
            "--" => patterns.extend(words.by_ref()),
            "-c" | "-j" | "--config" => flags.extend([word].into_iter().chain(words.next())),
            _ if word == "-o" || word.split('=').next() == Some("--output") => {
                return Err(Error::invalid_input(format!("{word} follows --bazel, and so would go to Bazel"))
                    .fix("gpushim compile-commands -o FILE --bazel TARGET..."));
            }
            _ if word.starts_with("--") || word == "-k" => flags.push(word),
            _ => patterns.push(word),
        }
    }
    if patterns.is_empty() {
        patterns.push("//...");
    }
    Ok((flags, patterns))
}

/// The patterns in Bazel's query language, in which a word between quotes is only ever a pattern.
fn target_expression(patterns: &[&str]) -> Result<String> {
    let mut expression = String::from("set()");
    for pattern in patterns {
        if pattern.contains('"') {
            return Err(Error::invalid_input(format!("`{pattern}` is not a target pattern")));
        }
        expression += &match pattern.strip_prefix('-') {
            Some(excluded) => format!(" - \"{excluded}\""),
            None => format!(" + \"{pattern}\""),
        };
    }
    Ok(expression)
}

/// Returns Bazel's standard output. Its messages go to the user.
fn ask_bazel(machine: &Machine, arguments: &[&str]) -> Result<Output> {
    let Some(bazel) = ["bazel", "bazelisk"].iter().find_map(|name| machine.context.which(name)) else {
        return Err(Error::not_found("neither bazel nor bazelisk is on PATH"));
    };
    process::output(machine.context.command(bazel).args(arguments).stderr(Stdio::inherit()))
}

fn run_bazel(machine: &Machine, arguments: &[&str]) -> Result<Vec<u8>> {
    let output = ask_bazel(machine, arguments)?;
    if !output.status.success() {
        return Err(Error::tool_failed(format!("`bazel {}` failed", arguments[0])));
    }
    Ok(output.stdout)
}

/// Builds the generated headers, the toolkit's include directory and the settings file. Nothing is compiled for this.
fn build_prerequisites(machine: &Machine, targets: &[Target], flags: &[&str]) -> Result<()> {
    let mut list = tempfile::NamedTempFile::new().context("make a temporary file")?;
    list.write_all(text::join(targets.iter().map(|target| &target.label), "\n").as_bytes())?;
    let list_flag = format!("--target_pattern_file={}", list.path().display());
    let build = ["build", "--keep_going", "--skip_incompatible_explicit_targets", "--show_result=0", PREREQUISITES];
    run_bazel(machine, &[&build, flags, &[&list_flag]].concat())?;
    Ok(())
}

/// The nvcc command that an action of `cuda_library` runs.
fn nvcc_command(action: &Action, places: &Places) -> Result<Vec<String>> {
    let variable = |name: &str| {
        let found = action.environment_variables.iter().find(|variable| variable.key == name);
        found.map(|variable| variable.value.clone())
    };
    // rules_cuda's actions have the same mnemonic, and run nvcc themselves.
    let Some(settings_file) = variable("GPUSHIM_CONFIG") else { return Ok(action.arguments.clone()) };
    // The words are `gpushim bazel compile ARGS`, and clap takes the first that it gets for the program's name.
    let step = CompileAction::try_parse_from(action.arguments.iter().skip(2)).map_err(|error| {
        Error::unsupported("this gpushim and the workspace's Bazel module are of different versions").caused_by(error)
    })?;
    let settings_file = places.execution_root.join(settings_file);
    let settings: CompileSettings =
        toml::from_str(&fs_err::read_to_string(&settings_file)?).context(format_args!("read {settings_file}"))?;

    let mut command = vec![variable("GPUSHIM_NVCC").or(settings.nvcc).unwrap_or_else(|| "nvcc".into())];
    command.extend(shlex::split(&settings.nvcc_prepend_flags).unwrap_or_default());
    let listed = dialects::parse(step.archs.as_ref().unwrap_or(&settings.arch), Dialect::Any)?;
    let mut targets: Vec<_> = listed.iter().filter_map(Request::target).collect();
    if step.copts_name_targets() {
        targets.clear();
    }
    let gencodes = gencode::gencodes(&targets).into_iter().flat_map(|arg| arg.words);

    // Paths are resolved before they are wrapped in `-Xcompiler` lists.
    let resolved = |words: &[String]| words.iter().map(|word| places.resolve_in(word)).collect();
    let (cxx_flags, host_copts) = (resolved(&step.cxx_flags), resolved(&step.host_copts));
    let words = CompileAction { cxx_flags, host_copts, emit: Emit::Object, ..step }.arguments()?;
    command.extend(gencodes.chain(words).map(|word| word.to_string_lossy().into_owned()));
    Ok(command)
}

impl Places {
    fn ask(machine: &Machine) -> Result<Self> {
        let answer = run_bazel(machine, &["info", "workspace", "execution_root", "output_base"])?;
        let answer = String::from_utf8_lossy(&answer);
        let value = |key: &str| match answer.lines().find_map(|line| line.strip_prefix(key)?.strip_prefix(": ")) {
            Some(path) => Ok(Utf8PathBuf::from(path)),
            None => Err(Error::tool_failed(format!("`bazel info` did not give the {key}"))),
        };
        Ok(Self {
            workspace: value("workspace")?,
            execution_root: value("execution_root")?,
            output_base: value("output_base")?,
        })
    }

    /// Makes a word's paths valid in the workspace, where the editor opens the sources.
    ///
    /// Commands run in the execution root, but its links to other repositories change with every build.
    fn resolve_in(&self, word: &str) -> String {
        let is_macro = word.starts_with("-D") || word.starts_with("--define-macro");
        if is_macro || !word.starts_with('-') {
            return self.resolve_one(word);
        }
        // An option's paths can follow `=` or a comma, as in `--pre-include=bazel-out/a.h,bazel-out/b.h`.
        word.split_inclusive(['=', ',']).map(|part| self.resolve_one(part)).collect()
    }

    fn resolve_one(&self, word: &str) -> String {
        let option = PATH_OPTIONS.into_iter().find(|option| word.starts_with(option)).unwrap_or_default();
        let path = Utf8Path::new(&word[option.len()..]);
        match path.iter().next() {
            Some("bazel-out") => format!("{option}{}", self.execution_root.join(path)),
            Some("external") => format!("{option}{}", self.output_base.join(path)),
            _ => word.to_owned(),
        }
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn paths_are_resolved_in_every_spelling_but_not_in_macros() {
        let places = Places { workspace: "/w".into(), execution_root: "/root".into(), output_base: "/base".into() };
        for (word, resolved) in [
            ("bazel-out/a=b.cu", "/root/bazel-out/a=b.cu"),
            ("-iquoteexternal/a", "-iquote/base/external/a"),
            ("-isystem=bazel-out/a", "-isystem=/root/bazel-out/a"),
            ("--pre-include=a.h,bazel-out/b.h", "--pre-include=a.h,/root/bazel-out/b.h"),
            ("-Xcompiler=-Wall,-Iexternal/a", "-Xcompiler=-Wall,-I/base/external/a"),
            ("-DDIR=external/a", "-DDIR=external/a"),
        ] {
            assert_eq!(places.resolve_in(word), resolved);
        }
    }

    #[test]
    fn short_flags_are_not_taken_for_patterns_to_leave_out() {
        let arguments = ["-k", "//...", "-j", "2", "-//old/..."].map(String::from);
        assert_eq!(split_arguments(&arguments).unwrap(), (vec!["-k", "-j", "2"], vec!["//...", "-//old/..."]));
    }
}
