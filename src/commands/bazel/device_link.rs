//! The action that links relocatable device code into one host object.

use std::ffi::OsString;
use std::io::Write;
use std::process::ExitCode;
use std::time::Duration;

use camino::Utf8PathBuf;
use object::read::archive::ArchiveFile;
use object::{Object, ObjectSymbol};

use super::compile::machine_for;
use super::cxx_flags;
use super::modules::{self, Modules};
use crate::base::error::{Error, ErrorContext, Result};
use crate::base::files;
use crate::base::text::{itemized, join};
use crate::catalog::cuda_files;
use crate::commands::arch::cuda_facts;
use crate::model::arch::{Code, Request, Target, common_link_targets, gencode, sorted};
use crate::model::args::Arg;
use crate::model::args::lists::to_host;
use crate::model::compiler::Compiler;
use crate::model::images;
use crate::model::vendor::Vendor;
use crate::rewrite::facts::linked_files::LinkedFile;
use crate::rewrite::facts::linked_targets::{self, Relocatable};
use crate::run::{compile, notices, program};
use crate::sys::process::{self, Answer};
use crate::toolkit::Machine;

/// How nvlink says that the code it was given is not all that there is.
const UNDEFINED: &str = "Undefined reference to";
const FIRST_TO_DROP_KERNELS: (u32, u32) = (11, 8);

#[derive(clap::Args)]
pub struct DeviceLinkAction {
    #[arg(long)]
    vendor: Vendor,
    #[arg(long)]
    output: Utf8PathBuf,
    /// The rule and label that the link is for, for errors.
    #[arg(long)]
    target: String,
    /// A list of GPU targets that has to be served. An empty one stands for that of the settings file.
    #[arg(long)]
    archs: Vec<String>,
    /// Whether the link is only offered, and may never be used. `bazel/private/device_link.bzl` explains.
    #[arg(long)]
    implicit: bool,
    /// The C++ toolchain's command line.
    #[arg(long = "cxx-flag", value_name = "CXX_FLAG")]
    cxx_flags: Vec<String>,
    /// A word for the GPU compiler, which gets there unchanged.
    #[arg(long = "linkopt", value_name = "LINKOPT")]
    linkopts: Vec<String>,
    #[arg(long)]
    device_debug: bool,
    /// A symbol that names a target whose objects these are.
    #[arg(long = "unit", value_name = "UNIT")]
    units: Vec<String>,
    /// An archive that may hold relocatable code.
    #[arg(long)]
    prebuilt: Vec<Utf8PathBuf>,
    objects: Vec<Utf8PathBuf>,
}

pub fn run(machine: &Machine, action: DeviceLinkAction) -> Result<ExitCode> {
    match action.vendor {
        Vendor::Cuda => link_cuda(&action),
        Vendor::Hip => link_hip(machine, &action),
    }
}

fn link_cuda(action: &DeviceLinkAction) -> Result<ExitCode> {
    let machine = machine_for(common_targets(action)?.as_deref(), Some(&action.target))?;
    let modules = Modules::read(&action.objects, &action.prebuilt)?;
    if modules.files.is_empty() {
        return show(&compile_host_code(&machine, action, "")?);
    }

    let scratch = tempfile::tempdir().context("make a temporary directory")?;
    let guards = scratch.path().join("guards.h");
    let variables = if action.implicit { modules::shared_variables(&action.objects)? } else { Vec::new() };
    fs_err::write(&guards, modules.guards(&action.units, &variables))?;

    let mut arguments = vec![Arg::flag("-dlink"), to_host(["-include".as_ref(), guards.as_os_str()])];
    // nvlink would drop a kernel that none of its inputs launches, and a source outside the link may launch it.
    if cuda_facts(&machine)?.hardware.toolkit_version.release() >= FIRST_TO_DROP_KERNELS {
        arguments.push(Arg::option("-Xnvlink", "--ignore-host-info"));
    }
    arguments.extend(target_options(&machine, action, &modules.files)?);
    if action.device_debug {
        arguments.push(Arg::flag("-G"));
    }
    let mut words: Vec<OsString> = arguments.into_iter().flat_map(|arg| arg.words).collect();
    words.extend(action.linkopts.iter().map(OsString::from));
    words.extend(modules.files.iter().map(OsString::from));
    let answer = ask_nvcc(&machine, action, words)?;

    // A library above may bring what is missing, and its link is then the one that is used.
    if action.implicit && !answer.status.success() && answer.stderr.contains(UNDEFINED) {
        let reason = answer.stderr.lines().find(|line| line.contains(UNDEFINED)).unwrap_or_default();
        let message = format!(
            "the device code of {} does not link ({reason}): add the library that defines this to its `deps`",
            action.target
        );
        return show(&compile_host_code(&machine, action, &modules.failing_link(&message))?);
    }
    show(&answer)
}

