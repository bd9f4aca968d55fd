//! What ROCm's compilers say about themselves, and which AMD GPUs the kernel reports.

use std::io::ErrorKind;

use camino::{Utf8Path, Utf8PathBuf};

use super::cache::stamp;
use super::gpu::DETECTION;
use crate::base::error::{Error, Result};
use crate::base::version::Version;
use crate::base::{files, text};
use crate::model::arch::amd::{Gfx, parse_target_file};
use crate::sys::process::{COMPILER_TIMEOUT, ask};
use crate::toolkit::Machine;

/// Names the file from which `rocm_agent_enumerator`, and so hipcc, takes its targets.
pub const LIST_FILE_VARIABLE: &str = "ROCM_TARGET_LST";
const LIST_FILE_LIMIT: usize = 1 << 20;
const TOPOLOGY: &str = "sys/class/kfd/kfd/topology/nodes";

/// The clang that a distribution's hipcc runs.
pub fn clang_behind(machine: &Machine, hipcc: &Utf8Path, clang_dir: Option<&Utf8Path>) -> Option<Utf8PathBuf> {
    let clang = machine.cache.remember("hipcc", (hipcc, stamp(hipcc), clang_dir), |probe| {
        let clang = ask_hipcc_for_its_clang(machine, hipcc, clang_dir)?;
        probe.depend_on(&clang);
        Ok(clang)
    });
    clang.ok()
}

/// With `HIPCC_VERBOSE=1` hipcc prints its command, and with `--short-version` it does not run it.
fn ask_hipcc_for_its_clang(machine: &Machine, hipcc: &Utf8Path, clang_dir: Option<&Utf8Path>) -> Result<Utf8PathBuf> {
    let mut command = machine.probe_command(hipcc);
    command.arg("--short-version").env("HIP_PLATFORM", "amd").env("HIPCC_VERBOSE", "1");
    // Any target keeps hipcc from searching for GPUs.
    command.env("HCC_AMDGPU_TARGET", "gfx900");
    command.env_remove("ROCM_PATH").env_remove("HIP_PATH").env_remove("HIP_CLANG_PATH");
    if let Some(dir) = clang_dir {
        command.env("HIP_CLANG_PATH", dir);
    }
    let answer = ask(&mut command, COMPILER_TIMEOUT)?;
    let line = answer.stdout.lines().find_map(|line| line.strip_prefix("hipcc-cmd: ")).unwrap_or_default();
    let clang = shlex::Shlex::new(line).next().ok_or_else(|| Error::tool_failed("hipcc names no clang"))?;
    Ok(clang.into())
}

/// The processors that clang knows, less those with no library in `device_libs`.
/// Debian 12's clang 15 knows gfx1100, but its device libraries do not.
pub fn processors(machine: &Machine, clang: &Utf8Path, device_libs: Option<&Utf8Path>) -> Result<Vec<String>> {
    let key = (clang, stamp(clang), device_libs, device_libs.map(stamp));
    machine.cache.remember("gfx", key, |_| {
        let mut processors = ask_clang_for_processors(machine, clang)?;
        if let Some(dir) = device_libs {
            processors.retain(|name| dir.join(name.replace("gfx", "oclc_isa_version_") + ".bc").exists());
        }
        Ok(processors)
    })
}

fn ask_clang_for_processors(machine: &Machine, clang: &Utf8Path) -> Result<Vec<String>> {
    let mut command = machine.probe_command(clang);
    command.args(["--target=amdgcn-amd-amdhsa", "-nogpulib", "--print-supported-cpus"]);
    let answer = ask(&mut command, COMPILER_TIMEOUT)?;
    let lines = answer.stderr.lines().chain(answer.stdout.lines()).map(str::trim);
    let processors: Vec<_> = lines.filter(|line| line.starts_with("gfx")).map(String::from).collect();
    if processors.is_empty() {
        return Err(Error::tool_failed(format!("{clang} has no AMD GPU targets: {}", answer.complaint()))
            .fix("use the clang that came with ROCm"));
    }
    Ok(processors)
}

