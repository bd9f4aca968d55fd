//! The action that decides the targets and the host compiler, and writes them to a settings file.
//!
//! Every compile of a configuration reads that file, so none has to look at the machine, and all can be cached.

use camino::Utf8PathBuf;

use super::compilers::Compilers;
use super::sdk::Sdk;
use super::{clang, cxx_flags, legacy, outputs};
use crate::base::error::{Error, Result};
use crate::base::text;
use crate::catalog::repairs::{DEFAULT_VIRTUAL_ARCH, GPU_DETECTION, HOST_COMPILER, LOCK_STEP_WARPS};
use crate::model::arch::amd::{self, Gfx};
use crate::model::arch::dialects::{self, Dialect};
use crate::model::arch::{Arch, Request, Target, render};
use crate::model::args::lists::{path_option, to_host};
use crate::model::args::{Arg, Invocation};
use crate::model::vendor::Vendor;
use crate::rewrite::facts::Listed;
use crate::rewrite::facts::cuda_targets::TargetFacts;
use crate::rewrite::facts::hip::HipFacts;
use crate::settings::config::Origin;
use crate::toolkit::cuda::toolkit::Toolkit;
use crate::toolkit::host::choice::Host;
use crate::toolkit::rocm::install::Rocm;
use crate::toolkit::root::entries::Entry;
use crate::toolkit::{Machine, host};

#[derive(clap::Args)]
pub struct SettingsAction {
    #[arg(long)]
    vendor: Vendor,
    /// The value of Bazel's flag `--cuda_archs` or `--hip_archs`. It is empty if the flag is not given.
    #[arg(long, default_value = "")]
    archs: String,
    /// The GPUs that the fetch found.
    #[arg(long, default_value = "")]
    gpus: String,
    /// The C++ toolchain's compiler.
    #[arg(long)]
    cxx: String,
    /// The C++ toolchain's command line.
    #[arg(long = "cxx-flag", value_name = "CXX_FLAG")]
    cxx_flags: Vec<String>,
    /// The clang that is to compile CUDA in place of nvcc.
    #[arg(long)]
    clang: Option<String>,
    /// A directory of the toolkit's headers, for a trial of that clang.
    #[arg(long = "include", value_name = "INCLUDE")]
    includes: Vec<String>,
    /// Whether the toolkit is among the action's inputs. The outputs then name no file that Bazel does not know.
    #[arg(long)]
    hermetic: bool,
    /// The value of Bazel's flag `legacy`.
    #[arg(long)]
    legacy: bool,
    /// Output: the settings file.
    #[arg(long)]
    output: Utf8PathBuf,
    /// Output: a directory with `compilers.json`, links to compilers of this machine, and any headers that they need.
    #[arg(long)]
    host: Utf8PathBuf,
}

