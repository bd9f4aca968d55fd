//! `gpushim list`.

use camino::{Utf8Path, Utf8PathBuf};
use serde::Serialize;

use crate::base::error::Result;
use crate::base::{report, text};
use crate::model::args::Invocation;
use crate::model::args::nvcc::ambient_command;
use crate::toolkit::Machine;
use crate::toolkit::discover::host_candidates::{self, HostCandidate};
use crate::toolkit::discover::toolkit::Toolkit;
use crate::toolkit::discover::{self, Candidate, host_choice};
use crate::toolkit::probe::host::identify;
use crate::toolkit::probe::{amd, gpu};

/// List toolkits, host compilers, ROCm, Vulkan SDKs and GPUs: which is chosen, and why others are not
#[derive(clap::Args)]
pub struct Args {
    /// Print JSON
    #[arg(long)]
    json: bool,
    /// Also try every host compiler with every toolkit, which takes seconds a pair the first time
    #[arg(long)]
    compat: bool,
}

#[derive(Serialize)]
struct Row {
    path: Utf8PathBuf,
    source: String,
    chosen: bool,
    /// What it is, if it is usable.
    description: Option<String>,
    /// Why it was passed over.
    reason: Option<String>,
}

pub fn run(machine: &Machine, args: Args) -> Result<()> {
    let chosen = discover::cuda::choose(machine).ok();
    let toolkits = with_chosen(chosen.clone(), discover::cuda::candidates(machine), |toolkit| &toolkit.compiler);
    let rocm = discover::rocm::choose(machine).ok();
    let rocms = with_chosen(rocm.clone(), discover::rocm::candidates(machine), |rocm| rocm.compiler());
    let vulkans = with_chosen(None, discover::vulkan::candidates(machine), |sdk| sdk);
    let describe_toolkit = |toolkit: &Toolkit| {
        toolkit
            .capabilities(machine)
            .map_or_else(|error| error.cause, |nvcc| format!("CUDA {}, {} layout", nvcc.version, toolkit.layout))
    };
    let sections = [
        ("toolkits", "CUDA toolkits", rows(&toolkits, chosen.is_some(), describe_toolkit)),
        ("host_compilers", "Host compilers", host_rows(machine, chosen.as_ref().map(|(toolkit, _)| toolkit))?),
        (
            "rocm",
            "ROCm",
            rows(&rocms, rocm.is_some(), |rocm| format!("HIP {}", amd::hip_version(&rocm.top).unwrap_or_default())),
        ),
        ("vulkan", "Vulkan SDKs", rows(&vulkans, true, |_| "header and loader".into())),
    ];
    let detection = gpu::detect(machine)?;
    let amd = amd::gpus(machine).unwrap_or_default().into_iter().map(|gfx| ("AMD GPU".to_owned(), gfx.to_string()));
    let gpus: Vec<_> =
        detection.gpus.iter().map(|gpu| (gpu.name.clone(), format!("sm_{}", gpu.arch))).chain(amd).collect();
    let pairs = if args.compat { compatibility(machine, &toolkits)? } else { Vec::new() };
    if args.json {
        let mut json: serde_json::Value =
            sections.iter().map(|(key, _, rows)| (*key, serde_json::json!(rows))).collect();
        json["gpus"] = gpus.iter().map(|(name, target)| serde_json::json!({"name": name, "target": target})).collect();
        json["driver_cuda"] = serde_json::json!(detection.newest_cuda());
        json["compatibility"] = serde_json::json!(args.compat.then_some(pairs));
        return report::print_json(&json);
    }
    let section = |title: &str, lines: Vec<String>| {
        format!("{title}\n{}\n", if lines.is_empty() { "    none".into() } else { lines.join("\n") })
    };
    let line = |row: &Row| {
        format!(
            "  {} {} ({}): {}",
            if row.chosen { '*' } else { ' ' },
            row.path,
            row.source,
            text::join(row.description.iter().chain(&row.reason), "; ")
        )
    };
    let mut parts: Vec<_> =
        sections.iter().map(|(_, title, rows)| section(title, rows.iter().map(line).collect())).collect();
    let driver = detection
        .newest_cuda()
        .map(|cuda| format!("the driver supports CUDA {cuda}"))
        .into_iter()
        .chain(detection.trouble);
    parts.push(section(
        "GPUs",
        gpus.iter()
            .map(|(name, target)| format!("{name}, {target}"))
            .chain(driver)
            .map(|line| format!("    {line}"))
            .collect(),
    ));
    parts.extend(args.compat.then(|| section("Host compilers by toolkit", table(&pairs))));
    report::print(parts.join("\n"))
}

/// The chosen one first, then each other usable one once, and the rejected.
fn with_chosen<T>(
    chosen: Option<(T, String)>,
    others: impl Iterator<Item = Candidate<T>>,
    path: fn(&T) -> &Utf8Path,
) -> Vec<Candidate<T>> {
    let chosen = chosen.map(|(found, source)| Candidate { path: Utf8PathBuf::new(), source, found: Ok(found) });
    let mut seen = std::collections::HashSet::new();
    let by_real_path = |candidate: Candidate<T>| Candidate {
        path: candidate.found.as_ref().map_or(candidate.path.clone(), |found| path(found).into()),
        ..candidate
    };
    chosen.into_iter().chain(others).map(by_real_path).filter(|candidate| seen.insert(candidate.path.clone())).collect()
}

