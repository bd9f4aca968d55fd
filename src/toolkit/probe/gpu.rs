//! Which NVIDIA GPUs this process can see.

use std::os::unix::process::CommandExt;
use std::process::Command;
use std::time::Duration;

use camino::{Utf8Path, Utf8PathBuf};
use serde::{Deserialize, Serialize};

use super::cache::{Probe, stamp};
use super::driver::{self, Gpu};
use crate::base::error::Result;
use crate::base::version::Version;
use crate::base::{files, text};
use crate::model::arch::Arch;
use crate::sys::process::ask;
use crate::toolkit::Machine;

/// The name that switches detection off, for builds that must not depend on the machine.
pub const DETECTION: &str = "gpu-detection";
pub const WSL_DRIVER_DIR: &str = "usr/lib/wsl/lib";
/// Waking several GPUs with no persistence daemon takes seconds.
const DRIVER_TIME: Duration = Duration::from_secs(15);
const SMI_TIME: Duration = Duration::from_secs(5);
/// How long a failure stands, so that one build waits once and sees one answer.
const FAILURE_LIFE: Duration = Duration::from_secs(30 * 60);

/// The driver branch that came with each CUDA release.
const DRIVER_BRANCHES: &[(u32, &str)] = &[
    (595, "13.2"),
    (590, "13.1"),
    (580, "13.0"),
    (575, "12.9"),
    (570, "12.8"),
    (560, "12.6"),
    (555, "12.5"),
    (550, "12.4"),
    (545, "12.3"),
    (535, "12.2"),
    (530, "12.1"),
    (525, "12.0"),
    (520, "11.8"),
    (450, "11.0"),
];

#[derive(Debug, Clone, Default, Serialize, Deserialize)]
pub struct Detection {
    pub gpus: Vec<Gpu>,
    /// The newest CUDA that the driver supports, if the driver library answered.
    pub driver_cuda: Option<Version>,
    /// The driver's own version, if nvidia-smi answered.
    pub driver_version: Option<Version>,
    /// What went wrong, beyond there being no driver at all.
    pub trouble: Option<String>,
}

impl Detection {
    pub fn archs(&self) -> Vec<Arch> {
        text::unique(self.gpus.iter().map(|gpu| gpu.arch))
    }

    /// The newest CUDA that the driver supports. Past the table's end, nothing is known to be too new.
    pub fn newest_cuda(&self) -> Option<Version> {
        let branch = self.driver_version.as_ref().map(Version::major).filter(|branch| *branch <= DRIVER_BRANCHES[0].0);
        let by_branch = branch.and_then(|branch| DRIVER_BRANCHES.iter().find(|(first, _)| branch >= *first));
        self.driver_cuda.clone().or_else(|| by_branch?.1.parse().ok())
    }
}

pub fn detect(machine: &Machine) -> Result<Detection> {
    if !machine.settings.allows(DETECTION) {
        return Ok(Detection::default());
    }
    let context = &machine.context;
    let wsl = machine.settings.system_path(WSL_DRIVER_DIR);
    let smi = context.which("nvidia-smi").or_else(|| Some(wsl.join("nvidia-smi")).filter(|path| path.exists()));
    let boot = std::fs::read("/proc/sys/kernel/random/boot_id").ok();
    // Containers share a boot and often a home, but not their GPUs.
    let nodes: Vec<_> =
        std::fs::read_dir("/dev").into_iter().flatten().flatten().map(|entry| entry.file_name()).collect();
    let nodes: Vec<_> =
        nodes.iter().filter_map(|name| name.to_str()?.strip_prefix("nvidia")?.parse::<u32>().ok()).collect();
    let variables = ["CUDA_VISIBLE_DEVICES", "CUDA_DEVICE_ORDER", "NVIDIA_VISIBLE_DEVICES", "LD_LIBRARY_PATH"]
        .map(|name| context.var_os(name));
    machine.cache.remember("gpus", (boot, nodes, variables, &smi, smi.as_deref().map(stamp), &wsl), |probe| {
        probe.depend_on("/etc/ld.so.cache");
        let trouble = match ask_driver(machine, probe) {
            Ok(detection) => return Ok(detection),
            Err(trouble) => trouble,
        };
        let detection = match smi.as_deref().map(|smi| ask_smi(machine, smi)) {
            Some(Ok(detection)) => return Ok(detection),
            Some(Err(trouble)) => Detection { trouble: Some(trouble), ..Detection::default() },
            None => Detection { trouble, ..Detection::default() },
        };
        if detection.trouble.is_some() {
            probe.expire_after(FAILURE_LIFE);
        }
        Ok(detection)
    })
}