/// Returns the notices for the user.
pub fn run(machine: &Machine, action: SettingsAction) -> Result<Vec<String>> {
    let sdk = Sdk::choose(machine, action.vendor)?;
    let mut notices = Vec::new();
    let mut disabled = vec![GPU_DETECTION];
    let mut compilers = Compilers::default();
    let mut table = toml::Table::new();
    // Each action of a hermetic toolchain is told where its own copy of the toolkit is.
    if !action.hermetic {
        table.insert(action.vendor.key().into(), sdk.compiler().as_str().into());
    }
    // Bazel counts one core for each action.
    table.insert("threads".into(), 1.into());
    table.insert("reproducible".into(), true.into());

    let system_headers = as_system_headers(&sdk);
    match sdk {
        Sdk::Cuda(toolkit) => {
            let facts = TargetFacts::gather(machine, &toolkit.capabilities(machine)?)?;
            // These two are only for targets that nobody named, which a compile cannot tell from the list.
            if action.has_archs_flag() || facts.default.is_some() || facts.forced.is_some() {
                disabled.extend([DEFAULT_VIRTUAL_ARCH, LOCK_STEP_WARPS]);
            }
            let targets = cuda_targets(facts, &action, &mut notices)?;
            table.insert("arch".into(), render::bazel(&targets).into());

            // The repair of the host compiler would add this, but compiles do not repeat that.
            let target_dir = toolkit.cross.and_then(|cross| cross.target_dir);
            let mut flags = Vec::from_iter(target_dir.map(|dir| Arg::option("-target-dir", dir)));
            if let Some(program) = &action.clang {
                let wanted = clang::Wanted {
                    program,
                    cxx: &action.cxx,
                    cxx_flags: &action.cxx_flags,
                    includes: &action.includes,
                    targets: &targets,
                    is_hermetic: action.hermetic,
                };
                compilers = clang::prepare(machine, &toolkit, &wanted, &action.host)?;
                // nvcc is left with device links, whose one small source any compiler takes.
                flags.extend([Arg::option("-ccbin", &action.cxx), Arg::flag("-allow-unsupported-compiler")]);
                disabled.push(HOST_COMPILER);
            } else {
                let host = choose_host(machine, &toolkit, &action)?;
                flags.push(if action.hermetic { keep_host(&host, &action)? } else { link_host(&host, &action)? });
                notices.extend(host.notice());
                compilers.toolchains = host.replaces.is_none().then_some(host.identity.family);
                if !needs_gpushims_cache(&host) {
                    flags.extend(repair_flags(&host, &action)?);
                    disabled.push(HOST_COMPILER);
                }
                let for_legacy = if action.legacy { legacy::nvcc_flags(machine, &toolkit)? } else { Vec::new() };
                // `legacy` makes system headers of the toolkit's too, and so does Bazel of a hermetic toolkit's.
                flags.extend(if for_legacy.is_empty() && !action.hermetic { system_headers } else { for_legacy });
            }
            let words = flags.iter().flat_map(|flag| &flag.words);
            table.insert("nvcc_prepend_flags".into(), text::shell_line(words).into());
        }
        Sdk::Hip(rocm) => {
            table.insert("hip_arch".into(), hip_targets(machine, rocm, &action, &mut notices)?.into());
        }
    }
    table.insert("disable".into(), disabled.into());
    compilers.write(&action.host.join("compilers.json"))?;
    Entry::Text(table.to_string()).write(&action.output)?;
    Ok(notices)
}

impl SettingsAction {
    fn has_archs_flag(&self) -> bool {
        !self.archs.trim().is_empty()
    }

    fn listed_by_flag<T>(&self, requests: Result<Vec<T>>) -> Listed<T> {
        Listed { requests, origin: Origin::Variable(self.vendor.archs_flag().into()) }
    }

    /// Names the flag that a failure to choose targets comes from, or that would mend it.
    fn with_archs_flag(&self, error: Error) -> Error {
        let flag = self.vendor.archs_flag();
        if self.has_archs_flag() { error.within(flag) } else { error.within(format_args!("with no {flag}")) }
    }
}

fn cuda_targets(mut facts: TargetFacts, action: &SettingsAction, notices: &mut Vec<String>) -> Result<Vec<Target>> {
    facts.hardware.gpus = dialects::items(&action.gpus).map(parse_nvidia_gpu).collect::<Result<_>>()?;
    if action.has_archs_flag() {
        facts.default = Some(action.listed_by_flag(dialects::parse(&action.archs, Dialect::Any)));
    }
    // What a machine without a GPU builds will run somewhere else.
    let if_unlisted = if facts.hardware.gpus.is_empty() { Request::Portable } else { Request::Native };
    let mut fitted = facts.chosen(if_unlisted);
    if action.legacy && fitted.is_err() {
        fitted = legacy::raised_targets(&facts).map_or(fitted, Ok);
    }
    let fitted = fitted.map_err(|error| action.with_archs_flag(error))?;
    notices.extend(fitted.losses);
    Ok(fitted.targets)
}

fn parse_nvidia_gpu(name: &str) -> Result<Arch> {
    name.parse().map_err(|_| Error::invalid_input(format!("`{name}` in the toolchain's gpus is no GPU")))
}

