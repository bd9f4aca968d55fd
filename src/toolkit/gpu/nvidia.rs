//! Which NVIDIA GPUs this process can see.

use std::fs::DirEntry;
use std::os::unix::process::CommandExt;
use std::process::Command;
use std::time::Duration;

use camino::{Utf8Path, Utf8PathBuf};
use itertools::Itertools;
use serde::Serialize;

use super::detection::{Detection, Fault, Gpu};
use super::driver::{self, Report};
use crate::base::error::{Error, ErrorKind, Result};
use crate::base::{files, text};
use crate::catalog::repairs::GPU_DETECTION;
use crate::store::cache::{Probe, stamp};
use crate::sys::process::ask;
use crate::toolkit::Machine;

pub const WSL_DRIVER_DIR: &str = "usr/lib/wsl/lib";
/// Waking several GPUs with no persistence daemon takes seconds.
const DRIVER_TIMEOUT: Duration = Duration::from_secs(15);
const SMI_TIMEOUT: Duration = Duration::from_secs(5);
/// How long a failure or an empty list stands, so that one build waits once and sees one answer.
pub(super) const FAILURE_LIFETIME: Duration = Duration::from_secs(30 * 60);

const CACHE_KIND: &str = "gpus";

/// These decide which GPUs the driver shows.
const DRIVER_VARIABLES: [&str; 4] =
    ["CUDA_VISIBLE_DEVICES", "CUDA_DEVICE_ORDER", "CUDA_MPS_PIPE_DIRECTORY", "NVIDIA_VISIBLE_DEVICES"];
/// The jobs of Slurm, PBS, LSF, Grid Engine and Flux. Each may see a GPU of its own as device 0.
const JOB_VARIABLES: [&str; 6] = ["SLURM_JOB_ID", "SLURM_STEP_ID", "PBS_JOBID", "LSB_JOBID", "JOB_ID", "FLUX_JOB_ID"];

/// Asks the driver, and failing that nvidia-smi. The answer is cached for the compiles that follow.
pub fn detect(machine: &Machine) -> Result<Detection> {
    if !machine.settings.allows(GPU_DETECTION) {
        return Ok(Detection::default());
    }
    if let Some(known) = machine.fresh_gpus.get().or(machine.gpus.get()) {
        return Ok(known.clone());
    }
    let search = Search::new(machine);
    let detection = machine.cache.remember(CACHE_KIND, search.key(), |probe| search.run(probe))?;
    Ok(machine.gpus.get_or_init(|| detection).clone())
}

/// `detect`, whatever is cached. The answer replaces the cached one, so the compiles of a build share this look.
/// One machine looks only once, however often this is called.
pub fn look_again(machine: &Machine) -> Result<Detection> {
    if machine.settings.allows(GPU_DETECTION) && machine.fresh_gpus.get().is_none() {
        let search = Search::new(machine);
        let detection = machine.cache.renew(CACHE_KIND, search.key(), |probe| search.run(probe))?;
        machine.fresh_gpus.get_or_init(|| detection);
    }
    detect(machine)
}

/// Where the driver and nvidia-smi are looked for.
struct Search<'a> {
    machine: &'a Machine,
    /// The directories that the loader searches before the system's.
    dirs: Vec<Utf8PathBuf>,
    smi: Option<Utf8PathBuf>,
}

impl<'a> Search<'a> {
    fn new(machine: &'a Machine) -> Self {
        let wsl = machine.settings.system_path(WSL_DRIVER_DIR);
        let smi = machine.context.which("nvidia-smi").or_else(|| Some(wsl.join("nvidia-smi")).filter(|it| it.exists()));
        let mut dirs = machine.context.search_path("LD_LIBRARY_PATH");
        dirs.retain(|dir| !is_stub_dir(dir));
        dirs.push(wsl);
        Self { machine, dirs, smi }
    }

    /// Containers and jobs share a boot and often a home, but not their GPUs. A container has its own device nodes,
    /// and a job its own control group, which stays when a build tool clears the environment.
    fn key(&self) -> impl Serialize {
        let names = DRIVER_VARIABLES.iter().chain(&JOB_VARIABLES);
        let variables: Vec<_> = names.map(|name| self.machine.context.var_os(name)).collect();
        // Only the directories with a driver count, so a build that adds others still finds what `run` has seen.
        let libraries = self.dirs.iter().map(|dir| dir.join(driver::LIBRARY));
        let files: Vec<_> = libraries.chain(self.smi.clone()).filter_map(|file| Some((stamp(&file)?, file))).collect();
        (boot_id(), device_nodes(), kernels_file("/proc/self/cgroup"), variables, files)
    }

    fn run(&self, probe: &mut Probe) -> Result<Detection> {
        probe.depend_on("/etc/ld.so.cache");
        let (Report { library, cuda, gpus }, stub) = self.ask_past_stubs()?;
        let mut detection = match gpus {
            Ok(gpus) => Detection { gpus, driver_cuda: cuda, ..Detection::default() },
            Err(fault) => self.in_spite_of(fault)?,
        };
        library.iter().chain(&stub).for_each(|file| probe.depend_on(file));
        (detection.library, detection.stub) = (library, stub);
        if detection.gpus.is_empty() || detection.fault.is_some() {
            probe.expire_after(FAILURE_LIFETIME);
        }
        Ok(detection)
    }

    /// The report of the first library that is no stub, if the search path leads to one, and the first stub.
    fn ask_past_stubs(&self) -> Result<(Report, Option<Utf8PathBuf>)> {
        let mut dirs = self.dirs.clone();
        let mut first_stub = None;
        loop {
            let report = self.ask_driver(&dirs)?;
            let is_stub = report.gpus == Err(Fault::Refusal(Fault::STUB_LIBRARY));
            let Some(stub) = report.library.clone().filter(|_| is_stub) else { return Ok((report, first_stub)) };
            let count = dirs.len();
            dirs.retain(|dir| dir != files::parent(&stub));
            first_stub.get_or_insert(stub);
            if dirs.len() == count {
                return Ok((report, first_stub));
            }
        }
    }

