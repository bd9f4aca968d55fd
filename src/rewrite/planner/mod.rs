//! The pipeline: invocation, facts, rules, plan.

mod cuda;
mod hip;

use std::ffi::OsString;

use crate::base::error::{Error, Result};
use crate::model::compiler::Compiler;
use crate::model::plan::{Applied, Plan};
use crate::rewrite::rules;
use crate::settings::config::{Setting, Settings};
use crate::toolkit::Machine;

pub fn plan(machine: &Machine, compiler: Compiler, arguments: &[OsString]) -> Result<Plan> {
    rules::check_disabled(&machine.settings)?;
    let settings = &machine.settings;
    let (arguments, notes) = with_extra_flags(
        settings,
        if compiler == Compiler::Nvcc { &settings.nvcc_flags } else { &settings.hipcc_flags },
        arguments,
    )?;
    let mut plan = match compiler {
        Compiler::Nvcc => cuda::plan(machine, &arguments)?,
        _ => hip::plan(machine, compiler == Compiler::Hipcc, &arguments)?,
    };
    plan.changes.splice(..0, notes);
    if let Some(notice) = plan.notices().next().filter(|_| machine.settings.strict) {
        return Err(Error::new(format!("strict mode refuses this ({}): {}", notice.rule, notice.reason))
            .fix("mend the command or its settings, or unset GPUSHIM_STRICT"));
    }
    Ok(plan)
}

fn with_extra_flags(
    settings: &Settings,
    flags: &[Option<Setting>; 2],
    arguments: &[OsString],
) -> Result<(Vec<OsString>, Vec<Applied>)> {
    let mut notes = Vec::new();
    let [before, after] = flags.each_ref().map(|setting| {
        let Some(setting) = setting.as_ref().filter(|_| settings.allows(rules::EXTRA_FLAGS)) else {
            return Ok(Vec::new());
        };
        let words = setting.words()?;
        notes.push(Applied {
            added: words.clone(),
            ..Applied::note(rules::EXTRA_FLAGS, format!("{} asks for these", setting.origin))
        });
        Ok::<_, Error>(words)
    });
    Ok(([&before?, arguments, &after?].concat(), notes))
}

fn at_file_notes(files: Vec<OsString>) -> Vec<Applied> {
    files
        .into_iter()
        .map(|file| Applied {
            removed: vec![file],
            ..Applied::note(rules::AT_FILE, "the compiler would not read this file as GCC does")
        })
        .collect()
}