/// The targets that all the action's lists can be linked for. `None` leaves them to the settings file.
fn common_targets(action: &DeviceLinkAction) -> Result<Option<String>> {
    let named = |list: &String| Some(list.clone()).filter(|list| !list.is_empty());
    if action.archs.len() <= 1 {
        return Ok(action.archs.first().and_then(named));
    }
    let mut lists = Vec::new();
    for list in &action.archs {
        let machine = machine_for(named(list).as_deref(), Some(&action.target))?;
        lists.push(machine_code_for(&cuda_facts(&machine)?.chosen(Request::Native)?.targets));
    }
    Ok(named(&join(common_link_targets(&lists), " ")))
}

/// The options for the targets and for link-time optimisation. nvlink only warns of an input that it has to leave out.
fn target_options(machine: &Machine, action: &DeviceLinkAction, paths: &[Utf8PathBuf]) -> Result<Vec<Arg>> {
    let read = |path: &Utf8PathBuf| Ok(LinkedFile { found: images::read(path.as_ref())?, path: path.into() });
    // NVIDIA's static libraries have code for every target, and some are gigabytes.
    let own = paths.iter().filter(|path| !cuda_files::is_static_library(files::name(path)));
    let sources = linked_targets::cuda(&own.map(read).collect::<Result<Vec<_>>>()?);
    let listed = cuda_facts(machine)?.chosen(Request::Native)?.targets;
    let targets = machine_code_for(&listed);
    for target in &targets {
        let lacks_it = |source: &&Relocatable<Target>| {
            source.needs_link && !source.targets.iter().any(|image| image.links_into(target.arch))
        };
        let describe =
            |source: &Relocatable<_>| format!("{} has {}", source.file.display(), join(&source.targets, ", "));
        let lacking: Vec<_> = sources.iter().filter(lacks_it).map(describe).take(10).collect();
        if !lacking.is_empty() {
            let cause = format!("the device link of {} is for {target}, which these lack:", action.target);
            return Err(Error::refused(cause + &itemized(lacking))
                .fix("name targets that all of them have, in its `archs` or in --cuda_archs"));
        }
    }

    // A prebuilt archive may offer both kinds of code, and it is then for the user's own objects to ask.
    let asks_for_lto = |source: &Relocatable<Target>| {
        let has = |code| source.targets.iter().any(|image| image.code == code);
        has(Code::Lto) && (!has(Code::Machine) || action.objects.iter().any(|object| *object == source.file))
    };
    if sources.iter().any(asks_for_lto) {
        return Ok([vec![Arg::flag("-dlto")], gencode::gencodes(&targets)].concat());
    }
    Ok(Vec::new())
}

/// What a device link makes of a list. PTX beside machine code is for later GPUs, and stays in the objects.
fn machine_code_for(listed: &[Target]) -> Vec<Target> {
    let is_all_ptx = listed.iter().all(|target| target.code == Code::Ptx);
    let linked = listed.iter().filter(|target| is_all_ptx || target.code != Code::Ptx);
    sorted(linked.map(|target| Target { code: Code::Machine, ..*target }))
}