    fn ask_driver(&self, dirs: &[Utf8PathBuf]) -> Result<Report> {
        let no_answer = |why| Report { library: None, cuda: None, gpus: Err(Fault::NoAnswer(why)) };
        match ask(driver_child(self.machine, dirs).arg(driver::CHILD_ARGUMENT), DRIVER_TIMEOUT) {
            Ok(answer) => Ok(serde_json::from_str(&answer.stdout)
                .unwrap_or_else(|_| no_answer(format!("the driver library failed: {}", answer.complaint())))),
            Err(error) if error.kind == ErrorKind::Interrupted => Err(error),
            Err(error) => Ok(no_answer(error.within("asking the driver").cause)),
        }
    }

    /// nvidia-smi does not need the driver library, so a build still gets its targets where no program could start.
    fn in_spite_of(&self, fault: Fault) -> Result<Detection> {
        let without_gpus = |trouble| Detection { trouble, ..Detection::default() };
        let detection = match self.smi.as_deref().map(|smi| self.ask_smi(smi)) {
            Some(Ok(detection)) => detection,
            Some(Err(error)) if error.kind == ErrorKind::Interrupted => return Err(error),
            Some(Err(error)) => without_gpus(Some(error.cause)),
            None if fault == Fault::NoLibrary => without_gpus(None),
            None => without_gpus(Some(fault.to_string())),
        };
        Ok(Detection { fault: Some(fault), ..detection })
    }

    fn ask_smi(&self, smi: &Utf8Path) -> Result<Detection> {
        let query = ["--query-gpu=index,uuid,compute_cap,driver_version,name", "--format=csv,noheader"];
        let mut command = self.machine.probe_command(smi);
        // A toolkit has a stub of nvidia-smi's library too.
        command.args(query).env("LD_LIBRARY_PATH", text::join(&self.dirs, ":"));
        let answer = ask(&mut command, SMI_TIMEOUT)?;
        // nvidia-smi lists every GPU, whatever this variable says.
        let visible = self.machine.context.var_os("CUDA_VISIBLE_DEVICES").map(|list| list.to_string_lossy());
        if answer.status.success()
            && let Some(detection) = read_smi(&answer.stdout, visible.as_deref())
        {
            return Ok(detection);
        }
        Err(Error::tool_failed(format!("nvidia-smi said: {}", answer.complaint())))
    }
}

/// Differs after each start of the machine.
pub(super) fn boot_id() -> Option<String> {
    kernels_file("/proc/sys/kernel/random/boot_id")
}

/// Such a file has no size, so `fs::read` would take it in many small pieces.
fn kernels_file(path: &str) -> Option<String> {
    Some(String::from_utf8_lossy(&files::read_start(path, 1 << 16).ok()?).into_owned())
}

/// The numbers of the `/dev/nvidiaN` nodes.
fn device_nodes() -> Vec<u32> {
    let Ok(entries) = std::fs::read_dir("/dev") else { return Vec::new() };
    let number = |entry: DirEntry| entry.file_name().to_str()?.strip_prefix("nvidia")?.parse().ok();
    entries.flatten().filter_map(number).collect()
}

/// gpushim as a child process that looks for the driver's libraries in `dirs`, and then in the system's.
pub fn driver_child(machine: &Machine, dirs: &[Utf8PathBuf]) -> Command {
    let mut command = machine.probe_command(&machine.context.executable);
    command.arg0("gpushim").env("LD_LIBRARY_PATH", text::join(dirs, ":"));
    command
}

pub fn is_stub_dir(dir: &Utf8Path) -> bool {
    files::name(dir).ends_with("stubs")
}

/// One line of nvidia-smi's answer.
struct SmiRow<'a> {
    index: &'a str,
    uuid: &'a str,
    driver_version: &'a str,
    gpu: Gpu,
}

impl<'a> SmiRow<'a> {
    fn parse(line: &'a str) -> Option<Self> {
        // The name comes last, since it may hold a comma.
        let [index, uuid, capability, driver_version, name] = line.splitn(5, ',').map(str::trim).collect_array()?;
        Some(Self { index, uuid, driver_version, gpu: Gpu { name: name.into(), arch: capability.parse().ok()? } })
    }

    /// Whether an item of `CUDA_VISIBLE_DEVICES` can mean this GPU. A MIG slice has an id of its own, which
    /// nvidia-smi does not list here, so it is taken to be of the first GPU.
    fn is_named_by(&self, item: &str) -> bool {
        item == self.index || item.starts_with("MIG-") || (item.starts_with("GPU-") && self.uuid.starts_with(item))
    }
}

/// The GPUs in nvidia-smi's answer that `visible` names. `None` if no line describes a GPU.
pub fn read_smi(csv: &str, visible: Option<&str>) -> Option<Detection> {
    let rows: Vec<_> = csv.lines().filter_map(SmiRow::parse).collect();
    let driver_version = rows.first()?.driver_version.parse().ok();
    let row_named = |item: &str| rows.iter().find(|row| row.is_named_by(item.trim()));
    let visible_rows: Vec<_> = match visible {
        // As in the driver, the list ends at its first invalid item.
        Some(list) => list.split(',').map_while(row_named).collect(),
        None => rows.iter().collect(),
    };
    let gpus = visible_rows.into_iter().map(|row| row.gpu.clone()).collect();
    Some(Detection { gpus, driver_version, ..Detection::default() })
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
