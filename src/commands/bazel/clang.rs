//! clang as the GPU compiler: ROCm's for HIP, and any for CUDA under Bazel's flag `cuda_compiler`.

use std::process::ExitCode;

use camino::{Utf8Path, Utf8PathBuf};

use super::compile_action::{CompileAction, Emit};
use super::compilers::Compilers;
use super::{cxx_flags, outputs, warnings};
use crate::base::error::{Error, ErrorContext, Result};
use crate::base::{files, text};
use crate::model::arch::{Code, Target};
use crate::model::vendor::Vendor;
use crate::sys::process::{self, COMPILER_TIMEOUT, ask};
use crate::toolkit::Machine;
use crate::toolkit::cuda::toolkit::Toolkit;
use crate::toolkit::host::identity::{self, Family};
use crate::toolkit::root::Contents;
use crate::toolkit::root::consumers::INCLUDED_BY_CLANG;
use crate::toolkit::root::entries::{Entry, Tree};

/// What clang runs or reads of a toolkit, or looks for to know it for one. Bazel gives it the other headers.
const TOOLKIT_PARTS: [&str; 5] =
    ["bin/fatbinary", "bin/ptxas", "include/cuda.h", "lib64/libcudadevrt.a", "nvvm/libdevice"];

const TRIAL: &str =
    "__global__ void kernel(int* p) { *p = threadIdx.x; }\nvoid launch() { kernel<<<1, 1>>>(nullptr); }\n";

const USE_NVCC: &str = "--@gpushim//:cuda_compiler=nvcc";

/// The clang that is to compile CUDA, and what it has to work with.
pub struct Wanted<'a> {
    pub program: &'a str,
    /// The C++ toolchain's compiler, which may be the same.
    pub cxx: &'a str,
    pub cxx_flags: &'a [String],
    /// The toolkit's headers, as Bazel has them.
    pub includes: &'a [String],
    pub targets: &'a [Target],
    pub is_hermetic: bool,
}

/// Writes into `dir` what clang needs of the toolkit and what stands for it in cache keys, and tries it out.
pub fn prepare(machine: &Machine, toolkit: &Toolkit, wanted: &Wanted, dir: &Utf8Path) -> Result<Compilers> {
    let is_toolchains = wanted.program == wanted.cxx;
    let program = Utf8Path::new(wanted.program);
    let identity = identity::identify(machine, &files::absolute(program).unwrap_or(program.into()), &[])?;
    let Some(identity) = identity.ok().filter(|identity| identity.family == Family::Clang) else {
        let origin = if is_toolchains { "the C++ toolchain's compiler" } else { "CUDA_CLANG_PATH" };
        return Err(Error::no_host_compiler(format!("--cuda_compiler=clang: {origin}, {program}, is not clang"))
            .fix("name one with --repo_env=CUDA_CLANG_PATH=/path/to/clang"));
    };
    if program.is_absolute() {
        outputs::link_all(&dir.join("clang"), &files_of(machine, program, identity.backend.as_deref())?)?;
    }

    let stand_ins = dir.join("stand-ins");
    Entry::Text(String::new()).write(&stand_ins.join(INCLUDED_BY_CLANG))?;
    let mut command = vec![
        wanted.program.to_owned(),
        format!("--cuda-path={}", toolkit_dir(machine, toolkit, wanted, dir)?),
        // A toolkit is usually newer than the last one that a given clang was tested with.
        "-Wno-unknown-cuda-version".into(),
        format!("-idirafter{stand_ins}"),
    ];
    if identity.version.major() >= 15 {
        // Only the old driver's relocatable objects are like nvcc's. The new one wants to do the final link itself.
        command.push("--no-offload-new-driver".into());
    }
    if !is_toolchains {
        command.extend(toolchains_libraries(machine, wanted)?);
    }

    if let Some(complaint) = trial(machine, &command, wanted)? {
        let version = toolkit.capabilities(machine)?.version;
        let (clang, targets) = (identity.describe(), text::join(wanted.targets, ", "));
        let cause = format!("{clang} ({program}) cannot compile with CUDA {version} for {targets}: {complaint}");
        return Err(Error::unsupported(cause).fix(format!(
            "name a newer clang in CUDA_CLANG_PATH, or an older toolkit or --cuda_archs, or pass {USE_NVCC}"
        )));
    }
    Ok(Compilers { toolchains: is_toolchains.then_some(Family::Clang), clang: Some(command) })
}

