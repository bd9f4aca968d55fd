//! What an nvcc says about itself.

use camino::{Utf8Path, Utf8PathBuf};
use serde::{Deserialize, Serialize};

use super::cache::stamp;
use crate::base::error::{Error, Result};
use crate::base::version::Version;
use crate::model::arch::{Arch, Code};
use crate::model::args::nvcc_options::{self, Arity};
use crate::sys::process::{Answer, COMPILER_TIMEOUT, ask};
use crate::toolkit::Machine;

#[derive(Debug, Clone, Default, Serialize, Deserialize)]
pub struct Capabilities {
    pub version: Version,
    /// Oldest first, with the `a` and `f` variants.
    pub archs: Vec<Arch>,
    /// The values of `-std`.
    pub dialects: Vec<String>,
    /// The values of `-Werror`.
    pub error_kinds: Vec<String>,
}

fn run(machine: &Machine, nvcc: &Utf8Path, arguments: &[&str]) -> Result<Answer> {
    ask(machine.probe_command(nvcc).args(arguments), COMPILER_TIMEOUT)
}

/// `identity` stands for the toolkit behind `nvcc`, which may be a wrapper.
pub fn capabilities(machine: &Machine, nvcc: &Utf8Path, identity: &str) -> Result<Capabilities> {
    machine.cache.remember("nvcc", identity, |_| {
        let banner = run(machine, nvcc, &["--version"])?;
        let version = Version::after(", V", &banner.stdout).or_else(|| Version::after("release ", &banner.stdout));
        let version = version.ok_or_else(|| {
            Error::new(format!("{nvcc} does not report a version: {}", banner.complaint()))
                .fix("reinstall that toolkit, or name another in GPUSHIM_NVCC")
        })?;
        let help = run(machine, nvcc, &["--help"])?.stdout;
        let listed = run(machine, nvcc, &["--list-gpu-code"])?.stdout;
        Ok(read_capabilities(version, &help, &listed))
    })
}

pub fn read_capabilities(version: Version, help: &str, listed: &str) -> Capabilities {
    // The list has no variants, and the help's prose names targets that are gone.
    let allowed = allowed_values(help, "--gpu-code");
    let names = listed.split_whitespace().chain(allowed.iter().map(String::as_str));
    let mut archs: Vec<_> = names.filter_map(Code::split).map(|(_, arch)| arch).collect();
    archs.sort();
    archs.dedup();
    Capabilities {
        version,
        archs,
        dialects: allowed_values(help, "--std"),
        error_kinds: allowed_values(help, "--Werror"),
    }
}

fn allowed_values(help: &str, option: &str) -> Vec<String> {
    let section = help.split_once(&format!("\n{option} ")).and_then(|(_, rest)| rest.split("\n--").next());
    let list =
        section.and_then(|section| section.split_once("Allowed values for this option:")).map_or("", |(_, list)| list);
    list.split("\n\n").next().unwrap_or_default().split('\'').skip(1).step_by(2).map(Into::into).collect()
}

/// An option's arity: from the table where that covers this release, else from nvcc.
pub fn arity(
    machine: &Machine,
    nvcc: &Utf8Path,
    identity: &str,
    version: &Version,
    name: &str,
) -> Result<Option<Arity>> {
    if let Some(tabled) = nvcc_options::tabled(name, version.release()) {
        return Ok(tabled);
    }
    // nvcc would read these as `-l`, `-O` or `-t` with a value, and so accept them.
    let may_be_joined = ["-l", "-O", "-t"].iter().any(|letter| name.starts_with(letter));
    let is_a_name = name.bytes().all(|byte| byte.is_ascii_alphanumeric() || b"-_".contains(&byte));
    if !is_a_name {
        return Ok(None);
    }
    if may_be_joined {
        return listed_in_help(machine, nvcc, identity, name);
    }
    machine.cache.remember("option", (identity, name), |_| {
        let said = run(machine, nvcc, &[name])?.stderr;
        Ok(match (said.contains("Unknown option"), said.contains("argument expected")) {
            (true, _) => None,
            (_, true) => Some(Arity::Value),
            _ if nvcc_options::is_optional_somewhere(name) => Some(Arity::Optional),
            _ => Some(Arity::Flag),
        })
    })
}

/// Looks for a short option in `--help`, where it stands in brackets after its long form and any value.
fn listed_in_help(machine: &Machine, nvcc: &Utf8Path, identity: &str, name: &str) -> Result<Option<Arity>> {
    let listed: Vec<(String, Arity)> = machine.cache.remember("short-options", identity, |_| {
        let heading = |line: &str| {
            let (long, short) = line.trim_end().strip_prefix("--")?.strip_suffix(')')?.rsplit_once('(')?;
            Some((short.to_owned(), if long.trim_end().contains(' ') { Arity::Value } else { Arity::Flag }))
        };
        Ok(run(machine, nvcc, &["--help"])?.stdout.lines().filter_map(heading).collect())
    })?;
    Ok(listed.into_iter().find(|(short, _)| short == name).map(|(_, arity)| arity))
}

/// The directory of the real nvcc that a wrapper runs.
pub fn wrapped_bin(machine: &Machine, wrapper: &Utf8Path) -> Result<Option<Utf8PathBuf>> {
    machine.cache.remember("wrapper", (wrapper, stamp(wrapper), machine.context.var_os("PATH")), |probe| {
        let mut command = machine.probe_command(wrapper);
        command.args(["--dryrun", "-E", "-x", "cu", "/dev/null"]).env("TMPDIR", &probe.scratch);
        let said = ask(&mut command, COMPILER_TIMEOUT)?.stderr;
        let bin = said.lines().find_map(|line| line.strip_prefix("#$ _HERE_=")).map(Utf8PathBuf::from);
        match &bin {
            Some(bin) => probe.depend_on(bin.join("nvcc")),
            None => probe.expire_after(std::time::Duration::from_secs(10)),
        }
        Ok(bin)
    })
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn variants_come_from_the_help_and_prose_is_ignored() {
        let help = "\n--gpu-code <code>,... (-code)\n  Such as 'sm_50'.\n  Allowed values for this option:  'sm_100f',\n  'sm_75'.\n\n--std {x}\n  None.\n";
        let capabilities = read_capabilities(Version::default(), help, "sm_100\nsm_75\n");
        assert_eq!(crate::base::text::join(capabilities.archs, " "), "75 100 100f");
        assert!(capabilities.dialects.is_empty());
    }
}
