//! Dotted version numbers.

use std::fmt;
use std::str::FromStr;

use serde::{Deserialize, Serialize};

use crate::base::error::Error;
use crate::base::text;

/// A version with any number of parts, such as `12`, `12.9` or `12.9.86`. Versions compare part by part.
#[derive(Debug, Clone, Default, PartialEq, Eq, PartialOrd, Ord, Hash, Serialize, Deserialize)]
#[serde(into = "String", try_from = "String")]
pub struct Version(Vec<u32>);

impl Version {
    pub fn major(&self) -> u32 {
        self.0.first().copied().unwrap_or(0)
    }

    /// The major and minor numbers. A missing one is zero.
    pub fn release(&self) -> (u32, u32) {
        (self.major(), self.0.get(1).copied().unwrap_or(0))
    }

    /// How many numbers it has.
    pub fn parts(&self) -> usize {
        self.0.len()
    }

    /// Whether this is one of the versions that `wanted` abbreviates: 12.9.86 is a 12.9 and a 12.
    pub fn is_a(&self, wanted: &Version) -> bool {
        self.0.starts_with(&wanted.0)
    }

    /// The version that follows `marker` in a tool's output.
    pub fn after(marker: &str, text: &str) -> Option<Self> {
        let (_, rest) = text.split_once(marker)?;
        let digits = rest.split(|c: char| !c.is_ascii_digit() && c != '.').next()?;
        digits.trim_end_matches('.').parse().ok()
    }
}

impl FromStr for Version {
    type Err = Error;

    fn from_str(text: &str) -> Result<Self, Error> {
        match text.split('.').map(str::parse).collect() {
            Ok(parts) => Ok(Self(parts)),
            Err(source) => {
                let cause = format!("`{text}` is not a version such as 12, 12.9 or 12.9.1");
                Err(Error::invalid_input(cause).caused_by(source))
            }
        }
    }
}

impl fmt::Display for Version {
    fn fmt(&self, f: &mut fmt::Formatter) -> fmt::Result {
        f.pad(&text::join(&self.0, "."))
    }
}

impl From<Version> for String {
    fn from(version: Version) -> Self {
        version.to_string()
    }
}

impl TryFrom<String> for Version {
    type Error = Error;

    fn try_from(text: String) -> Result<Self, Error> {
        text.parse()
    }
}
