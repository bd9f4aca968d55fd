//! `gpushim check`: the answer to "no kernel image is available".

use std::path::PathBuf;
use std::process::ExitCode;

use serde::Serialize;

use crate::base::error::{Error, Result};
use crate::base::version::Version;
use crate::base::{report, text};
use crate::model::arch::amd::Gfx;
use crate::model::arch::dialects::{self, Dialect};
use crate::model::arch::{Arch, Code, Request, sorted};
use crate::model::images::{self, Found, Image};
use crate::toolkit::Machine;
use crate::toolkit::probe::{amd, gpu};

/// Show which GPU code a file holds, and whether it runs here. Exits 1 if it does not
#[derive(clap::Args)]
pub struct Args {
    /// An object, library, executable, fatbin, cubin, PTX file or HIP bundle
    file: PathBuf,
    /// Judge by these GPUs, such as sm_86 or gfx90a, in place of this machine's
    #[arg(long, visible_alias = "arch", value_name = "LIST")]
    target: Option<String>,
    /// Judge by a driver that supports this CUDA version, as nvidia-smi shows it
    #[arg(long, value_name = "VERSION")]
    driver: Option<Version>,
    /// Print JSON
    #[arg(long)]
    json: bool,
}

#[derive(Serialize)]
struct Verdict {
    gpu: String,
    runs: bool,
    reason: String,
}

pub fn run(machine: &Machine, args: Args) -> Result<ExitCode> {
    let found = images::read(&args.file)?;
    if found.compressed_bundles > 0 {
        return Err(Error::new(format!(
            "{} holds compressed HIP code, which gpushim does not read",
            args.file.display()
        ))
        .fix("list it with ROCm's `llvm-objdump --offloading`"));
    }
    let (nvidia, amd, driver) = match &args.target {
        Some(list) => {
            named_gpus(list).map(|(nvidia, amd)| (nvidia, amd, None)).map_err(|error| error.within("--target"))?
        }
        None => {
            let detection = gpu::detect(machine)?;
            // A machine with both vendors' GPUs runs a file on the one it is for.
            let amd = amd::gpus(machine)
                .ok()
                .filter(|_| !found.hip.is_empty() || detection.gpus.is_empty())
                .unwrap_or_default();
            (
                if found.cuda.is_empty() && !amd.is_empty() { Vec::new() } else { detection.archs() },
                amd,
                detection.newest_cuda(),
            )
        }
    };
    let driver = args.driver.or(driver);
    let verdicts: Vec<_> = nvidia
        .iter()
        .map(|gpu| on_nvidia(&found, *gpu, driver.as_ref()))
        .chain(amd.iter().map(|gpu| on_amd(&found, gpu)))
        .collect();
    let targets = sorted(found.cuda.iter().flat_map(|unit| &unit.images).map(|image| image.target));
    let of_kind =
        |code| targets.iter().filter(|target| target.code == code).map(ToString::to_string).collect::<Vec<_>>();
    let hip =
        Vec::from_iter(found.hip.iter().flatten().map(ToString::to_string).collect::<std::collections::BTreeSet<_>>());
    let kinds = [
        ("machine_code", "Machine code", of_kind(Code::Machine)),
        ("ptx", "PTX", of_kind(Code::Ptx)),
        ("lto", "LTO IR", of_kind(Code::Lto)),
        ("hip", "HIP code objects", hip),
    ];
    if args.json {
        let mut json: serde_json::Value = kinds.iter().map(|(key, _, names)| (*key, names.clone())).collect();
        json["verdicts"] = serde_json::json!(verdicts);
        report::print_json(&json)?;
    } else {
        let mut lines: Vec<_> = kinds
            .iter()
            .filter(|kind| !kind.2.is_empty())
            .map(|(_, title, names)| format!("{title}: {}", names.join(" ")))
            .collect();
        lines.extend(lines.is_empty().then(|| "No GPU code".into()));
        lines.extend(verdicts.iter().map(|verdict| {
            format!("{} on {}: {}", if verdict.runs { "Runs" } else { "Does not run" }, verdict.gpu, verdict.reason)
        }));
        lines.extend(
            verdicts
                .is_empty()
                .then(|| "This machine has no GPU; name one with --target to see whether it would run".into()),
        );
        report::print(lines.join("\n") + "\n")?;
    }
    Ok(if verdicts.iter().all(|verdict| verdict.runs) { ExitCode::SUCCESS } else { ExitCode::FAILURE })
}

