//! Everything that rules need to know about the machine, gathered before any of them runs.

pub mod cuda;
pub mod cuda_libraries;
pub mod cuda_targets;
pub mod hip;
mod linked_targets;

use crate::base::error::Result;
use crate::model::arch::dialects;
use crate::settings::config::{Origin, Setting};

/// A target list, with the setting or variable that holds it.
#[derive(Debug, Clone)]
pub struct Listed<T> {
    /// A malformed list is an error only for a command that needs it.
    pub requests: Result<Vec<T>>,
    pub origin: Origin,
}

/// One vendor's part of `force_arch`, which serves both. `native` belongs to each.
fn forced_part(list: &Setting, is_amd: bool) -> Option<Setting> {
    let names_amd = |item: &str| item.to_lowercase().contains("gfx");
    if !is_amd && !names_amd(&list.value) {
        return Some(list.clone());
    }
    let items =
        dialects::items(&list.value).filter(|item| item.eq_ignore_ascii_case("native") || names_amd(item) == is_amd);
    Some(Setting { value: crate::base::text::join(items, ";"), ..list.clone() }).filter(|part| !part.value.is_empty())
}
