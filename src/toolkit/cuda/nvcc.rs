//! What an nvcc says about itself.

use std::time::Duration;

use camino::{Utf8Path, Utf8PathBuf};
use serde::{Deserialize, Serialize};

use crate::base::error::{Error, Result};
use crate::base::version::Version;
use crate::catalog::nvcc_options::{self, Arity};
use crate::model::arch::Code;
use crate::model::toolchain::Capabilities;
use crate::settings::variables;
use crate::store::cache::{Probe, stamp};
use crate::sys::process::{Answer, COMPILER_TIMEOUT, ask};
use crate::toolkit::Machine;

/// Nothing says which file would mend a compiler that does not answer, so it is asked again after this time.
pub const FAILURE_LIFETIME: Duration = Duration::from_secs(60);
/// The same for a wrapper that leads to no nvcc. It is shorter, because until then there may be no toolkit at all.
const BROKEN_WRAPPER_LIFETIME: Duration = Duration::from_secs(10);

fn run(machine: &Machine, nvcc: &Utf8Path, option: &str) -> Result<Answer> {
    ask(machine.probe_command(nvcc).arg(option), COMPILER_TIMEOUT)
}

/// The text of `--help`. What is read from a run that failed is not remembered.
fn help(machine: &Machine, nvcc: &Utf8Path, probe: &mut Probe) -> Result<String> {
    let answer = run(machine, nvcc, "--help")?;
    if !answer.status.success() {
        probe.discard_answer();
    }
    Ok(answer.stdout)
}

/// `identity` stands for the toolkit behind `nvcc`, which may be a wrapper.
pub fn capabilities(machine: &Machine, nvcc: &Utf8Path, identity: &str) -> Result<Capabilities> {
    machine.cache.remember("nvcc", identity, |probe| {
        let banner = run(machine, nvcc, "--version")?;
        let version = Version::after(", V", &banner.stdout).or_else(|| Version::after("release ", &banner.stdout));
        let Some(version) = version else {
            return Err(Error::tool_failed(format!("{nvcc} does not report a version: {}", banner.complaint()))
                .fix("reinstall that toolkit, or name another in GPUSHIM_NVCC"));
        };
        let help = help(machine, nvcc, probe)?;
        let listed = run(machine, nvcc, "--list-gpu-code")?.stdout;
        Ok(read_capabilities(version, &help, &listed))
    })
}

/// `listed` is the output of `--list-gpu-code`.
pub fn read_capabilities(version: Version, help: &str, listed: &str) -> Capabilities {
    // The list lacks the `a` and `f` variants. The help has them, but its prose also names targets that are gone.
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

/// The quoted words in the paragraph that starts "Allowed values for this option:".
fn allowed_values(help: &str, option: &str) -> Vec<String> {
    let Some((_, from_option)) = help.split_once(&format!("\n{option} ")) else { return Vec::new() };
    let section = from_option.split("\n--").next().unwrap_or_default();
    let Some((_, from_list)) = section.split_once("Allowed values for this option:") else { return Vec::new() };
    let list = from_list.split("\n\n").next().unwrap_or_default();
    // Every second piece is between quotes.
    list.split('\'').skip(1).step_by(2).map(String::from).collect()
}

/// An option's arity: from the table where that covers this release, else from nvcc. `None` for an unknown option.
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
    let could_be_an_option = name.bytes().all(|byte| byte.is_ascii_alphanumeric() || b"-_".contains(&byte));
    if !could_be_an_option {
        return Ok(None);
    }
    // nvcc reads any unknown word that starts like this as `-l`, `-O` or `-t` with a value, so trying it tells nothing.
    if ["-l", "-O", "-t"].iter().any(|letter| name.starts_with(letter)) {
        return arity_in_help(machine, nvcc, identity, name);
    }
    machine.cache.remember("option", (identity, name), |probe| {
        let answer = run(machine, nvcc, name)?;
        if answer.stderr.contains("Unknown option") {
            return Ok(None);
        }
        if answer.stderr.contains("argument expected") {
            return Ok(Some(Arity::Value));
        }
        // A flag alone ends in "nvcc fatal : No input files". Any other failure means that nvcc did not get to read it.
        if !answer.status.success() && !answer.stderr.contains(" fatal ") {
            probe.discard_answer();
        }
        Ok(Some(if nvcc_options::is_optional_somewhere(name) { Arity::Optional } else { Arity::Flag }))
    })
}

