//! `gpushim check`: which GPU code a file holds, and whether a GPU can run it.
//!
//! This explains the run-time error "no kernel image is available for execution on the device".

use std::collections::BTreeSet;
use std::path::Path;

use serde::Serialize;

use crate::base::error::{Error, Result};
use crate::base::text;
use crate::base::version::Version;
use crate::model::arch::amd::Gfx;
use crate::model::arch::dialects::{self, Dialect};
use crate::model::arch::{Arch, Code, Request, Target, sorted};
use crate::model::images::{self, Found, Image, Unit};
use crate::toolkit::Machine;
use crate::toolkit::probe::{amd, gpu};

/// The targets in the file by kind of code, and a verdict for each GPU. The fields are those of `--json`.
#[derive(Serialize)]
pub struct Report {
    pub machine_code: Vec<String>,
    pub ptx: Vec<String>,
    pub lto: Vec<String>,
    pub hip: Vec<String>,
    pub verdicts: Vec<Verdict>,
}

#[derive(Serialize)]
pub struct Verdict {
    pub gpu: String,
    pub runs: bool,
    pub reason: String,
}

/// What a file is judged by.
#[derive(Default)]
struct Gpus {
    nvidia: Vec<Arch>,
    amd: Vec<Gfx>,
    /// The newest CUDA release that NVIDIA's driver supports, if that is known.
    driver: Option<Version>,
}

/// Judges `file` by this machine's GPUs and driver, or by those that are named in their place.
pub fn examine(machine: &Machine, file: &Path, gpu_list: Option<&str>, driver: Option<Version>) -> Result<Report> {
    let found = images::read(file)?;
    if found.compressed_bundles > 0 {
        let cause = format!("{} holds compressed HIP code, which gpushim does not read", file.display());
        return Err(Error::unsupported(cause).fix("list it with ROCm's `llvm-objdump --offloading`"));
    }
    let gpus = match gpu_list {
        Some(list) => named_gpus(list).map_err(|error| error.within("--target"))?,
        None => installed_gpus(machine, &found)?,
    };
    let driver = driver.or(gpus.driver);

    let mut verdicts = Vec::new();
    verdicts.extend(gpus.nvidia.iter().map(|gpu| on_nvidia(&found.cuda, *gpu, driver.as_ref())));
    verdicts.extend(gpus.amd.iter().map(|gpu| on_amd(&found.hip, gpu)));

    let cuda_targets = distinct_targets(found.cuda.iter().flat_map(|unit| &unit.images));
    let hip_targets: BTreeSet<_> = found.hip.iter().flatten().map(Gfx::to_string).collect();
    Ok(Report {
        machine_code: names_of_kind(&cuda_targets, Code::Machine),
        ptx: names_of_kind(&cuda_targets, Code::Ptx),
        lto: names_of_kind(&cuda_targets, Code::Lto),
        hip: hip_targets.into_iter().collect(),
        verdicts,
    })
}

fn distinct_targets<'a>(images: impl IntoIterator<Item = &'a Image>) -> Vec<Target> {
    sorted(images.into_iter().map(|image| image.target))
}

fn names_of_kind(targets: &[Target], code: Code) -> Vec<String> {
    targets.iter().filter(|target| target.code == code).map(Target::to_string).collect()
}

fn installed_gpus(machine: &Machine, found: &Found) -> Result<Gpus> {
    let detection = gpu::detect(machine)?;
    let mut gpus = Gpus {
        nvidia: detection.archs(),
        amd: amd::gpus(machine).unwrap_or_default(),
        driver: detection.newest_cuda(),
    };
    // A machine with GPUs of both vendors runs a file on the one that it was built for, so the other does not count.
    if found.hip.is_empty() && !gpus.nvidia.is_empty() {
        gpus.amd.clear();
    }
    if found.cuda.is_empty() && !gpus.amd.is_empty() {
        gpus.nvidia.clear();
    }
    Ok(gpus)
}