/// gpushim as a child that finds the real driver: cudarc would take a stub first.
pub fn driver_child(machine: &Machine) -> Command {
    let wsl = machine.settings.system_path(WSL_DRIVER_DIR);
    let dirs = machine.context.search_path("LD_LIBRARY_PATH").into_iter().filter(|dir| !is_stub_dir(dir));
    let mut command = machine.probe_command(&machine.context.executable);
    command.arg0("gpushim").env("LD_LIBRARY_PATH", text::join(dirs.chain([wsl]), ":"));
    command
}

pub fn is_stub_dir(dir: &Utf8Path) -> bool {
    files::name(dir).ends_with("stubs")
}

fn ask_driver(machine: &Machine, probe: &mut Probe) -> Result<Detection, Option<String>> {
    let answer = ask(driver_child(machine).arg(driver::CHILD_ARGUMENT), DRIVER_TIME)
        .map_err(|error| format!("asking the driver: {error}"))?;
    let report: driver::Report = serde_json::from_str(&answer.stdout)
        .map_err(|_| format!("the driver library failed: {}", answer.complaint()))?;
    let library: Utf8PathBuf = report.library.ok_or(None)?;
    probe.depend_on(library);
    Ok(Detection { gpus: report.gpus?, driver_cuda: report.cuda, ..Detection::default() })
}

fn ask_smi(machine: &Machine, smi: &Utf8Path) -> Result<Detection, String> {
    let query = ["--query-gpu=index,uuid,compute_cap,driver_version,name", "--format=csv,noheader"];
    let answer = ask(machine.probe_command(smi).args(query), SMI_TIME).map_err(|error| error.cause)?;
    let visible = machine.context.var_os("CUDA_VISIBLE_DEVICES").map(|list| list.to_string_lossy());
    let detection = answer.status.success().then(|| read_smi(&answer.stdout, visible.as_deref())).flatten();
    detection.ok_or_else(|| format!("nvidia-smi said: {}", answer.complaint()))
}

/// `None` if no line describes a GPU.
pub fn read_smi(csv: &str, visible: Option<&str>) -> Option<Detection> {
    let row = |line| {
        let [index, uuid, capability, driver, name] =
            str::splitn(line, 5, ',').map(str::trim).collect::<Vec<_>>().try_into().ok()?;
        Some((index, uuid, driver, Gpu { name: name.into(), arch: capability.parse().ok()? }))
    };
    let rows: Vec<_> = csv.lines().filter_map(row).collect();
    let driver_version = rows.first()?.2.parse().ok();
    let named = |item: &str| match item.trim() {
        // A MIG slice has its own id, and its GPU's capability.
        item if item.starts_with("MIG-") => rows.first(),
        item => {
            rows.iter().find(|(index, uuid, ..)| *index == item || (item.starts_with("GPU-") && uuid.starts_with(item)))
        }
    };
    // As in the driver, the list ends at its first invalid item.
    let chosen: Vec<_> =
        visible.map_or_else(|| rows.iter().collect(), |list| list.split(',').map_while(named).collect());
    Some(Detection {
        gpus: chosen.into_iter().map(|row| row.3.clone()).collect(),
        driver_version,
        ..Detection::default()
    })
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn visible_devices_are_honoured() {
        let csv = "WARNING: infoROM is corrupted\n0, GPU-aa11, 8.6, 550.54, A, B\n1, GPU-bb22, 9.0, 550.54, C\r\n";
        for (visible, archs) in [
            (None, "86 90"),
            (Some("1"), "90"),
            (Some("GPU-bb, 0"), "90 86"),
            (Some("0,7,1"), "86"),
            (Some(""), ""),
            (Some("-1"), ""),
        ] {
            assert_eq!(text::join(read_smi(csv, visible).unwrap().archs(), " "), archs, "{visible:?}");
        }
        assert!(read_smi("0, GPU-aa11, [N/A], 470.1, Old", None).is_none());
    }
}
