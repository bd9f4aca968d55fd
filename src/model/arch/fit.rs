//! Fits requested targets to what a toolkit can build.

use super::{Arch, Code, Request, Target, with_newest_ptx};
use crate::base::error::{Error, Result};
use crate::base::text::{join, unique};
use crate::base::version::Version;

/// A toolkit's targets and the machine's GPUs.
#[derive(Debug, Clone, Default)]
pub struct Hardware {
    pub toolkit_version: Version,
    /// Oldest first.
    pub supported: Vec<Arch>,
    pub gpus: Vec<Arch>,
}

#[derive(Debug, Default, PartialEq)]
pub struct Fitted {
    pub targets: Vec<Target>,
    /// How the result differs from the request, other than by a new name.
    pub losses: Vec<String>,
}

impl Hardware {
    fn plain(&self) -> impl DoubleEndedIterator<Item = Arch> {
        self.supported.iter().copied().filter(|arch| arch.is_plain())
    }

    fn oldest(&self) -> Arch {
        self.plain().next().unwrap_or(Arch::TURING)
    }

    fn toolkit(&self) -> String {
        let (major, minor) = self.toolkit_version.release();
        format!("CUDA {major}.{minor}")
    }

    /// What to build with no GPU to go by.
    pub fn fallback(&self) -> Arch {
        self.oldest().max(Arch::TURING)
    }

    pub fn expand(&self, requests: &[Request]) -> Vec<Target> {
        let expand = |request: &Request| match request {
            Request::Target(target) => vec![*target],
            Request::Native if self.gpus.is_empty() => with_newest_ptx([self.fallback()]),
            Request::Native => with_newest_ptx(self.gpus.iter().copied()),
            Request::Portable => self.each_family(Arch::TURING),
            Request::AllMajor => self.each_family(self.oldest()),
            Request::All => {
                let ptx = self.each_family(self.oldest()).pop();
                self.plain().map(Target::machine).chain(ptx).collect()
            }
        };
        unique(requests.iter().flat_map(expand))
    }

    /// The oldest member of each family, whose machine code runs on the others.
    fn each_family(&self, from: Arch) -> Vec<Target> {
        let mut archs: Vec<_> = self.plain().filter(|arch| *arch >= from).collect();
        archs.dedup_by_key(|arch| arch.major());
        with_newest_ptx(archs)
    }

    fn renamed(&self, arch: Arch) -> Arch {
        arch.other_name()
            .filter(|other| !self.supported.contains(&arch) && self.supported.contains(other))
            .unwrap_or(arch)
    }

    pub fn fit(&self, requested: &[Target]) -> Result<Fitted> {
        let mut fitted = Fitted::default();
        let (mut too_old, mut too_new) = (Vec::new(), Vec::new());
        for target in requested {
            let mut target = Target { arch: self.renamed(target.arch), source: self.renamed(target.source), ..*target };
            if target.arch.number < self.oldest().number {
                too_old.push(target);
            } else if !self.supported.contains(&target.arch) {
                too_new.push(target);
            } else {
                if target.source < self.oldest() {
                    fitted.losses.push(format!(
                        "{target} is built from compute_{} in place of compute_{}",
                        self.oldest(),
                        target.source
                    ));
                    target.source = self.oldest();
                }
                fitted.targets.push(target);
            }
        }
        self.settle_old(&too_old, &too_new, &mut fitted)?;
        self.settle_new(&too_new, &mut fitted)?;
        fitted.targets = unique(fitted.targets);
        Ok(fitted)
    }

    fn is_local(&self, target: &Target) -> bool {
        let as_machine_code = Target::machine(target.arch);
        target.arch.is_plain() && self.gpus.iter().any(|gpu| as_machine_code.runs_on(*gpu))
    }

    fn settle_old(&self, too_old: &[Target], too_new: &[Target], fitted: &mut Fitted) -> Result<()> {
        let Some(newest) = too_old.iter().map(|target| target.arch).max() else { return Ok(()) };
        let (toolkit, oldest, names) = (self.toolkit(), self.oldest(), join(too_old, ", "));
        if let Some(gpu) = self.gpus.iter().max().filter(|gpu| **gpu < oldest) {
            return Err(Error::new(format!(
                "{toolkit} cannot build for this machine's GPU, sm_{gpu}: its oldest target is sm_{oldest}"
            ))
            .fix(get_toolkit_for(*gpu)));
        }
        if !fitted.targets.is_empty() || too_new.iter().any(|target| self.is_local(target)) {
            fitted.losses.push(format!("dropped {names}, which {toolkit} no longer supports"));
        } else if too_old.iter().any(|target| target.code != Code::Machine) {
            fitted.targets.extend(too_old.iter().map(|target| Target {
                arch: oldest,
                source: oldest,
                code: target.code,
            }));
            fitted.losses.push(format!("raised {names} to sm_{oldest}, the oldest that {toolkit} supports"));
        } else {
            return Err(self.unsupported(newest));
        }
        Ok(())
    }

