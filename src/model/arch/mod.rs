//! GPU targets: their types, the dialects of lists, and fitting a list to a toolkit.

pub mod amd;
pub mod dialects;
pub mod fit;
pub mod gencode;
pub mod render;

use std::fmt;
use std::str::FromStr;

use serde::{Deserialize, Serialize};

use crate::base::error::Error;

#[derive(Debug, Clone, Copy, PartialEq, Eq, PartialOrd, Ord, Hash)]
pub enum Variant {
    Plain,
    /// `a`: runs on this very GPU alone.
    Specific,
    /// `f`: runs on this GPU's family.
    Family,
}

/// A compute capability as nvcc spells it: `86`, `90a`, `100f`.
#[derive(Debug, Clone, Copy, PartialEq, Eq, PartialOrd, Ord, Hash, Serialize, Deserialize)]
#[serde(into = "String", try_from = "String")]
pub struct Arch {
    pub number: u16,
    pub variant: Variant,
}

impl Arch {
    pub const TURING: Self = Self::plain(75);

    pub const fn plain(number: u16) -> Self {
        Self { number, variant: Variant::Plain }
    }

    pub fn is_plain(self) -> bool {
        self.variant == Variant::Plain
    }

    pub fn major(self) -> u16 {
        self.number / 10
    }

    /// CUDA 13 renamed 101 to 110.
    pub fn other_name(self) -> Option<Self> {
        [(101, 110), (110, 101)]
            .iter()
            .find(|(from, _)| *from == self.number)
            .map(|&(_, number)| Self { number, ..self })
    }

    /// `8.6`, `9.0a`.
    pub fn dotted(self) -> String {
        format!("{}.{}{}", self.major(), self.number % 10, self.suffix())
    }

    fn suffix(self) -> &'static str {
        match self.variant {
            Variant::Plain => "",
            Variant::Specific => "a",
            Variant::Family => "f",
        }
    }
}

impl FromStr for Arch {
    type Err = Error;

    /// Takes `86` and `8.6`, each with an optional `a` or `f`.
    fn from_str(text: &str) -> Result<Self, Error> {
        let (digits, variant) = match (text.strip_suffix('a'), text.strip_suffix('f')) {
            (Some(digits), _) => (digits, Variant::Specific),
            (_, Some(digits)) => (digits, Variant::Family),
            _ => (text, Variant::Plain),
        };
        let digits = match digits.split_once('.') {
            Some((major, minor)) if minor.len() == 1 => format!("{major}{minor}"),
            _ => digits.to_owned(),
        };
        match digits.parse() {
            Ok(number @ 20..1000) if !digits.starts_with('+') => Ok(Self { number, variant }),
            _ => Err(Error::new(format!("`{text}` is not a compute capability"))),
        }
    }
}

impl fmt::Display for Arch {
    fn fmt(&self, f: &mut fmt::Formatter) -> fmt::Result {
        write!(f, "{}{}", self.number, self.suffix())
    }
}

impl From<Arch> for String {
    fn from(arch: Arch) -> Self {
        arch.to_string()
    }
}

impl TryFrom<String> for Arch {
    type Error = Error;

    fn try_from(text: String) -> Result<Self, Error> {
        text.parse()
    }
}

#[derive(Debug, Clone, Copy, PartialEq, Eq, PartialOrd, Ord, Hash)]
pub enum Code {
    Machine,
    Ptx,
    Lto,
}

impl Code {
    pub fn prefix(self) -> &'static str {
        match self {
            Self::Machine => "sm_",
            Self::Ptx => "compute_",
            Self::Lto => "lto_",
        }
    }

    /// Splits `sm_86`, `compute_86` or `lto_86`.
    pub fn split(name: &str) -> Option<(Self, Arch)> {
        let codes = [Self::Machine, Self::Ptx, Self::Lto].into_iter();
        codes
            .filter(|_| !name.contains('.'))
            .find_map(|code| Some((code, name.strip_prefix(code.prefix())?.parse().ok()?)))
    }
}

/// One image in a binary: `code` for `arch`, made from the PTX of `source`.
#[derive(Debug, Clone, Copy, PartialEq, Eq, PartialOrd, Ord, Hash)]
pub struct Target {
    pub arch: Arch,
    pub code: Code,
    pub source: Arch,
}

impl Target {
    pub fn machine(arch: Arch) -> Self {
        Self { arch, code: Code::Machine, source: arch }
    }

    pub fn ptx(arch: Arch) -> Self {
        Self { arch, code: Code::Ptx, source: arch }
    }

    pub fn runs_on(self, gpu: Arch) -> bool {
        let current = |arch: Arch| if arch.number == 101 { 110 } else { arch.number };
        let (built, gpu) = (current(self.arch), current(gpu));
        match (self.arch.variant, self.code) {
            (Variant::Specific, _) => built == gpu,
            (Variant::Family, _) | (_, Code::Machine) => built / 10 == gpu / 10 && built <= gpu,
            _ => built <= gpu,
        }
    }
}

impl fmt::Display for Target {
    fn fmt(&self, f: &mut fmt::Formatter) -> fmt::Result {
        write!(f, "{}{}", self.code.prefix(), self.arch)
    }
}

/// Machine code for each, and PTX for the newest.
pub fn with_newest_ptx(archs: impl IntoIterator<Item = Arch>) -> Vec<Target> {
    let mut targets = sorted(archs.into_iter().map(Target::machine));
    targets.extend(targets.last().map(|newest| Target::ptx(newest.arch)));
    targets
}

/// Oldest first, each once.
pub fn sorted(targets: impl IntoIterator<Item = Target>) -> Vec<Target> {
    targets.into_iter().collect::<std::collections::BTreeSet<_>>().into_iter().collect()
}

/// An item of a target list.
#[derive(Debug, Clone, Copy, PartialEq)]
pub enum Request {
    Target(Target),
    Native,
    Portable,
    All,
    AllMajor,
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn code_runs_where_nvidia_says_it_does() {
        for (name, gpu, runs) in [
            ("sm_80", 86, true),
            ("sm_86", 80, false),
            ("sm_89", 90, false),
            ("compute_80", 120, true),
            ("compute_90", 89, false),
            ("compute_90a", 100, false),
            ("sm_100a", 103, false),
            ("sm_100f", 103, true),
            ("compute_100f", 120, false),
            ("sm_101", 110, true),
            ("sm_100", 101, false),
        ] {
            let (code, arch) = Code::split(name).unwrap();
            assert_eq!(Target { arch, code, source: arch }.runs_on(Arch::plain(gpu)), runs, "{name} on {gpu}");
        }
    }
}
