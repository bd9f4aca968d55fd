//! The host compilers in `gpushim list`, and how they fare with each toolkit.

use std::collections::HashSet;
use std::env::consts::ARCH;

use camino::Utf8PathBuf;
use serde::{Serialize, Serializer};

use super::{OUTRANKED, Row};
use crate::base::error::Result;
use crate::base::text;
use crate::model::args::Invocation;
use crate::model::args::nvcc::ambient_command;
use crate::toolkit::Machine;
use crate::toolkit::discover::host_candidates::{self, HostCandidate};
use crate::toolkit::discover::host_choice;
use crate::toolkit::discover::host_repair::{HostTrial, Repairs};
use crate::toolkit::discover::toolkit::Toolkit;
use crate::toolkit::probe::cache::stamp;
use crate::toolkit::probe::host::identify;

/// The trial compile of one host compiler with one toolkit.
#[derive(Serialize)]
pub struct Pair {
    pub toolkit: Utf8PathBuf,
    pub version: String,
    pub host_compiler: Utf8PathBuf,
    pub result: Outcome,
    /// Why it fails.
    pub reason: Option<String>,
}

#[derive(Clone, Copy)]
pub enum Outcome {
    Works,
    /// It works with the flags or headers that gpushim adds.
    Repaired,
    Fails,
}

impl Outcome {
    pub fn word(self) -> &'static str {
        match self {
            Self::Works => "works",
            Self::Repaired => "repaired",
            Self::Fails => "fails",
        }
    }
}

impl Serialize for Outcome {
    fn serialize<S: Serializer>(&self, serializer: S) -> Result<S::Ok, S::Error> {
        serializer.serialize_str(self.word())
    }
}

/// The host compilers in order of preference. One that has several names is listed by its first.
fn candidates(machine: &Machine, toolkit: &Toolkit, command: &Invocation) -> Vec<HostCandidate> {
    let mut candidates: Vec<_> = host_candidates::preferred(machine, toolkit, command).collect();
    candidates.extend(host_candidates::installed(machine, toolkit));
    let mut seen = HashSet::new();
    candidates.retain(|candidate| match &candidate.path {
        Some(path) => seen.insert(stamp(path)),
        None => true,
    });
    candidates
}

/// A row for each host compiler, with the choice that `nvcc` would make in this shell.
pub fn rows(machine: &Machine, toolkit: Option<&Toolkit>) -> Result<Vec<Row>> {
    let command = ambient_command(&machine.context)?;
    let candidates = candidates(machine, toolkit.unwrap_or(&Toolkit::default()), &command);
    let mut rows = Vec::new();
    for candidate in &candidates {
        rows.push(untried_row(machine, candidate)?);
    }

    let mut default_reason = "there is no toolkit to try it with";
    if let Some(toolkit) = toolkit {
        mark_choice(machine, toolkit, &command, &candidates, &mut rows);
        default_reason = OUTRANKED;
    }
    for row in &mut rows {
        if !row.chosen && row.reason.is_none() {
            row.reason = Some(default_reason.into());
        }
    }
    Ok(rows)
}

/// What the compiler says it is, or why it could not be asked.
fn untried_row(machine: &Machine, candidate: &HostCandidate) -> Result<Row> {
    let (path, identity) = match &candidate.path {
        Some(path) => (path.clone(), identify(machine, path, &[])?),
        None => (candidate.name.clone().into(), Err("not found".into())),
    };
    let (description, reason) = match identity {
        Ok(identity) => (Some(identity.describe()), None),
        Err(why) => (None, Some(why)),
    };
    Ok(Row { path, source: candidate.source.clone(), chosen: false, description, reason })
}

/// Marks the chosen compiler's row, and gives the reason for each that the search tried and rejected.
fn mark_choice(
    machine: &Machine,
    toolkit: &Toolkit,
    command: &Invocation,
    candidates: &[HostCandidate],
    rows: &mut [Row],
) {
    let choice = host_choice::choose(machine, toolkit, command).ok();
    let is_chosen = |candidate: &HostCandidate| match &choice {
        Some(host) => candidate.path.as_ref() == Some(&host.path),
        None => false,
    };
    // The search stops at the compiler that it takes. The trials before that are cached, so repeating them is cheap.
    let tried = match &choice {
        Some(host) if host.rejections.is_empty() => 0,
        _ => candidates.iter().position(is_chosen).unwrap_or(candidates.len()),
    };
    let first_is_named = candidates.first().is_some_and(|first| first.is_named);
    let trial = host_choice::host_trial(machine, toolkit, command, first_is_named);
    for (at, (candidate, row)) in candidates.iter().zip(rows).enumerate() {
        row.chosen = is_chosen(candidate);
        if at < tried
            && let Some(why) = rejection(&trial, candidate)
        {
            row.reason = Some(why);
        }
    }
}

/// Why a compiler fails its trial. `None` if it passes, or if the trial could not be run at all.
fn rejection(trial: &HostTrial, candidate: &HostCandidate) -> Option<String> {
    let path = candidate.path.as_ref()?;
    let driver = host_candidates::cxx_driver(path).unwrap_or_else(|| path.clone());
    let identity = match identify(trial.machine, &driver, &trial.host_flags).ok()? {
        Ok(identity) => identity,
        Err(why) => return Some(why),
    };
    if !candidate.is_named && identity.cpu() != ARCH {
        return Some(format!("it compiles for {}, not {ARCH}", identity.cpu()));
    }
    trial.repair(&driver, &identity).ok()?.err()
}

/// Tries every host compiler with every toolkit.
pub fn compatibility(machine: &Machine, toolkits: &[&Toolkit]) -> Result<Vec<Pair>> {
    let command = ambient_command(&machine.context)?;
    let mut compilers = Vec::new();
    for toolkit in toolkits {
        compilers.extend(candidates(machine, toolkit, &command).into_iter().filter_map(|candidate| candidate.path));
    }

    let mut pairs = Vec::new();
    for compiler in text::unique(compilers) {
        let Ok(identity) = identify(machine, &compiler, &[])? else {
            continue;
        };
        for toolkit in toolkits {
            let is_named = false;
            let trial = host_choice::host_trial(machine, toolkit, &Invocation::default(), is_named);
            let (result, reason) = match trial.repair(&compiler, &identity)? {
                Ok(repairs) if repairs == Repairs::default() => (Outcome::Works, None),
                Ok(_) => (Outcome::Repaired, None),
                Err(why) => (Outcome::Fails, Some(why)),
            };
            pairs.push(Pair {
                toolkit: toolkit.compiler.clone(),
                version: toolkit.capabilities(machine)?.version.to_string(),
                host_compiler: compiler.clone(),
                result,
                reason,
            });
        }
    }
    Ok(pairs)
}
