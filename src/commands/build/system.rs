//! Finds a project's own build command.

use std::ffi::OsString;

use camino::{Utf8Path, Utf8PathBuf};

use crate::base::error::{Error, Result};
use crate::base::{files, text};
use crate::commands::project::{self, MAKEFILES};
use crate::sys::{cores, memory};
use crate::toolkit::Machine;
use crate::toolkit::cuda::build_directory::CACHE;
use crate::toolkit::python::environment::{active_site_packages, importable_site_packages};
use crate::toolkit::python::torch::Torch;

/// What one compile of a source with Thrust or PyTorch may take.
const MEMORY_FOR_A_JOB: u64 = 2 << 30;

#[derive(Debug, Clone, Copy, PartialEq)]
enum System {
    Cmake,
    Make,
    Meson,
    Configure,
    Pip,
    Cargo,
    Go,
}

/// A build system, with the file that shows it.
type Found = (System, Utf8PathBuf);

/// The command for the project in the working directory, or in its only subdirectory that has one.
pub fn command(machine: &Machine) -> Result<Vec<OsString>> {
    let mut dir = Utf8PathBuf::from(".");
    let mut found = systems_in(&dir);
    if found.is_empty() {
        let is_project = |dir: &Utf8PathBuf| !files::name(dir).starts_with('.') && !systems_in(dir).is_empty();
        let below: Vec<_> = files::children(&dir).into_iter().filter(is_project).collect();
        let [only] = &below[..] else { return Err(none_here(&below)) };
        dir = only.clone();
        found = systems_in(&dir);
    }
    let for_gpus: Vec<_> = found.iter().filter(|(system, file)| builds_gpu_code(*system, file)).collect();
    let (system, file) = match (&found[..], &for_gpus[..]) {
        ([only], _) | (_, &[only]) => only,
        _ => return Err(ambiguous(machine, &dir, &found)),
    };
    let line = shell_line(machine, *system, &dir);
    let others = found.iter().filter(|(other, _)| other != system).map(|(_, file)| shown(file));
    match text::join(others, " and ").as_str() {
        "" => machine.settings.notice(format_args!("found {}, so running: {line}", shown(file))),
        others => machine
            .settings
            .notice(format_args!("found {}, and {others} with no word of GPU code, so running: {line}", shown(file))),
    }
    Ok(words(&line))
}

fn words(line: &str) -> Vec<OsString> {
    let is_plain = line.bytes().all(|byte| byte == b' ' || text::is_shell_safe(byte));
    if is_plain { line.split(' ').map(Into::into).collect() } else { ["sh", "-c", line].map(Into::into).into() }
}

fn shown(file: &Utf8Path) -> &Utf8Path {
    file.strip_prefix(".").unwrap_or(file)
}

/// The build systems of a directory, less those that another of them generates or drives.
fn systems_in(dir: &Utf8Path) -> Vec<Found> {
    let first_of = |names: &[&str]| names.iter().map(|name| dir.join(name)).find(|file| file.is_file());
    let text_of = |name: &str| project::read(&dir.join(name)).unwrap_or_default();
    // Many a pyproject.toml only configures a linter.
    let is_package = ["[build-system]", "[project]"].iter().any(|table| text_of("pyproject.toml").contains(table));
    let go_source = || files::children(dir).into_iter().find(|file| file.extension() == Some("go"));
    let candidates = [
        (System::Cmake, first_of(&["CMakeLists.txt", CACHE])),
        (System::Make, first_of(&MAKEFILES)),
        (System::Meson, first_of(&["meson.build"])),
        (System::Configure, first_of(&["configure", "configure.ac", "configure.in"])),
        (System::Pip, first_of(&["setup.py"]).or(first_of(&["pyproject.toml"]).filter(|_| is_package))),
        (System::Cargo, first_of(&["Cargo.toml"])),
        (System::Go, first_of(&["go.mod"]).or_else(go_source)),
    ];
    let found: Vec<Found> = candidates.into_iter().filter_map(|(system, file)| Some((system, file?))).collect();

    let has = |wanted: System| found.iter().any(|(system, _)| *system == wanted);
    let packaging = (text_of("setup.py") + &text_of("pyproject.toml")).to_lowercase();
    let pip_runs = |tools: &[&str]| has(System::Pip) && tools.iter().any(|tool| packaging.contains(tool));
    let is_driven = |system: System| match system {
        System::Make => has(System::Configure) || dir.join(CACHE).exists(),
        System::Cmake => pip_runs(&["cmake", "scikit", "skbuild"]) || text_of("build.rs").contains("cmake"),
        System::Meson => pip_runs(&["mesonpy"]),
        System::Cargo => pip_runs(&["maturin", "setuptools-rust", "setuptools_rust"]),
        System::Configure | System::Pip | System::Go => false,
    };
    found.iter().filter(|(system, _)| !is_driven(*system)).cloned().collect()
}