fn named_gpus(list: &str) -> Result<(Vec<Arch>, Vec<Gfx>)> {
    let (amd, nvidia): (Vec<_>, Vec<_>) =
        dialects::items(list).partition(|item| item.to_lowercase().starts_with("gfx"));
    let requests = if nvidia.is_empty() && !amd.is_empty() {
        Vec::new()
    } else {
        dialects::parse(&nvidia.join(";"), Dialect::MachineOnly)?
    };
    let gpu = |request| {
        if let Request::Target(target) = request {
            Ok(Arch::plain(target.arch.number))
        } else {
            Err(Error::new("name GPUs, such as sm_86 or gfx90a"))
        }
    };
    Ok((
        text::unique(requests.into_iter().map(gpu).collect::<Result<Vec<_>>>()?),
        amd.into_iter().map(Gfx::parse).collect::<Result<_>>()?,
    ))
}

fn on_nvidia(found: &Found, gpu: Arch, driver: Option<&Version>) -> Verdict {
    let fits = |image: &&Image| image.target.code != Code::Lto && image.target.runs_on(gpu);
    let loads = |image: &&Image| {
        image.needs_driver.as_ref().zip(driver).is_none_or(|(needed, driver)| needed.release() <= driver.release())
    };
    // The driver takes machine code if it can.
    let picks: Vec<_> = found
        .cuda
        .iter()
        .map(|unit| {
            unit.images
                .iter()
                .filter(fits)
                .filter(loads)
                .max_by_key(|image| (image.target.code == Code::Machine, image.target))
        })
        .collect();
    let stranded: Vec<_> =
        found.cuda.iter().zip(&picks).filter(|(_, pick)| pick.is_none()).map(|(unit, _)| unit).collect();
    let needed_driver = stranded
        .iter()
        .map(|unit| unit.images.iter().filter(fits).filter_map(|image| image.needs_driver.as_ref()).min())
        .collect::<Option<Vec<_>>>();
    let reason = match (needed_driver.and_then(|needs| needs.into_iter().max()), driver) {
        _ if picks.is_empty() => "the file has no CUDA code".into(),
        (Some(needed), Some(driver)) => format!(
            "its code needs a driver for CUDA {needed}, and this one is for {driver}; update the driver, or rebuild with CUDA {} and GPUSHIM_FORCE_ARCH={gpu}",
            driver.major()
        ),
        _ if !stranded.is_empty() => format!(
            "no kernel image is available for {} of {} source files; rebuild with GPUSHIM_FORCE_ARCH={gpu}",
            stranded.len(),
            picks.len()
        ),
        _ => {
            let used = sorted(picks.iter().flatten().map(|image| image.target));
            format!(
                "it uses {}{}",
                text::join(&used, ", "),
                if used.iter().any(|target| target.code == Code::Ptx) {
                    "; the driver compiles the PTX at the first start"
                } else {
                    ""
                }
            )
        }
    };
    Verdict { gpu: format!("sm_{gpu}"), runs: !picks.is_empty() && stranded.is_empty(), reason }
}

fn on_amd(found: &Found, gpu: &Gfx) -> Verdict {
    let stranded = found.hip.iter().filter(|targets| !targets.iter().any(|target| target.runs_on(gpu))).count();
    let reason = match (found.hip.len(), stranded) {
        (0, _) => "the file has no HIP code".into(),
        (_, 0) => format!(
            "it uses {}",
            text::join(text::unique(found.hip.iter().flatten().filter(|target| target.runs_on(gpu))), ", ")
        ),
        (all, _) => format!(
            "no code object is available for {stranded} of {all} source files; rebuild with GPUSHIM_FORCE_ARCH={gpu}"
        ),
    };
    Verdict { gpu: gpu.to_string(), runs: !found.hip.is_empty() && stranded == 0, reason }
}