/// The files that make up a clang of this machine. The program itself may be a few lines around LLVM's libraries.
fn files_of(machine: &Machine, program: &Utf8Path, backend: Option<&Utf8Path>) -> Result<Vec<Utf8PathBuf>> {
    let real = backend.unwrap_or(program).canonicalize_utf8().context(format_args!("find {program}"))?;
    let resources = ask(machine.probe_command(program).arg("-print-resource-dir"), COMPILER_TIMEOUT)?.stdout;
    let mut found = vec![program.to_owned(), Utf8Path::new(resources.trim()).join("include")];
    found.extend(files::children(files::parent(&real)).into_iter().filter(|path| path.extension() == Some("cfg")));

    // With this variable, the loader lists the libraries as `NAME => PATH (ADDRESS)` and runs nothing.
    let loaded =
        ask(machine.probe_command(&real).arg("--version").env("LD_TRACE_LOADED_OBJECTS", "1"), COMPILER_TIMEOUT)?;
    let paths = loaded.stdout.lines().filter_map(|line| Some(line.split_once(" => ")?.1.rsplit_once(" (")?.0));
    let is_llvms =
        |path: &Utf8PathBuf| ["libLLVM", "libclang"].iter().any(|start| files::name(path).starts_with(start));
    found.extend(paths.map(Utf8PathBuf::from).filter(is_llvms));
    found.push(real);
    found.retain(|path| path.exists());
    Ok(found)
}

/// The value of `--cuda-path`. clang knows only NVIDIA's layout, which a hermetic toolkit has.
fn toolkit_dir(machine: &Machine, toolkit: &Toolkit, wanted: &Wanted, dir: &Utf8Path) -> Result<Utf8PathBuf> {
    if wanted.is_hermetic
        && let Some(nvcc) = machine.context.var("GPUSHIM_NVCC")
    {
        return Ok(files::parent(files::parent(nvcc.into())).into());
    }
    let top = dir.join("cuda");
    let parts = Tree::of(machine, &Contents::cuda(machine, toolkit)).entries;
    for (name, entry) in parts.iter().filter(|(name, _)| TOOLKIT_PARTS.iter().any(|part| name.starts_with(part))) {
        entry.write(&top.join(name))?;
    }
    Ok(top)
}

/// Gives clang the CPU and the C and C++ libraries of the toolchain that links its objects, in place of its own.
fn toolchains_libraries(machine: &Machine, wanted: &Wanted) -> Result<Vec<String>> {
    let flags = cxx_flags::for_clang(wanted.cxx_flags)?;
    let ask_cxx = |words: &[&str]| ask(machine.context.command(wanted.cxx).args(&flags).args(words), COMPILER_TIMEOUT);
    let log = ask_cxx(&["-E", "-v", "-x", "c++", "/dev/null"])?.stderr;
    let sysroot = ask_cxx(&["-print-sysroot"])?.stdout;
    let mut words = vec![format!("--sysroot={}", Some(sysroot.trim()).filter(|dir| !dir.is_empty()).unwrap_or("/"))];
    words.extend(log.lines().find_map(|line| line.strip_prefix("Target: ")).map(|cpu| format!("--target={cpu}")));
    for dir in identity::include_dirs(&log).into_iter().filter(|dir| dir.iter().any(|part| part == "c++")) {
        words.extend(["-stdlib++-isystem".into(), dir.to_string()]);
    }
    words.iter().map(|word| outputs::from_execution_root(word)).collect()
}

/// Compiles a kernel as the rules would, and returns clang's complaint if it fails.
fn trial(machine: &Machine, command: &[String], wanted: &Wanted) -> Result<Option<String>> {
    let scratch = tempfile::tempdir().context("make a temporary directory")?;
    let source = scratch.path().join("trial.cu");
    fs_err::write(&source, TRIAL)?;
    let mut clang = machine.context.command(&command[0]);
    clang.args(&command[1..]).args(cxx_flags::for_clang(wanted.cxx_flags)?).args(target_options(wanted.targets)?);
    clang.args(wanted.includes.iter().map(|dir| format!("-isystem{dir}")));
    let answer = ask(clang.arg("-c").arg(&source).arg("-o").arg(source.with_extension("o")), COMPILER_TIMEOUT)?;
    Ok((!answer.status.success()).then(|| answer.complaint()))
}