/// Makes the output of C++ text, in place of a device link.
fn compile_host_code(machine: &Machine, action: &DeviceLinkAction, text: &str) -> Result<Answer> {
    let scratch = tempfile::tempdir().context("make a temporary directory")?;
    let source = scratch.path().join("device_link.cc");
    fs_err::write(&source, text)?;
    ask_nvcc(machine, action, vec!["-c".into(), source.into()])
}

fn ask_nvcc(machine: &Machine, action: &DeviceLinkAction, own_words: Vec<OsString>) -> Result<Answer> {
    let mut flags = cxx_flags::for_nvcc(&action.cxx_flags)?;
    // nvcc compiles a generated stub here. Its debug information would name temporary files, which differ in each run.
    // With the host's link-time optimisation, the linker would not see the symbols that the stub has in assembly.
    flags.extend([to_host(["-g0", "-fno-lto"]), Arg::flag("-objtemp"), Arg::option("-o", &action.output)]);
    let words: Vec<_> = flags.into_iter().flat_map(|flag| flag.words).chain(own_words).collect();

    let (mut plan, _claim) = compile::prepare(machine, Compiler::Nvcc, &words)?;
    // CUDA 13's nvlink records its `-L` directories in the output. nvcc derives them from `argv[0]`, so a toolkit under
    // the execution root has to be named by its relative path, which is the same in every checkout.
    if let Some(hermetic_nvcc) = machine.context.var("GPUSHIM_NVCC").filter(|path| !path.starts_with('/')) {
        plan.argv0 = Some(hermetic_nvcc.into());
    }
    notices::announce(machine, &plan);
    process::ask(&mut program::command(&plan), Duration::MAX)
}

fn show(answer: &Answer) -> Result<ExitCode> {
    write!(std::io::stderr(), "{}{}", answer.stdout, answer.stderr)?;
    Ok(process::end_like(answer.status))
}

/// clang has no counterpart of `nvcc -dlink`. `--emit-static-lib` comes closest: it writes an archive with the host
/// objects and one more object, which holds the linked device code. That member becomes the output.
fn link_hip(machine: &Machine, action: &DeviceLinkAction) -> Result<ExitCode> {
    let scratch = tempfile::tempdir().context("make a temporary directory")?;
    let archive_path = scratch.path().join("linked.a");

    // A compile in this process would replace it with the compiler, so a second gpushim runs it.
    let mut command = machine.context.command(&machine.context.executable);
    command.arg(action.vendor.compiler().name()).args(["-fgpu-rdc", "--hip-link", "--emit-static-lib"]);
    command.args(&action.linkopts).args(&action.objects).arg("-o").arg(&archive_path);
    let status = process::supervise(&mut command).context("run the device link")?;
    if !status.success() {
        return Ok(ExitCode::FAILURE);
    }

    let archive = fs_err::read(archive_path)?;
    fs_err::write(&action.output, member_with_device_code(&archive)?)?;
    Ok(ExitCode::SUCCESS)
}

fn member_with_device_code(archive: &[u8]) -> Result<&[u8]> {
    let members = ArchiveFile::parse(archive).context("read the device link's archive")?.members();
    let mut objects = members.flatten().filter_map(|member| member.data(archive).ok());
    let found = objects.find(|object| defines_fat_binary(object));
    found.ok_or_else(|| Error::tool_failed("the device link made no object that defines __hip_fatbin"))
}

/// The name is matched by its start, because newer releases of clang put an id after it.
/// The host objects' `__hip_fatbin_wrapper` starts the same, but is a local symbol.
fn defines_fat_binary(object: &[u8]) -> bool {
    let Ok(file) = object::File::parse(object) else {
        return false;
    };
    let mut definitions = file.symbols().filter(|symbol| symbol.is_global() && !symbol.is_undefined());
    definitions.any(|symbol| symbol.name().is_ok_and(|name| name.starts_with("__hip_fatbin")))
}