fn hip_targets(machine: &Machine, rocm: Rocm, action: &SettingsAction, notices: &mut Vec<String>) -> Result<String> {
    let mut facts = HipFacts::gather(machine, rocm, action.vendor.compiler(), &Invocation::default())?;
    facts.hardware.gpus = dialects::items(&action.gpus).map(Gfx::parse).collect::<Result<_>>()?;
    if action.has_archs_flag() {
        facts.default = Some(action.listed_by_flag(amd::parse(&action.archs)));
    }
    let is_portable = facts.default.is_none() && facts.forced.is_none() && facts.hardware.gpus.is_empty();
    let chosen = if is_portable { facts.hardware.fit(&[amd::Request::Portable]) } else { facts.chosen() };
    let (targets, losses) = chosen.map_err(|error| action.with_archs_flag(error))?;
    notices.extend(losses);
    Ok(text::join(targets, ";"))
}

/// Keeps the host compiler from warning of the toolkit's headers, which nvcc names with `-I`. A directory that is named
/// both ways is searched as a system directory, and these come before any other.
fn as_system_headers(sdk: &Sdk) -> Vec<Arg> {
    sdk.own_include_dirs().iter().map(|dir| to_host(["-isystem", dir.as_str()])).collect()
}

/// Chooses as for an nvcc command that names the C++ toolchain's compiler and has its flags.
fn choose_host(machine: &Machine, toolkit: &Toolkit, action: &SettingsAction) -> Result<Host> {
    let mut command = Invocation::default();
    command.args.push(Arg::option("-ccbin", &action.cxx));
    command.args.extend(cxx_flags::for_nvcc(&action.cxx_flags)?);
    host::choice::choose(machine, toolkit, &command).map_err(|error| error.within("the C++ toolchain"))
}

/// The `-ccbin` that names the C++ toolchain's own compiler. Any other would be an input that no action declares.
fn keep_host(host: &Host, action: &SettingsAction) -> Result<Arg> {
    if let Some(replaced) = &host.replaces {
        return Err(Error::no_host_compiler(format!("the C++ toolchain does not work with this CUDA: {replaced}"))
            .fix(format!("register a C++ toolchain that it supports, or pass --repo_env=CC={}", host.path)));
    }
    Ok(Arg::option("-ccbin", &action.cxx))
}

/// Links to the host compiler, so that Bazel notices an upgrade, and returns the `-ccbin` that names it.
fn link_host(host: &Host, action: &SettingsAction) -> Result<Arg> {
    let mut programs = vec![host.path.clone()];
    programs.extend(host.identity.backend.clone());
    outputs::link_all(&action.host, &programs)?;

    if host.is_generated {
        return Ok(Arg::option("-ccbin", &action.cxx));
    }
    Ok(Arg::option("-ccbin", outputs::from_execution_root(host.path.as_str())?))
}

/// A wrapper is given another compiler by a script, and an old clang its libstdc++ by a directory, that gpushim
/// generates in its cache. A settings file cannot name those, so each compile has to repair the host for itself.
fn needs_gpushims_cache(host: &Host) -> bool {
    host.is_generated || host.repairs.library_flags.iter().any(|flag| flag.starts_with("--gcc-toolchain"))
}

/// The flags that make the host compiler work with nvcc. Mended headers are copied into the action's outputs.
fn repair_flags(host: &Host, action: &SettingsAction) -> Result<Vec<Arg>> {
    let repairs = &host.repairs;
    let mut flags = Vec::new();
    if repairs.allow_unsupported {
        flags.push(Arg::flag("-allow-unsupported-compiler"));
    }
    if !repairs.library_flags.is_empty() {
        let words = repairs.library_flags.iter().map(|flag| outputs::from_execution_root(flag));
        flags.push(to_host(words.collect::<Result<Vec<_>>>()?));
    }
    if let Some((headers, _)) = &repairs.headers {
        let copy = action.host.join("include");
        outputs::copy_tree(headers, &copy)?;
        // This directory is searched first, so it has to agree with the headers that every other source gets.
        if action.legacy {
            legacy::edit_headers(&copy)?;
        }
        flags.push(path_option("-I", copy.as_str()));
    }
    Ok(flags)
}