pub fn hip_version(top: &Utf8Path) -> Option<Version> {
    let header = fs_err::read_to_string(top.join("include/hip/hip_version.h")).ok()?;
    let part = |name| Version::after(&format!("#define HIP_VERSION_{name} "), &header);
    text::join(["MAJOR", "MINOR", "PATCH"].into_iter().map_while(part), ".").parse().ok()
}

/// The targets in the file that ROCm 5.2's `rocm_agent_enumerator` reads before it looks for any GPU: the one that
/// `ROCM_TARGET_LST` names, else `target.lst` beside the script. Containers with no GPU are set up this way.
pub fn targets_in_list_file(machine: &Machine, rocm_top: &Utf8Path) -> Vec<Gfx> {
    let path = match machine.context.var_os(LIST_FILE_VARIABLE) {
        Some(named) => named.into(),
        None => match rocm_top.join("bin/rocm_agent_enumerator").canonicalize() {
            Ok(script) => script.with_file_name("target.lst"),
            Err(_) => return Vec::new(),
        },
    };
    if !path.is_file() {
        return Vec::new();
    }
    let bytes = files::read_start(path, LIST_FILE_LIMIT).unwrap_or_default();
    parse_target_file(&String::from_utf8_lossy(&bytes))
}

/// The visible GPUs, or why the topology could not be read. This takes a few small reads, so nothing is cached.
pub fn gpus(machine: &Machine) -> Result<Vec<Gfx>, String> {
    if !machine.settings.allows(DETECTION) {
        return Ok(Vec::new());
    }
    let mut gpus = read_topology(&machine.settings.system_path(TOPOLOGY))?;
    // The second list counts within what the first leaves.
    for name in ["ROCR_VISIBLE_DEVICES", "HIP_VISIBLE_DEVICES"] {
        if let Some(list) = machine.context.var_os(name).and_then(|list| list.to_str()) {
            gpus = visible(gpus, list);
        }
    }
    // The runtime then loads only code for the GPU that it is told to pose as.
    if let Some(posed) = machine.context.var("HSA_OVERRIDE_GFX_VERSION").and_then(from_dotted_version) {
        gpus.fill(posed);
    }
    Ok(text::unique(gpus))
}

fn read_topology(topology: &Utf8Path) -> Result<Vec<Gfx>, String> {
    if let Err(error) = topology.read_dir()
        && error.kind() != ErrorKind::NotFound
    {
        return Err(format!("cannot read {topology}: {error}"));
    }
    let mut gpus = Vec::new();
    let mut trouble = None;
    for node in files::versioned_children(topology, "").into_iter().rev() {
        match gpu_of_node(&node.join("properties")) {
            Ok(gpu) => gpus.extend(gpu),
            Err(why) => trouble = Some(format!("cannot read {node}/properties: {why}")),
        }
    }
    // A container may read only the nodes of the GPUs that it was given, so an unreadable node is no fault by itself.
    match trouble {
        Some(trouble) if gpus.is_empty() => Err(trouble),
        _ => Ok(gpus),
    }
}

/// `None` for a CPU's node.
fn gpu_of_node(properties: &Utf8Path) -> Result<Option<Gfx>, String> {
    let text = std::fs::read_to_string(properties).map_err(|error| error.to_string())?;
    let number = |name: &str| text.lines().find_map(|line| line.strip_prefix(name)?.trim().parse::<u32>().ok());
    match number("gfx_target_version ") {
        Some(0) => Ok(None),
        Some(version) => Ok(Some(Gfx::from_version(version))),
        None if number("simd_count ") == Some(0) => Ok(None),
        None => Err("it has no gfx_target_version".into()),
    }
}

/// The GPUs that a list of indices picks. It ends at its first invalid item. A list of UUIDs is not followed.
fn visible(gpus: Vec<Gfx>, list: &str) -> Vec<Gfx> {
    if list.contains("GPU-") {
        return gpus;
    }
    let gpu_at = |index: &str| gpus.get(index.trim().parse::<usize>().ok()?).cloned();
    list.split(',').map_while(gpu_at).collect()
}

/// `10.3.0` is gfx1030.
fn from_dotted_version(version: &str) -> Option<Gfx> {
    let mut number: u32 = 0;
    for part in version.split('.') {
        number = number.checked_mul(100)?.checked_add(part.parse().ok()?)?;
    }
    Some(Gfx::from_version(number))
}
