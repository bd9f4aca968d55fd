//! What ROCm's compilers say about themselves, and which AMD GPUs the kernel reports.

use camino::{Utf8Path, Utf8PathBuf};

use super::cache::stamp;
use crate::base::error::{Error, Result};
use crate::base::version::Version;
use crate::base::{files, text};
use crate::model::arch::amd::Gfx;
use crate::sys::process::{COMPILER_TIMEOUT, ask};
use crate::toolkit::Machine;

const TOPOLOGY: &str = "sys/class/kfd/kfd/topology/nodes";

/// The clang that a distribution's hipcc runs.
pub fn clang_behind(machine: &Machine, hipcc: &Utf8Path, clang_dir: Option<&Utf8Path>) -> Option<Utf8PathBuf> {
    let clang = machine.cache.remember("hipcc", (hipcc, stamp(hipcc), clang_dir), |probe| {
        let mut command = machine.probe_command(hipcc);
        command.arg("--short-version").envs([
            ("HIP_PLATFORM", "amd"),
            ("HIPCC_VERBOSE", "1"),
            ("HCC_AMDGPU_TARGET", "gfx900"),
        ]);
        command
            .env_remove("ROCM_PATH")
            .env_remove("HIP_PATH")
            .env_remove("HIP_CLANG_PATH")
            .envs(clang_dir.map(|dir| ("HIP_CLANG_PATH", dir)));
        let said = ask(&mut command, COMPILER_TIMEOUT)?.stdout;
        let line = said.lines().find_map(|line| line.strip_prefix("hipcc-cmd: "));
        let clang = line
            .and_then(|line| shlex::Shlex::new(line).next())
            .map(Utf8PathBuf::from)
            .ok_or_else(|| Error::new("hipcc names no clang"))?;
        probe.depend_on(&clang);
        Ok(clang)
    });
    clang.ok()
}

/// The processors that clang knows, less those with no library in `device_libs`.
pub fn processors(machine: &Machine, clang: &Utf8Path, device_libs: Option<&Utf8Path>) -> Result<Vec<String>> {
    machine.cache.remember("gfx", (clang, stamp(clang), device_libs, device_libs.map(stamp)), |_| {
        let answer = ask(
            machine.probe_command(clang).args(["--target=amdgcn-amd-amdhsa", "-nogpulib", "--print-supported-cpus"]),
            COMPILER_TIMEOUT,
        )?;
        let known: Vec<_> = answer
            .stderr
            .lines()
            .chain(answer.stdout.lines())
            .filter_map(|line| line.trim().strip_prefix("gfx"))
            .collect();
        if known.is_empty() {
            return Err(Error::new(format!("{clang} has no AMD GPU targets: {}", answer.complaint()))
                .fix("use the clang that came with ROCm"));
        }
        let has_library =
            |number: &&str| device_libs.is_none_or(|dir| dir.join(format!("oclc_isa_version_{number}.bc")).exists());
        Ok(known.into_iter().filter(has_library).map(|number| format!("gfx{number}")).collect())
    })
}

pub fn hip_version(top: &Utf8Path) -> Option<Version> {
    let header = std::fs::read_to_string(top.join("include/hip/hip_version.h")).ok()?;
    let part = |name| Version::after(&format!("#define HIP_VERSION_{name} "), &header);
    text::join(["MAJOR", "MINOR", "PATCH"].into_iter().map_while(part), ".").parse().ok()
}

/// The visible GPUs, or why the topology could not be read. A few small reads, so nothing is cached.
pub fn gpus(machine: &Machine) -> Result<Vec<Gfx>, String> {
    if !machine.settings.allows(super::gpu::DETECTION) {
        return Ok(Vec::new());
    }
    let topology = machine.settings.system_path(TOPOLOGY);
    if let Some(error) = topology.read_dir().err().filter(|error| error.kind() != std::io::ErrorKind::NotFound) {
        return Err(format!("cannot read {topology}: {error}"));
    }
    let (mut gpus, mut trouble) = (Vec::new(), None);
    // A container may read only the nodes of the GPUs that it was given.
    for node in files::versioned_children(&topology, "").into_iter().rev() {
        match target_version(&node.join("properties")) {
            Ok(0) => {}
            Ok(version) => gpus.push(Gfx::from_version(version)),
            Err(why) => trouble = Some(format!("cannot read {node}/properties: {why}")),
        }
    }
    if let Some(trouble) = trouble.filter(|_| gpus.is_empty()) {
        return Err(trouble);
    }
    let var = |name| machine.context.var_os(name).and_then(|value| value.to_str());
    for list in [var("ROCR_VISIBLE_DEVICES"), var("HIP_VISIBLE_DEVICES")]
        .into_iter()
        .flatten()
        .filter(|list| !list.contains("GPU-"))
    {
        gpus = list.split(',').map_while(|index| gpus.get(index.trim().parse::<usize>().ok()?).cloned()).collect();
    }
    // The runtime then loads only code for the GPU that it is told to be.
    let posing = var("HSA_OVERRIDE_GFX_VERSION").and_then(|version| {
        version.split('.').try_fold(0u32, |number, part| number.checked_mul(100)?.checked_add(part.parse().ok()?))
    });
    Ok(text::unique(gpus.into_iter().map(|gpu| posing.map_or(gpu, Gfx::from_version))))
}

/// Zero for a CPU.
fn target_version(properties: &Utf8Path) -> Result<u32, String> {
    let text = std::fs::read_to_string(properties).map_err(|error| error.to_string())?;
    let number = |name: &str| text.lines().find_map(|line| line.strip_prefix(name)?.trim().parse::<u32>().ok());
    number("gfx_target_version ")
        .or(number("simd_count ").filter(|count| *count == 0))
        .ok_or_else(|| "it has no gfx_target_version".into())
}
