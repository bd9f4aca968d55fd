//! The action that compiles one source.

use std::ffi::OsString;
use std::process::ExitCode;

use itertools::Itertools;

use super::compile_action::{CompileAction, Emit, is_lto_option, option_name};
use super::compilers::Compilers;
use super::{clang, cxx_flags, warnings};
use crate::base::error::{Error, Result};
use crate::base::{report, text};
use crate::catalog::nvcc_options::short_name;
use crate::commands::arch::cuda_facts;
use crate::model::arch::fit::Fitted;
use crate::model::arch::{Code, Request, Target, gencode, sorted};
use crate::model::args::Arg;
use crate::model::args::lists::to_host;
use crate::model::vendor::Vendor;
use crate::rewrite::rules::cuda::retarget;
use crate::run::compile;
use crate::settings::config::{Origin, Setting};
use crate::toolkit::Machine;

impl CompileAction {
    /// The arguments for nvcc or ROCm's clang, less the targets and the toolchain's warnings.
    pub fn arguments(&self) -> Result<Vec<OsString>> {
        let mut words = match self.vendor {
            Vendor::Cuda => nvcc_flags(self)?,
            Vendor::Hip => clang::flags(self)?.into_iter().map(OsString::from).collect(),
        };
        let phase = match self.emit {
            Emit::Object => "-c",
            Emit::Ptx => "-ptx",
            Emit::Cubin => "-cubin",
            Emit::Fatbin => "-fatbin",
        };
        words.extend([phase, &self.source, "-o", &self.output].map(OsString::from));
        Ok(words)
    }
}

pub fn run(mut action: CompileAction) -> Result<ExitCode> {
    let machine = machine_for(action.archs.as_deref(), action.target.as_deref())?;
    let compilers = action.compilers.as_deref().map(Compilers::read).transpose()?.unwrap_or_default();
    if let Some(command) = &compilers.clang {
        return clang::compile(&machine, &action, command, compilers.toolchains, &targets_of(&machine, &action)?);
    }

    let mut targets = Vec::new();
    if action.vendor == Vendor::Cuda && !action.copts_name_targets() {
        if action.emit != Emit::Object {
            // A program loads such a file for the GPU that it was asked for. If the targets were left to the shim, it
            // could answer a failure by compiling for an older one.
            targets = match &targets_of(&machine, &action)?[..] {
                [only] if action.emit != Emit::Fatbin => vec![Arg::assignment("-arch", only.to_string())],
                all => gencode::arguments(all),
            };
        } else if action.asks_for_lto() {
            targets = gencode::gencodes(&for_lto(&targets_of(&machine, &action)?));
            action.copts.retain(|word| !is_lto_option(word));
        }
    }

    // The warnings come first, so that the target's own options overrule them.
    let asked = cxx_flags::warnings(&action.cxx_flags)?;
    let mut arguments: Vec<OsString> = match action.vendor {
        Vendor::Cuda => warnings::for_nvcc(&asked, compilers.toolchains).into_iter().flat_map(|it| it.words).collect(),
        Vendor::Hip => warnings::for_another_clang(&asked).into_iter().map(OsString::from).collect(),
    };
    arguments.extend(action.arguments()?);
    arguments.extend(targets.into_iter().flat_map(|arg| arg.words));
    compile::run(&machine, action.vendor.compiler(), &arguments)
}

/// The machine as the shim sees it, with the `archs` of `target` in place of the settings file's list.
pub fn machine_for(archs: Option<&str>, target: Option<&str>) -> Result<Machine> {
    let mut machine = compile::shims_machine()?;
    if let Some(archs) = archs {
        let origin = target.map_or("archs".into(), |target| format!("`archs` of {target}"));
        machine.settings.arch = Some(Setting { value: archs.into(), origin: Origin::Variable(origin) });
    }
    // The settings file switches off what rests on this, if its list came from the user.
    machine.has_own_arch_setting = archs.is_none();
    Ok(machine)
}

