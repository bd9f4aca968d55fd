//! The variables by which build tools, linkers and frameworks find a CUDA toolkit.

use camino::{Utf8Path, Utf8PathBuf};

use super::builder::{Builder, Options};
use super::project::Project;
use super::{pytorch, xla};
use crate::base::error::Result;
use crate::base::{files, text};
use crate::model::arch::{Request, render};
use crate::rewrite::facts::cuda_targets::TargetFacts;
use crate::toolkit::cuda::search::ROOT_VARIABLES;
use crate::toolkit::cuda::toolkit::Toolkit;
use crate::toolkit::root::tree::LINK_TIME_LIBRARIES;
use crate::toolkit::{Machine, generated, libraries};

/// What some Makefiles call the toolkit. Others mean their own sources by these names.
const MAKEFILE_ROOT_VARIABLES: [&str; 4] = ["CUDADIR", "CUDAPATH", "CUDA_DIR", "CUDA_INSTALL_PATH"];

pub fn add_variables(
    builder: &mut Builder,
    machine: &Machine,
    toolkit: &Toolkit,
    root: &Utf8Path,
    project: &Project,
    options: Options,
) -> Result<()> {
    let (context, command) = (&machine.context, options.command);
    for name in ROOT_VARIABLES.into_iter().filter(|name| *name != xla::ROOT_VARIABLE) {
        builder.set(name, root.as_str());
        let own = project.default_toolkit(name).filter(|_| context.var(name).is_none());
        if let Some(own) = own.filter(|own| !is_same_release(machine, toolkit, own)) {
            machine.settings.notice(format_args!(
                "the project's default for {name} is {own}, and this build uses another release; to keep to that one, \
                 set {name}={own}"
            ));
        }
    }
    xla::add_variables(builder, context, toolkit, root, project, command);

    for name in MAKEFILE_ROOT_VARIABLES.into_iter().filter(|name| project.means_toolkit_by(name)) {
        builder.set_unless_set(name, root.as_str());
    }
    set_cmakes_compiler(builder, machine, &root.join("bin/nvcc"));
    builder.set_unless_valid("CUDA_INCLUDE_DIRS", &root.join("include"));
    builder.set_unless_valid("NVML_LIB_PATH", &root.join("lib64/stubs/libnvidia-ml.so"));

    let mut link_time_dirs = vec![root.join(LINK_TIME_LIBRARIES), root.join("lib64/stubs")];
    if let Some(dir) = driver_for_cmake(machine, root) {
        builder.surround("CMAKE_LIBRARY_PATH", Vec::new(), builder.users_list("CMAKE_LIBRARY_PATH"), vec![dir.clone()]);
        // CMake writes no run path for a directory that is on this list.
        link_time_dirs.push(dir);
    }
    builder.prepend("LIBRARY_PATH", link_time_dirs);

    // Targets that cannot be built are the compile's to report, and no reason to have no environment.
    let targets = TargetFacts::gather(machine, &toolkit.capabilities(machine)?)?;
    if let Ok(fitted) = targets.chosen_for_bazel() {
        builder.set_unless_set("CUDA_BAZEL_ARCHS", render::bazel(&fitted.targets));
    }
    pytorch::add_targets(builder, machine, &targets);
    add_cargo_variables(builder, &targets, root);
    Ok(())
}

/// Without `CUDACXX`, CMake would find conda's or the system's nvcc before it looked at PATH. With one that names a
/// toolkit which is gone, it stops at "Could not find compiler set in environment variable CUDACXX".
fn set_cmakes_compiler(builder: &mut Builder, machine: &Machine, shim: &Utf8Path) {
    const NAME: &str = "CUDACXX";
    let context = &machine.context;
    let Some(users) = context.var(NAME) else { return builder.set(NAME, shim.as_str()) };
    let is_program = |name: &str| files::is_executable(name) || context.which(name).is_some();
    // CMake takes the longest start of the value that is a program, and the rest as its arguments.
    let mut starts = users.match_indices(' ').map(|(at, _)| &users[..at]).chain([users]);
    let first_word = shlex::split(users).and_then(|words| words.into_iter().next());
    if starts.any(is_program) || first_word.is_some_and(|word| is_program(&word)) {
        return;
    }
    let arguments = users.find(" -").map_or("", |at| &users[at..]);
    let program = if arguments.is_empty() { shim.to_string() } else { text::shell_line([shim]) };
    builder.set(NAME, format!("{program}{arguments}"));
    machine.settings.notice(format_args!("{NAME} is `{users}`, which is no program, so this build uses {shim}"));
}

/// FindCUDA does not look among a toolkit's stubs for `CUDA_CUDA_LIBRARY`, and so fails where there is no driver.
fn driver_for_cmake(machine: &Machine, root: &Utf8Path) -> Option<Utf8PathBuf> {
    if libraries::is_linkable(&libraries::system_dirs(machine), "cuda") {
        return None;
    }
    generated::driver_alone(machine, root).ok()
}

fn is_same_release(machine: &Machine, toolkit: &Toolkit, dir: &Utf8Path) -> bool {
    let release = |toolkit: &Toolkit| Some(toolkit.capabilities(machine).ok()?.version.release());
    Toolkit::of(machine, &dir.join("bin/nvcc")).is_ok_and(|other| release(&other) == release(toolkit))
}

/// The variables that the build scripts of Rust's CUDA crates read.
fn add_cargo_variables(builder: &mut Builder, targets: &TargetFacts, root: &Utf8Path) {
    // find_cuda_helper, which cust uses, wants the toolkit here in spite of the name, and adds `lib64` itself.
    builder.set_unless_valid("CUDA_LIBRARY_PATH", root);
    // bindgen_cuda, which candle uses, would run nvidia-smi. It builds PTX for one architecture, and the oldest runs on all.
    let Ok(fitted) = targets.chosen(Request::Native) else { return };
    if let Some(oldest) = fitted.targets.iter().map(|target| target.arch.number).min() {
        builder.set_unless_set("CUDA_COMPUTE_CAP", oldest.to_string());
    }
}
