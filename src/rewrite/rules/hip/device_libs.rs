//! Each layout keeps the device libraries somewhere else, and clang knows only some of the places.

use super::quietly;
use crate::model::args::Invocation;
use crate::model::args::hip::{DEVICE_LIBS, compiles_hip, links_device_code};
use crate::rewrite::facts::hip::HipFacts;
use crate::rewrite::rules::{Change, Changes};

pub fn apply(command: &Invocation, facts: &HipFacts) -> Changes {
    let is_needed = (compiles_hip(command, facts.is_hipcc) || links_device_code(command)) && !command.has("-nogpulib");
    let Some(dir) = facts.rocm.device_libs.as_ref().filter(|_| is_needed && facts.named_device_libs.is_none()) else {
        return Ok(Vec::new());
    };
    let stale = command.all(DEVICE_LIBS).filter(|(_, arg)| arg.text() != dir).map(|(at, _)| at);
    Change::silent("the device libraries are here")
        .remove(stale)
        .append(quietly(command, [format!("{DEVICE_LIBS}={dir}")]))
        .if_any()
}
