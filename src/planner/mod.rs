//! The pipeline: invocation, facts, rules, plan.

mod cuda;

use std::ffi::{OsStr, OsString};

use crate::error::{Error, Result};
use crate::plan::Plan;
use crate::probe::Machine;
use crate::rules;

#[derive(Debug, Clone, Copy, PartialEq)]
pub enum Compiler {
    Nvcc,
}

impl Compiler {
    pub const ALL: [Self; 1] = [Self::Nvcc];

    pub fn name(self) -> &'static str {
        match self {
            Self::Nvcc => "nvcc",
        }
    }

    pub fn named(name: &OsStr) -> Option<Self> {
        Self::ALL.into_iter().find(|compiler| name == compiler.name())
    }
}

pub fn plan(machine: &Machine, compiler: Compiler, arguments: &[OsString]) -> Result<Plan> {
    rules::check_disabled(&machine.settings)?;
    let plan = match compiler {
        Compiler::Nvcc => cuda::plan(machine, arguments)?,
    };
    if let Some(notice) = plan.notices().next().filter(|_| machine.settings.strict) {
        return Err(Error::new(format!("strict mode refuses this ({}): {}", notice.rule, notice.reason))
            .fix("mend the command or its settings, or unset GPUSHIM_STRICT"));
    }
    Ok(plan)
}