fn rows<T>(candidates: &[Candidate<T>], has_choice: bool, describe: impl Fn(&T) -> String) -> Vec<Row> {
    let first = candidates.iter().position(|candidate| candidate.found.is_ok()).filter(|_| has_choice);
    let row = |(at, candidate): (usize, &Candidate<T>)| {
        let chosen = Some(at) == first;
        let outranked = if has_choice { "another comes first" } else { "a setting names another" };
        let reason = candidate.found.as_ref().err().cloned().or((!chosen).then(|| outranked.into()));
        Row {
            path: candidate.path.clone(),
            source: candidate.source.clone(),
            chosen,
            description: candidate.found.as_ref().ok().map(&describe),
            reason,
        }
    };
    candidates.iter().enumerate().map(row).collect()
}

fn hosts(machine: &Machine, toolkit: &Toolkit) -> Result<Vec<HostCandidate>> {
    let mut seen = std::collections::HashSet::new();
    let command = ambient_command(&machine.context)?;
    let all =
        host_candidates::preferred(machine, toolkit, &command).chain(host_candidates::installed(machine, toolkit));
    Ok(all
        .filter(|host| host.path.as_ref().is_none_or(|path| seen.insert(crate::toolkit::probe::cache::stamp(path))))
        .collect())
}

fn host_rows(machine: &Machine, toolkit: Option<&Toolkit>) -> Result<Vec<Row>> {
    let command = ambient_command(&machine.context)?;
    let choice = toolkit.map(|toolkit| host_choice::choose(machine, toolkit, &command));
    let row = |host: HostCandidate| {
        let identity = host.path.as_ref().map_or(Ok(Err("not found".into())), |path| identify(machine, path, &[]))?;
        let rejection = format!("{} ({}): ", host.name, host.source);
        let said = choice.as_ref().map(|choice| {
            choice.as_ref().map_or_else(|error| error.cause.clone(), |chosen| chosen.rejections.join("\n"))
        });
        let rejected = said.and_then(|said| {
            said.lines().find_map(|line| line.trim_start().strip_prefix(&rejection).map(String::from))
        });
        let chosen = matches!(&choice, Some(Ok(chosen)) if Some(&chosen.path) == host.path.as_ref());
        let untried = (!chosen).then(|| {
            if toolkit.is_some() { "another comes first" } else { "there is no toolkit to try it with" }.into()
        });
        let reason = rejected.or(identity.clone().err()).or(untried);
        Ok(Row {
            path: host.path.unwrap_or(host.name.into()),
            source: host.source,
            chosen,
            description: identity.ok().map(|identity| identity.describe()),
            reason,
        })
    };
    hosts(machine, toolkit.unwrap_or(&Toolkit::default()))?.into_iter().map(row).collect()
}

#[derive(Serialize)]
struct Pair {
    toolkit: Utf8PathBuf,
    version: String,
    host_compiler: Utf8PathBuf,
    /// `works`, `repaired` or `fails`.
    result: &'static str,
    reason: Option<String>,
}

fn compatibility(machine: &Machine, toolkits: &[Candidate<Toolkit>]) -> Result<Vec<Pair>> {
    let toolkits: Vec<_> = toolkits.iter().filter_map(|candidate| candidate.found.as_ref().ok()).collect();
    let all_hosts = toolkits.iter().map(|toolkit| hosts(machine, toolkit)).collect::<Result<Vec<_>>>()?;
    let mut pairs = Vec::new();
    for host in text::unique(all_hosts.into_iter().flatten().filter_map(|host| host.path)) {
        let Ok(identity) = identify(machine, &host, &[])? else { continue };
        for toolkit in &toolkits {
            let repairs =
                host_choice::host_trial(machine, toolkit, &Invocation::default(), false).repair(&host, &identity)?;
            let result = repairs
                .as_ref()
                .map_or("fails", |repairs| if *repairs == Default::default() { "works" } else { "repaired" });
            let version = toolkit.capabilities(machine)?.version.to_string();
            pairs.push(Pair {
                toolkit: toolkit.compiler.clone(),
                version,
                host_compiler: host.clone(),
                result,
                reason: repairs.err(),
            });
        }
    }
    Ok(pairs)
}

fn table(pairs: &[Pair]) -> Vec<String> {
    let by_host: Vec<_> = pairs.chunk_by(|a, b| a.host_compiler == b.host_compiler).collect();
    let cells =
        |row: &[Pair], cell: fn(&Pair) -> &str| row.iter().map(|pair| format!("{:10}", cell(pair))).collect::<String>();
    let heading = by_host.first().map(|row| format!("    {}", cells(row, |pair| &pair.version).trim_end()));
    heading
        .into_iter()
        .chain(by_host.iter().map(|row| format!("    {}{}", cells(row, |pair| pair.result), row[0].host_compiler)))
        .collect()
}