/// The targets that the output is to hold.
fn targets_of(machine: &Machine, action: &CompileAction) -> Result<Vec<Target>> {
    let Fitted { targets, losses } = cuda_facts(machine)?.chosen(Request::Native)?;
    if action.emit == Emit::Cubin && !losses.is_empty() {
        let cause = format!("a cubin for another GPU cannot stand in for this one: {}", losses.join("; "));
        return Err(Error::invalid_input(cause).fix("name a GPU that this toolkit supports in the rule's `archs`"));
    }
    losses.iter().for_each(report::notice);

    // The PTX of the oldest target serves the newer ones too, so that is a good default. A cubin serves no other.
    if action.emit == Emit::Cubin || (action.emit == Emit::Ptx && action.archs.is_some()) {
        require_one_architecture(&targets)?;
    }
    Ok(match (action.emit, retarget::oldest(&targets)) {
        (Emit::Ptx, Some(oldest)) => vec![Target::ptx(oldest.arch)],
        (Emit::Cubin, Some(oldest)) => vec![Target::machine(oldest.arch)],
        _ => targets,
    })
}

/// What `-dlto` stands for. nvcc takes that option with one target only, whose `__CUDA_ARCH__` every GPU would get.
fn for_lto(targets: &[Target]) -> Vec<Target> {
    let intermediate = targets.iter().map(|target| Target::new(Code::Lto, target.source));
    sorted(intermediate.chain(targets.iter().copied().filter(|target| target.code == Code::Ptx)))
}

/// sm_90 and sm_90a count as two. The plain PTX that comes with sm_90a does not.
fn require_one_architecture(targets: &[Target]) -> Result<()> {
    let has_machine_code = |number| targets.iter().any(|it| it.code == Code::Machine && it.arch.number == number);
    let counted = targets.iter().filter(|target| target.code == Code::Machine || !has_machine_code(target.arch.number));
    let names: Vec<String> = counted.map(|target| target.arch.to_string()).unique().collect();
    if names.len() > 1 {
        let cause = format!("this file holds code for one GPU, and the targets are {}", text::join(names, ", "));
        return Err(Error::invalid_input(cause).fix("name one in the rule's `archs`, or use cuda_fatbin"));
    }
    Ok(())
}

fn nvcc_flags(action: &CompileAction) -> Result<Vec<OsString>> {
    if action.output.contains(cxx_flags::SHELL_EXPANDS) {
        let cause = format!("nvcc's shell would expand the `$`, backtick or backslash in {}", action.output);
        return Err(Error::unsupported(cause).fix("rename the source, its package or its target"));
    }
    let mut flags = cxx_flags::for_nvcc(&action.cxx_flags)?;
    // nvcc warns if it gets two dialects, so the target's own replaces the toolchain's.
    if action.copts.iter().any(|word| is_dialect_option(word)) {
        flags.retain(|flag| !flag.is("-std"));
    }
    flags.extend(action.host_copts.iter().map(|word| to_host([word])));

    let mut words = vec![OsString::from("-x"), OsString::from("cu")];
    if action.rdc {
        words.push("-rdc=true".into());
    }
    if action.device_debug {
        words.push("-G".into());
    }
    flags.extend(action.ptxasopts.iter().map(|option| Arg::option("-Xptxas", option)));
    words.extend(flags.into_iter().flat_map(|flag| flag.words));
    words.extend(with_last_dialect_only(&action.copts).into_iter().map(OsString::from));
    Ok(words)
}

/// The workspace's options come before the target's, so the target's dialect replaces the workspace's too.
fn with_last_dialect_only(copts: &[String]) -> Vec<&String> {
    let mut kept = Vec::new();
    let mut dialect = Vec::new();
    let mut words = copts.iter();
    while let Some(word) = words.next() {
        if is_dialect_option(word) {
            dialect = vec![word];
            if !word.contains('=') {
                dialect.extend(words.next());
            }
        } else {
            kept.push(word);
            // In `-Xcompiler -std=gnu++20`, the second word is not an option of nvcc's.
            if short_name(word) == "-Xcompiler" {
                kept.extend(words.next());
            }
        }
    }
    [dialect, kept].concat()
}

fn is_dialect_option(word: &str) -> bool {
    option_name(word) == "-std"
}
