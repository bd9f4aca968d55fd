//! A record of what `gpushim env` and `run` exported, kept in the environment beside it.

use std::collections::BTreeMap;
use std::ffi::{OsStr, OsString};

use camino::Utf8PathBuf;
use serde::{Deserialize, Serialize};

pub const VARIABLE: &str = "GPUSHIM_EXPORTED";

#[derive(Debug, Clone, Default, Serialize, Deserialize)]
#[serde(default)]
pub struct Exported {
    pub root: Option<Utf8PathBuf>,
    /// For each variable that was set or removed: gpushim's value, and the user's before it.
    pub values: BTreeMap<String, (Option<String>, Option<String>)>,
    /// For each colon-separated list: the entries put at its front.
    pub entries: BTreeMap<String, Vec<String>>,
}

impl Exported {
    pub fn read(json: Option<&OsStr>) -> Self {
        json.and_then(|json| serde_json::from_slice(json.as_encoded_bytes()).ok()).unwrap_or_default()
    }

    /// Whether the variable still has the value that gpushim gave it.
    pub fn is_ours(&self, name: &str, actual: Option<&OsStr>) -> bool {
        self.values.get(name).is_some_and(|(ours, _)| ours.as_deref().map(OsStr::new) == actual)
    }

    /// The user's own value of each variable that holds something of gpushim's.
    pub fn undo<'a>(&self, actual: impl Fn(&str) -> Option<&'a OsStr>) -> BTreeMap<String, Option<OsString>> {
        let unchanged = self.values.iter().filter(|(name, _)| self.is_ours(name, actual(name)));
        let values = unchanged.map(|(name, (_, theirs))| (name.clone(), theirs.clone().map(Into::into)));
        let without = |(name, ours): (&String, &Vec<String>)| {
            let mut entries: Vec<_> = std::env::split_paths(actual(name)?).collect();
            // Only the first of each, since the user may have listed it too.
            for entry in ours {
                entries.iter().position(|listed| listed.as_os_str() == OsStr::new(entry)).map(|at| entries.remove(at));
            }
            Some((name.clone(), std::env::join_paths(entries).ok().filter(|list| !list.is_empty())))
        };
        values.chain(self.entries.iter().filter_map(without)).collect()
    }
}