fn only_for_nvcc(what: &str) -> Error {
    Error::unsupported(format!("clang cannot make {what}")).fix(format!("leave that out, or pass {USE_NVCC}"))
}

/// clang makes machine code for each GPU that it is given, and adds PTX where it is told to.
fn target_options(targets: &[Target]) -> Result<Vec<String>> {
    let mut words = vec!["--no-cuda-include-ptx=all".to_owned()];
    for target in targets {
        if target.code == Code::Lto || target.source != target.arch {
            return Err(only_for_nvcc(&format!("{target} from compute_{}", target.source)));
        }
        words.push(format!("--cuda-gpu-arch=sm_{}", target.arch));
        if target.code == Code::Ptx {
            words.push(format!("--cuda-include-ptx=sm_{}", target.arch));
        }
    }
    Ok(text::unique(words))
}

/// Compiles CUDA. `command` and `toolchains` are what `prepare` found.
pub fn compile(
    machine: &Machine,
    action: &CompileAction,
    command: &[String],
    toolchains: Option<Family>,
    targets: &[Target],
) -> Result<ExitCode> {
    // clang would take `-dlto` for one of GCC's `-d` options, and ignore it.
    if action.asks_for_lto() {
        return Err(only_for_nvcc("code for -dlto"));
    }
    let phase: &[&str] = match action.emit {
        Emit::Object => &["-c"],
        Emit::Ptx => &["--cuda-device-only", "-Qunused-arguments", "-S"],
        Emit::Cubin => &["--cuda-device-only", "-Qunused-arguments", "-c"],
        Emit::Fatbin => return Err(only_for_nvcc("the file of a cuda_fatbin")),
    };
    let (program, own_flags) = command.split_first().ok_or_else(|| Error::invalid_input("no clang is named"))?;
    let mut clang = machine.context.command(program);
    let asked = cxx_flags::warnings(&action.cxx_flags)?;
    if toolchains.is_some() {
        clang.args(asked);
    } else {
        clang.args(warnings::for_another_clang(&asked));
    }
    clang.args(own_flags);
    if !action.copts.iter().any(|word| word.starts_with("--cuda-gpu-arch") || word.starts_with("--offload-arch")) {
        clang.args(target_options(targets)?);
    }
    clang.args(flags(action)?).args(phase).args([&action.source, "-o", &action.output]);
    Err(process::exec(&mut clang)).context(format_args!("run {program}"))
}

/// The flags that both vendors' sources get.
pub fn flags(action: &CompileAction) -> Result<Vec<String>> {
    // By default the debug information and the id of the compilation unit both depend on the working directory,
    // which differs between checkouts.
    let unit_id = format!("-cuid={}", action.output);
    let language = if action.vendor == Vendor::Cuda { "cuda" } else { "hip" };
    let mut words = Vec::from(["-x", language, "-fdebug-compilation-dir=.", &unit_id].map(String::from));
    if action.rdc {
        words.push("-fgpu-rdc".into());
    }
    // nvcc optimises device code unless told otherwise, and clang does not. This makes the two agree.
    let has_level =
        cxx_flags::sets_optimization_level(&action.cxx_flags)? || cxx_flags::sets_optimization_level(&action.copts)?;
    if !has_level && !action.device_debug {
        words.extend(["-Xarch_device".into(), "-O3".into()]);
    }
    words.extend(cxx_flags::for_clang(&action.cxx_flags)?);
    if action.device_debug {
        // As nvcc's `-G` does, this also switches off the optimisation of device code.
        words.extend(["-g", "-Xarch_device", "-O0"].map(String::from));
    }
    // nvcc splits these at commas.
    for option in action.ptxasopts.iter().flat_map(|list| list.split(',')) {
        words.extend(["-Xcuda-ptxas".into(), option.into()]);
    }
    words.extend(cxx_flags::for_clangs_host_side(&action.host_copts)?);
    words.extend(action.copts.iter().cloned());
    Ok(words)
}
