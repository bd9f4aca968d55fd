//! The NVIDIA driver and GPUs, and whether the toolkit suits them.

use camino::Utf8Path;

use super::Severity::{Error, Note, Warning};
use super::{Cuda, Report, export, switch_toolkit};
use crate::base::{files, text};
use crate::model::arch::fit::toolkit_for;
use crate::toolkit::Machine;
use crate::toolkit::discover::packages::distribution;
use crate::toolkit::probe::gpu::{Detection, is_stub_dir};

pub fn examine(machine: &Machine, detection: &Detection, cuda: Option<&Cuda>, report: &mut Report) {
    let names = detection.gpus.iter().map(|gpu| format!("{} (sm_{})", gpu.name, gpu.arch));
    report.summary.push(format!(
        "NVIDIA GPUs: {}",
        if detection.gpus.is_empty() { "none".into() } else { text::join(names, ", ") }
    ));
    stubs(machine, report);
    let is_hidden = machine.context.var_os("CUDA_VISIBLE_DEVICES").is_some();
    if detection.gpus.is_empty() && has_pci_gpu(machine, "0x10de") && (detection.trouble.is_some() || !is_hidden) {
        let trouble = detection.trouble.as_deref().unwrap_or("no driver answers");
        report.add(
            Error,
            "driver-missing",
            format!("this machine has an NVIDIA GPU, but {trouble}"),
            install_driver(machine),
        );
    } else if let Some(trouble) = &detection.trouble {
        report.add(Warning, "driver-failing", format!("no GPU could be found: {trouble}"), install_driver(machine));
    }
    let Some(Cuda { nvcc, .. }) = cuda else { return };
    let (major, minor) = nvcc.version.release();
    match detection.newest_cuda() {
        Some(driver) if driver.major() < major => report.add(Error, "driver-too-old", format!("the driver supports CUDA {driver}, so it cannot run what CUDA {major}.{minor} builds"), switch_toolkit(driver.major())),
        Some(driver) if driver.release() < (major, minor) => report.add(Note, "driver-older", format!("the driver supports CUDA {driver}: it runs CUDA {major}.{minor}'s machine code, but cannot compile its PTX"), switch_toolkit(driver)),
        _ => {}
    }
    let is_known = |gpu: &crate::model::arch::Arch| {
        nvcc.archs.contains(gpu) || gpu.other_name().is_some_and(|other| nvcc.archs.contains(&other))
    };
    for gpu in detection.archs().into_iter().filter(|gpu| !is_known(gpu)) {
        let fix = switch_toolkit(toolkit_for(gpu));
        if nvcc.archs.first().is_some_and(|oldest| gpu < *oldest) {
            report.add(
                Error,
                "gpu-too-old",
                format!("CUDA {major}.{minor} cannot build for this machine's sm_{gpu}"),
                fix,
            );
        } else {
            report.add(Warning, "gpu-too-new", format!("CUDA {major}.{minor} does not know this machine's sm_{gpu}, so programs get PTX that the driver compiles at their first start"), fix);
        }
    }
}

fn stubs(machine: &Machine, report: &mut Report) {
    let path = machine.context.var("LD_LIBRARY_PATH").unwrap_or_default();
    let holds = |dir: &str, name| is_stub_dir(Utf8Path::new(dir)) && Utf8Path::new(dir).join(name).exists();
    let (stubs, others): (Vec<_>, Vec<_>) =
        path.split(':').partition(|dir| holds(dir, "libcuda.so") || holds(dir, "libcuda.so.1"));
    if let Some(dir) = stubs.first() {
        let severity = if stubs.iter().any(|dir| holds(dir, "libcuda.so.1")) { Error } else { Warning };
        let cause = format!("LD_LIBRARY_PATH has {dir}, whose stub is loaded in place of the driver and sees no GPU");
        report.add(severity, "driver-stub", cause, export("LD_LIBRARY_PATH", others.join(":")));
    }
}

/// Class 3 is display controllers, and 0x12 is accelerators.
pub fn has_pci_gpu(machine: &Machine, vendor: &str) -> bool {
    files::children(&machine.settings.system_path("sys/bus/pci/devices")).iter().any(|device| {
        let read = |name| std::fs::read_to_string(device.join(name)).unwrap_or_default();
        read("vendor").trim() == vendor && ["0x03", "0x12"].iter().any(|class| read("class").starts_with(class))
    })
}

fn install_driver(machine: &Machine) -> String {
    let install = match distribution(machine) {
        Some("ubuntu") => "ubuntu-drivers install",
        Some("debian") => "apt-get install nvidia-driver",
        Some("fedora") => "dnf install akmod-nvidia xorg-x11-drv-nvidia-cuda",
        Some("rhel") => "dnf install nvidia-open",
        Some("suse") => "zypper install-new-recommends",
        Some("arch") => "pacman -S nvidia-open",
        _ => return "sudo modprobe nvidia".into(),
    };
    format!("sudo {install} && sudo reboot")
}