/// The short name and the arity in a heading of `--help`, such as `--threads <number>     (-t)`.
fn short_option(line: &str) -> Option<(String, Arity)> {
    let heading = line.trim_end().strip_prefix("--")?.strip_suffix(')')?;
    let (long_form, name) = heading.rsplit_once('(')?;
    let shows_value = long_form.trim_end().contains(' ');
    Some((name.into(), if shows_value { Arity::Value } else { Arity::Flag }))
}

fn arity_in_help(machine: &Machine, nvcc: &Utf8Path, identity: &str, name: &str) -> Result<Option<Arity>> {
    let options: Vec<(String, Arity)> = machine.cache.remember("short-options", identity, |probe| {
        Ok(help(machine, nvcc, probe)?.lines().filter_map(short_option).collect())
    })?;
    Ok(options.into_iter().find(|(short, _)| short == name).map(|(_, arity)| arity))
}

/// The `#$` lines that nvcc prints for preprocessing an empty file, without that mark: its variables, then its steps.
fn dry_run(machine: &Machine, nvcc: &Utf8Path, language: &str, probe: &Probe) -> Result<Vec<String>> {
    let mut command = machine.probe_command(nvcc);
    command.args(["--dryrun", "-E", "-x", language, "/dev/null"]).env("TMPDIR", &probe.scratch);
    let log = ask(&mut command, COMPILER_TIMEOUT)?.stderr;
    Ok(log.lines().filter_map(|line| line.strip_prefix("#$ ")).map(String::from).collect())
}

/// The directory of the real nvcc that a wrapper runs.
pub fn wrapped_bin(machine: &Machine, wrapper: &Utf8Path) -> Result<Option<Utf8PathBuf>> {
    let key = (wrapper, stamp(wrapper), machine.context.var_os("PATH"));
    machine.cache.remember_in(&machine.context, "wrapper", key, |probe| {
        let lines = dry_run(machine, wrapper, "cu", probe)?;
        let Some(bin) = lines.iter().find_map(|line| line.strip_prefix("_HERE_=")) else {
            probe.depend_on_environment();
            probe.expire_after(BROKEN_WRAPPER_LIFETIME);
            return Ok(None);
        };
        probe.depend_on(Utf8Path::new(bin).join("nvcc"));
        Ok(Some(bin.into()))
    })
}

/// How nvcc finds its host compiler.
#[derive(Debug, Clone, PartialEq, Serialize, Deserialize)]
pub struct HostLookup {
    /// What it runs when no `-ccbin` is given. This is `gcc`, unless `compiler-bindir` in `nvcc.profile` or a site's
    /// wrapper around nvcc says otherwise.
    pub default: String,
    /// The directories that `nvcc.profile` puts ahead of PATH.
    pub before_path: Vec<Utf8PathBuf>,
}

/// `None` if nvcc does not say. It prints nothing of this when its default compiler is missing or broken.
pub fn host_lookup(machine: &Machine, nvcc: &Utf8Path, identity: &str) -> Result<Option<HostLookup>> {
    let context = &machine.context;
    let key = (identity, variables::seen_by_probes(context));
    machine.cache.remember_in(context, "host-lookup", key, |probe| {
        let inherited_path = context.actual("PATH").unwrap_or_default().to_string_lossy();
        let lookup = read_host_lookup(&dry_run(machine, nvcc, "c++", probe)?, &inherited_path);
        if lookup.is_none() {
            probe.depend_on_environment();
            probe.expire_after(FAILURE_LIFETIME);
        }
        Ok(lookup)
    })
}

fn read_host_lookup(lines: &[String], inherited_path: &str) -> Option<HostLookup> {
    let step = lines.iter().rfind(|line| line.contains(" -E ") && line.contains("/dev/null"))?;
    let default = shlex::Shlex::new(step).next()?;
    let path = lines.iter().rev().find_map(|line| line.strip_prefix("PATH=")).unwrap_or_default();
    let added = path.rsplit_once(inherited_path).map_or(path, |(before, _)| before);
    // Conda's profile names its `bin` as `targets/x86_64-linux/../../bin`.
    let before_path = added.split(':').filter_map(|dir| Utf8Path::new(dir).canonicalize_utf8().ok()).collect();
    Some(HostLookup { default, before_path })
}

#[cfg(test)]
mod tests {
    use super::*;
    use crate::base::text;

    #[test]
    fn variants_come_from_the_help_and_prose_is_ignored() {
        let help = "
--gpu-code <code>,... (-code)
  Such as 'sm_50'.
  Allowed values for this option:  'sm_100f',
  'sm_75'.

--std {x}
  None.
";
        let capabilities = read_capabilities(Version::default(), help, "sm_100\nsm_75\n");
        assert_eq!(text::join(capabilities.archs, " "), "75 100 100f");
        assert!(capabilities.dialects.is_empty());
    }
}
