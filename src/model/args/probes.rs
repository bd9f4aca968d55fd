//! Tells a build system's check of what the compiler accepts from a compile of the project's own code.

use super::Invocation;

/// Where CMake, Meson and SCons write and compile the sources of their checks.
const PROBE_DIRS: [&str; 6] =
    ["/CMakeScratch/", "/CMakeTmp/", "/CompilerIdCUDA/", "/CompilerIdHIP/", "/meson-private/", "/.sconf_temp/"];
/// How Autoconf and the cc crate name theirs.
const PROBE_NAMES: [&str; 2] = ["conftest.", "flag_check."];

pub fn is_probe(command: &Invocation, working_dir: &str) -> bool {
    let is_in_probe_dir = |path: &str| PROBE_DIRS.iter().any(|dir| format!("/{path}/").contains(dir));
    let has_probes_name = |path: &str| {
        let name = path.rsplit('/').next().unwrap_or(path);
        PROBE_NAMES.iter().any(|start| name.starts_with(start))
    };
    let discards_output = command.last("-o").is_some_and(|output| output.text() == "/dev/null") && !command.has("-MF");
    discards_output
        || is_in_probe_dir(working_dir)
        || command.inputs().map(|input| input.text()).any(|path| is_in_probe_dir(path) || has_probes_name(path))
}
