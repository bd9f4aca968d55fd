//! What `setup` installed.

use camino::{Utf8Path, Utf8PathBuf};
use serde::{Deserialize, Serialize};

use crate::base::files;
use crate::base::version::Version;
use crate::settings::context::Context;

/// Written last: a directory without it is an install that did not finish.
pub const RECORD: &str = "gpushim-install.json";
pub const FORMAT: u32 = 1;

#[derive(Debug, Clone, Copy, PartialEq, Serialize, Deserialize)]
#[serde(rename_all = "lowercase")]
pub enum Product {
    Cuda,
    Cudnn,
}

#[derive(Debug, Clone, Serialize, Deserialize)]
pub struct Record {
    pub format: u32,
    pub product: Product,
    pub version: Version,
    /// The major version of CUDA that it is, or is for.
    pub cuda_major: u32,
    /// The directory with `include` and `lib`, relative to the record.
    pub top: Utf8PathBuf,
}

#[derive(Debug, Clone)]
pub struct Install {
    pub dir: Utf8PathBuf,
    pub record: Record,
}

impl Install {
    pub fn at(dir: &Utf8Path) -> Option<Self> {
        Some(Self { dir: dir.into(), record: serde_json::from_slice(&std::fs::read(dir.join(RECORD)).ok()?).ok()? })
    }

    pub fn top(&self) -> Utf8PathBuf {
        self.dir.join(&self.record.top).components().collect()
    }
}

pub fn home(context: &Context) -> Option<Utf8PathBuf> {
    Some(context.data_home()?.join("installs"))
}

/// The finished installs, newest first, and a full one before a minimal one.
pub fn all(context: &Context, product: Product) -> Vec<Install> {
    let dirs = home(context).map(|home| files::children(&home)).unwrap_or_default();
    let mut installs: Vec<_> =
        dirs.iter().filter_map(|dir| Install::at(dir)).filter(|install| install.record.product == product).collect();
    installs.sort_by_key(|install| {
        std::cmp::Reverse((install.record.version.clone(), install.dir.as_str().ends_with("-full")))
    });
    installs
}