fn named_gpus(list: &str) -> Result<Gpus> {
    let (amd_names, nvidia_names): (Vec<_>, Vec<_>) =
        dialects::items(list).partition(|name| name.to_lowercase().starts_with("gfx"));
    let mut gpus = Gpus::default();
    // A list that names nothing at all also goes to the parser, which has the error for it.
    if !nvidia_names.is_empty() || amd_names.is_empty() {
        for request in dialects::parse(&nvidia_names.join(";"), Dialect::MachineOnly)? {
            let Request::Target(target) = request else {
                return Err(Error::invalid_input("name GPUs, such as sm_86 or gfx90a"));
            };
            // A suffix, as in `sm_90a`, describes code. The GPU itself has none.
            gpus.nvidia.push(Arch::plain(target.arch.number));
        }
    }
    gpus.nvidia = text::unique(gpus.nvidia);
    gpus.amd = amd_names.into_iter().map(Gfx::parse).collect::<Result<_>>()?;
    Ok(gpus)
}

/// Each unit comes from one source file, and the file runs only if the driver can load an image from every unit.
fn on_nvidia(units: &[Unit], gpu: Arch, driver: Option<&Version>) -> Verdict {
    let mut loaded = Vec::new();
    let mut unloadable = Vec::new();
    for unit in units {
        match image_to_load(unit, gpu, driver) {
            Some(image) => loaded.push(image),
            None => unloadable.push(unit),
        }
    }
    let reason = if units.is_empty() {
        "the file has no CUDA code".to_owned()
    } else if unloadable.is_empty() {
        describe_loaded(loaded)
    } else if let (Some(needed), Some(driver)) = (driver_that_loads(&unloadable, gpu), driver) {
        format!(
            "its code needs a driver for CUDA {needed}, and this one is for {driver}; \
             update the driver, or rebuild with CUDA {} and GPUSHIM_FORCE_ARCH={gpu}",
            driver.major()
        )
    } else {
        format!(
            "no kernel image is available for {} of {} source files; rebuild with GPUSHIM_FORCE_ARCH={gpu}",
            unloadable.len(),
            units.len()
        )
    };
    Verdict { gpu: format!("sm_{gpu}"), runs: !units.is_empty() && unloadable.is_empty(), reason }
}

/// The images that suit the GPU, whatever the driver. LTO IR is only an input of the device link.
fn images_for(unit: &Unit, gpu: Arch) -> impl Iterator<Item = &Image> {
    unit.images.iter().filter(move |image| image.target.code != Code::Lto && image.target.runs_on(gpu))
}

/// The driver prefers machine code to PTX, and then the newest target.
fn image_to_load<'a>(unit: &'a Unit, gpu: Arch, driver: Option<&Version>) -> Option<&'a Image> {
    let loadable = images_for(unit, gpu).filter(|image| !needs_newer_driver(image, driver));
    loadable.max_by_key(|image| (image.target.code == Code::Machine, image.target))
}

fn needs_newer_driver(image: &Image, driver: Option<&Version>) -> bool {
    match (&image.needs_driver, driver) {
        (Some(needed), Some(driver)) => needed.release() > driver.release(),
        _ => false,
    }
}

/// The oldest driver that loads an image from each unit. `None` if some unit has no image for the GPU at all.
fn driver_that_loads<'a>(units: &[&'a Unit], gpu: Arch) -> Option<&'a Version> {
    let mut newest_needed = None;
    for unit in units {
        let needed = images_for(unit, gpu).filter_map(|image| image.needs_driver.as_ref()).min()?;
        newest_needed = newest_needed.max(Some(needed));
    }
    newest_needed
}

fn describe_loaded(images: Vec<&Image>) -> String {
    let targets = distinct_targets(images);
    let mut description = format!("it uses {}", text::join(&targets, ", "));
    if targets.iter().any(|target| target.code == Code::Ptx) {
        description.push_str("; the driver compiles the PTX at the first start");
    }
    description
}

/// Each bundle lists the code objects of one source file.
fn on_amd(bundles: &[Vec<Gfx>], gpu: &Gfx) -> Verdict {
    let suits_gpu = |target: &Gfx| target.runs_on(gpu);
    let unloadable = bundles.iter().filter(|bundle| !bundle.iter().any(suits_gpu)).count();
    let reason = if bundles.is_empty() {
        "the file has no HIP code".to_owned()
    } else if unloadable == 0 {
        let used = text::unique(bundles.iter().flatten().filter(|target| suits_gpu(target)));
        format!("it uses {}", text::join(used, ", "))
    } else {
        format!(
            "no code object is available for {unloadable} of {} source files; rebuild with GPUSHIM_FORCE_ARCH={gpu}",
            bundles.len()
        )
    };
    Verdict { gpu: gpu.to_string(), runs: !bundles.is_empty() && unloadable == 0, reason }
}
