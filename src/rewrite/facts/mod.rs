//! Everything that rules need to know about the machine, gathered before any of them runs.

pub mod cuda;
pub mod cuda_libraries;
pub mod cuda_targets;
pub mod hip;
mod linked_targets;

use crate::base::error::Result;
use crate::base::text;
use crate::model::arch::dialects;
use crate::settings::config::{Origin, Setting, Settings};

/// A target list, with the setting or variable that holds it.
#[derive(Debug, Clone)]
pub struct Listed<T> {
    /// A malformed list is an error only for a command that needs it.
    pub requests: Result<Vec<T>>,
    pub origin: Origin,
}

#[derive(Clone, Copy, PartialEq)]
enum Vendor {
    Nvidia,
    Amd,
}

impl Vendor {
    /// A text that names any AMD processor counts as AMD's.
    fn of(targets: &str) -> Self {
        if targets.to_lowercase().contains("gfx") { Self::Amd } else { Self::Nvidia }
    }
}

/// One vendor's part of the `force_arch` setting, which serves both. `native` belongs to each.
fn forced_part(settings: &Settings, vendor: Vendor) -> Option<Setting> {
    let list = settings.force_arch.as_ref()?;
    // A list for NVIDIA alone stays whole, since its commas may be part of a `-gencode`.
    if vendor == Vendor::Nvidia && Vendor::of(&list.value) == Vendor::Nvidia {
        return Some(list.clone());
    }
    let is_for_vendor = |item: &&str| item.eq_ignore_ascii_case("native") || Vendor::of(item) == vendor;
    let value = text::join(dialects::items(&list.value).filter(is_for_vendor), ";");
    if value.is_empty() {
        return None;
    }
    Some(Setting { value, ..list.clone() })
}
