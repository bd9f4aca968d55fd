//! ROCm and AMD GPUs.

use super::Severity::{Error, Warning};
use super::{Report, bad_setting, export};
use crate::base::error::Result;
use crate::base::text;
use crate::model::args::Invocation;
use crate::rewrite::facts::hip::HipFacts;
use crate::toolkit::Machine;
use crate::toolkit::discover::{self, python};
use crate::toolkit::probe::amd;

/// Returns whether this machine is set up for AMD's GPUs.
pub fn examine(machine: &Machine, report: &mut Report) -> Result<bool> {
    let gpus = amd::gpus(machine);
    let has_gpu = gpus.as_ref().is_ok_and(|gpus| !gpus.is_empty());
    let (rocm, source) = match discover::rocm::choose(machine) {
        Ok(chosen) => chosen,
        Err(error) => {
            match &machine.settings.hipcc {
                Some(setting) => bad_setting(Some(&setting.origin), &error, report),
                // A desktop's own graphics are no sign that anyone wants ROCm.
                None if has_gpu => {
                    report.add(Warning, "no-rocm", error.cause, "sudo apt-get install hipcc libamdhip64-dev")
                }
                None => {}
            }
            return Ok(false);
        }
    };
    let version = amd::hip_version(&rocm.top).unwrap_or_default();
    report.summary.push(format!("HIP {version} at {} ({source})", rocm.compiler()));
    report.summary.push(format!(
        "AMD GPUs: {}",
        gpus.as_ref().ok().filter(|_| has_gpu).map_or("none".into(), |gpus| text::join(gpus, ", "))
    ));
    match &gpus {
        Err(why) => report.add(Error, "amd-topology", why, "sudo usermod -aG render,video \"$USER\" && sudo reboot"),
        Ok(_)
            if !machine.settings.system_path("sys/class/kfd").exists()
                && super::driver::has_pci_gpu(machine, "0x1002") =>
        {
            report.add(
                Error,
                "amd-driver-missing",
                "this machine has an AMD GPU, but the kernel's compute driver is not loaded",
                "sudo modprobe amdgpu",
            );
        }
        Ok(_) => {}
    }
    if rocm.device_libs.is_none() {
        report.add(
            Error,
            "rocm-device-libs",
            format!("{} has no device libraries (ocml.bc)", rocm.top),
            "sudo apt-get install rocm-device-libs",
        );
    }
    for (site, _) in python::active_site_packages(&machine.context) {
        if let Some(built_for) =
            super::python::torch_built_for(&site, "hip").filter(|hip| hip.major() != version.major())
        {
            let (major, minor) = built_for.release();
            let cause = format!("PyTorch in {site} is built for HIP {built_for}, and the compiler is {version}");
            report.add(
                Warning,
                "framework-hip",
                cause,
                format!("export GPUSHIM_HIPCC=\"$(ls -d /opt/rocm-{major}.{minor}*/bin/hipcc | tail -1)\""),
            );
        }
    }
    match HipFacts::gather(machine, rocm, true, &Invocation::default()) {
        Ok(facts) => compiler(machine, &facts, report),
        Err(error) => report.add(Error, "rocm-broken", error.cause, "sudo apt-get install --reinstall hipcc"),
    }
    Ok(has_gpu)
}

fn compiler(machine: &Machine, facts: &HipFacts, report: &mut Report) {
    for name in facts.misleading.iter().filter(|name| machine.context.path_var(name).as_ref() != Some(&facts.rocm.top))
    {
        report.add(
            Warning,
            "stale-variable",
            format!("{name} does not lead to the ROCm in use, {}", facts.rocm.top),
            format!("unset {name}"),
        );
    }
    if !facts.clang.has_cxx_headers && facts.gcc_flag.is_none() {
        report.add(
            Error,
            "rocm-cxx-headers",
            "ROCm's clang finds no GCC installation with C++ headers",
            "sudo apt-get install g++",
        );
    }
    if let Some(list) = &facts.default
        && let Err(error) = &list.requests
    {
        bad_setting(Some(&list.origin), error, report);
    }
    let supported = &facts.hardware.supported;
    for gpu in facts.hardware.gpus.iter().filter(|gpu| !supported.iter().any(|known| known == gpu.processor())) {
        // RDNA GPUs of one family run the code of its first member, if the runtime is told so.
        let family = &gpu.processor()[..gpu.processor().len() - 1];
        let fix = match supported.contains(&format!("{family}0")) && family.len() == 6 {
            true => export("HSA_OVERRIDE_GFX_VERSION", format!("{}.{}.0", &family[3..5], &family[5..])),
            false => {
                "export GPUSHIM_HIPCC=\"$(ls -dv /opt/rocm-*/bin/hipcc | tail -1)\"  # after installing a newer ROCm"
                    .into()
            }
        };
        report.add(Error, "amd-gpu-unsupported", format!("this ROCm cannot build for this machine's {gpu}"), fix);
    }
}