fn builds_gpu_code(system: System, file: &Utf8Path) -> bool {
    // These two say it in other files than the one that shows them.
    matches!(system, System::Cargo | System::Go)
        || project::read(file).is_some_and(|text| project::is_about_gpus(&text))
}

fn shell_line(machine: &Machine, system: System, dir: &Utf8Path) -> String {
    let has = |name: &str| dir.join(name).exists();
    let line = match system {
        System::Cmake if has(CACHE) => format!("cmake . && cmake --build . --parallel {}", jobs(machine)),
        System::Cmake => format!("cmake -S . -B build && cmake --build build --parallel {}", jobs(machine)),
        // Many a handwritten Makefile lacks dependencies, and builds the right thing only one step at a time.
        System::Make => "make".into(),
        System::Meson => format!("meson setup build && meson compile -C build -j {}", jobs(machine)),
        System::Configure => {
            let generate = if has("autogen.sh") { "sh ./autogen.sh" } else { "autoreconf -i" };
            let generate = if has("configure") { String::new() } else { format!("test -f configure || {generate}; ") };
            let is_runnable = !has("configure") || files::is_executable(dir.join("configure"));
            let configure = if is_runnable { "./configure" } else { "sh ./configure" };
            format!("{generate}test -f config.status || {configure} && make")
        }
        System::Pip => pip_line(machine, dir),
        System::Cargo => "cargo build".into(),
        System::Go if has("go.mod") => "go build ./...".into(),
        System::Go => "env GO111MODULE=off go build".into(),
    };
    if dir == "." { line } else { format!("cd {} && {{ {line}; }}", text::shell_line([dir])) }
}

fn pip_line(machine: &Machine, dir: &Utf8Path) -> String {
    let (setup, pyproject) = (files::text(dir.join("setup.py")), files::text(dir.join("pyproject.toml")));
    // An extension has to be built against the PyTorch that will load it, and not against one that pip fetches.
    let uses_torch =
        (setup.contains("torch") || pyproject.contains("torch")) && Torch::active(&machine.context).is_some();
    // A project that lists no tools for its build imports them from the environment.
    let has_setuptools = importable_site_packages(&machine.context).iter().any(|it| it.join("setuptools").exists());
    let uses_environment = uses_torch || (has_setuptools && !pyproject.contains("[build-system]"));
    let isolation = if uses_environment { " --no-build-isolation" } else { "" };
    let has_environment = !active_site_packages(&machine.context).is_empty();
    // The system's Python belongs to the system.
    let action = if has_environment { "install" } else { "wheel --no-deps --wheel-dir dist" };
    format!("python3 -m pip {action}{isolation} .")
}

fn jobs(machine: &Machine) -> usize {
    let by_memory = memory::available(&machine.settings.system_path("")).map(|bytes| bytes / MEMORY_FOR_A_JOB);
    cores::usable().min(by_memory.unwrap_or(u64::MAX) as usize).max(1)
}

fn none_here(below: &[Utf8PathBuf]) -> Error {
    if below.is_empty() {
        return Error::not_found("no project of CMake, Make, Meson, configure, pip, Cargo or Go is in this directory")
            .fix("go to the project's directory, or name its command: gpushim build -- COMMAND");
    }
    let listed = text::itemized(below.iter().take(10).map(|dir| shown(dir)));
    Error::invalid_input(format!("this directory has no build file, and {} of those in it do:{listed}", below.len()))
        .fix("go to one of them")
}

fn ambiguous(machine: &Machine, dir: &Utf8Path, found: &[Found]) -> Error {
    let way = |(system, file): &Found| {
        let command = text::shell_line(words(&shell_line(machine, *system, dir)));
        format!("{}: gpushim build -- {command}", shown(file))
    };
    Error::invalid_input(format!("this project has several ways to build:{}", text::itemized(found.iter().map(way))))
        .fix("run one of those commands")
}

#[cfg(test)]
mod tests {
    use super::System::*;
    use super::*;

    #[test]
    fn a_system_that_another_drives_is_left_out() {
        for (project, expected) in [
            (&[("Makefile", ""), ("configure", "")][..], &[Configure][..]),
            (&[("Makefile", ""), ("CMakeLists.txt", ""), (CACHE, "")], &[Cmake]),
            (&[("CMakeLists.txt", ""), ("pyproject.toml", "[build-system]\nrequires=['scikit-build-core']")], &[Pip]),
            (&[("makefile", ""), ("pyproject.toml", "[tool.ruff]")], &[Make]),
            (&[("Makefile", ""), ("CMakeLists.txt", ""), ("a.go", "")], &[Cmake, Make, Go]),
        ] {
            let dir = tempfile::tempdir().unwrap();
            project.iter().for_each(|(name, text)| std::fs::write(dir.path().join(name), text).unwrap());
            let found = systems_in(Utf8Path::from_path(dir.path()).unwrap());
            assert_eq!(Vec::from_iter(found.into_iter().map(|(system, _)| system)), expected);
        }
    }
}