    fn settle_new(&self, too_new: &[Target], fitted: &mut Fitted) -> Result<()> {
        let Some(first) = too_new.first() else { return Ok(()) };
        let has_variant = too_new.iter().find(|target| !target.arch.is_plain());
        // `-arch=sm_120a` brings plain PTX along, which is no second target.
        let is_own_ptx = |kept: &Target| {
            kept.code == Code::Ptx && has_variant.is_some_and(|variant| variant.arch.number == kept.arch.number)
        };
        let is_local = too_new.iter().any(|target| self.is_local(target) && !is_own_ptx(target));
        if fitted.targets.iter().all(is_own_ptx) && !is_local {
            return Err(self.unsupported(has_variant.unwrap_or(first).arch));
        }
        // PTX runs only on GPUs at least as new as itself.
        let below = |target: &Target| self.plain().rfind(|arch| arch.number <= target.arch.number);
        let stand_ins = unique(too_new.iter().filter_map(below).map(Target::ptx));
        fitted.losses.push(format!(
            "{} does not know {}: embedding {} for the driver to compile",
            self.toolkit(),
            join(too_new, ", "),
            join(&stand_ins, ", ")
        ));
        fitted.targets.extend(stand_ins);
        Ok(())
    }

    /// Worded like nvcc's own message, which configure scripts look for.
    fn unsupported(&self, arch: Arch) -> Error {
        let known = join(self.plain(), " ");
        Error::new(format!("Unsupported gpu architecture 'compute_{arch}': {} builds for {known}", self.toolkit()))
            .fix(get_toolkit_for(arch))
    }
}

/// The newest toolkit that has an old target, or the first tested one that has a new target.
pub fn toolkit_for(arch: Arch) -> &'static str {
    match arch.number {
        ..30 => "8.0",
        30..35 => "10.2",
        35..50 => "11.8",
        50..=87 | 89 | 90 | 100 | 101 | 103 | 120 | 121 => "12.9",
        _ => "13",
    }
}

fn get_toolkit_for(arch: Arch) -> String {
    let version = toolkit_for(arch);
    format!("use CUDA {version}: gpushim setup cuda {version} && export GPUSHIM_NVCC={version}")
}

#[cfg(test)]
impl Hardware {
    pub fn sample(version: &str, gpus: &[u16]) -> Self {
        let supported = match version {
            "12.4" => "50 52 60 61 70 75 80 86 89 90 90a",
            "12.9" => "50 52 60 61 70 75 80 86 89 90 90a 100 100a 100f 101 103 120 120a 121",
            _ => "75 80 86 89 90 90a 100 100a 100f 103 110 120 120a 121",
        };
        let supported = supported.split(' ').map(|arch| arch.parse().unwrap()).collect();
        Self {
            toolkit_version: version.parse().unwrap(),
            supported,
            gpus: gpus.iter().map(|number| Arch::plain(*number)).collect(),
        }
    }
}

#[cfg(test)]
mod tests {
    use super::*;
    use crate::model::arch::dialects::Dialect;
    use crate::model::arch::dialects::parse;

    fn fit(version: &str, gpus: &[u16], list: &str) -> Result<(String, bool)> {
        let hardware = Hardware::sample(version, gpus);
        let fitted = hardware.fit(&hardware.expand(&parse(list, Dialect::Any)?))?;
        Ok((join(fitted.targets, " "), !fitted.losses.is_empty()))
    }

    #[test]
    fn the_repair_table() {
        for (version, gpus, list, targets, aloud) in [
            ("13.2", &[][..], "52;70;80-real", "sm_80", true),
            ("13.2", &[], "60", "sm_75 compute_75", true),
            ("13.2", &[], "60-virtual", "compute_75", true),
            ("13.2", &[], "compute_70:sm_80", "sm_80", true),
            ("13.2", &[61, 86], "native", "sm_86 compute_86", true),
            ("12.4", &[], "80-real;100a-real;120", "sm_80 compute_90", true),
            ("12.4", &[120], "120-real", "compute_90", true),
            ("12.4", &[86, 120], "native", "sm_86 compute_90", true),
            ("13.2", &[107], "native", "compute_103", true),
            ("13.2", &[], "101-real", "sm_110", false),
            ("12.9", &[110], "native", "sm_101 compute_101", false),
            ("12.4", &[], "native", "sm_75 compute_75", false),
            ("13.2", &[], "portable", "sm_75 sm_80 sm_90 sm_100 sm_110 sm_120 compute_120", false),
            ("12.4", &[], "all-major", "sm_50 sm_60 sm_70 sm_80 sm_90 compute_90", false),
        ] {
            assert_eq!(fit(version, gpus, list), Ok((targets.into(), aloud)), "{list} on {version}");
        }
    }

    #[test]
    fn what_cannot_be_mended_names_a_toolkit() {
        for (version, gpus, list, toolkit) in [
            ("13.2", &[][..], "70-real", "12.9"),
            ("13.2", &[61], "native", "12.9"),
            ("13.2", &[61], "-arch=sm_60", "12.9"),
            ("12.4", &[], "35-real", "11.8"),
            ("12.4", &[89], "120", "12.9"),
            ("12.4", &[120], "-arch=sm_120a", "12.9"),
            ("12.4", &[100], "100f-real", "12.9"),
            ("12.4", &[], "-arch=sm_80a", "12.9"),
        ] {
            let fix = fit(version, gpus, list).unwrap_err().fix.unwrap();
            assert!(fix.contains(&format!("setup cuda {toolkit}")), "{list}: {fix}");
        }
    }
}
