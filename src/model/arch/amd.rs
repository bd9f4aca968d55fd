//! AMD's targets: a processor, and features such as `:xnack+`.

use std::fmt;

use super::dialects::{LIST_LIMIT, items};
use crate::base::error::{Error, Result};
use crate::base::text::{join, unique};

#[derive(Debug, Clone, PartialEq, Eq, Hash)]
pub struct Gfx(String);

#[derive(Debug, Clone, PartialEq)]
pub enum Request {
    Target(Gfx),
    Native,
    Portable,
}

/// Widely deployed processors, in the order tried for a machine with no GPU.
const COMMON: [&str; 8] = ["gfx90a", "gfx942", "gfx950", "gfx908", "gfx906", "gfx1030", "gfx1100", "gfx1201"];

impl Gfx {
    pub fn processor(&self) -> &str {
        self.0.split(':').next().unwrap_or_default()
    }

    /// From the kernel's `gfx_target_version`: 90010 is gfx90a.
    pub fn from_version(number: u32) -> Self {
        Self(format!("gfx{}{:x}{:x}", number / 10000, number / 100 % 100, number % 100))
    }

    pub fn parse(name: &str) -> Result<Self> {
        let gfx = Self(name.to_lowercase());
        let is_processor = |digits: &str| match digits.strip_suffix("-generic") {
            Some(family) => family.split('-').all(|part| part.parse::<u8>().is_ok()),
            None => {
                (3..=4).contains(&digits.len())
                    && digits.starts_with(|c: char| c.is_ascii_digit())
                    && digits.chars().all(|c| c.is_ascii_hexdigit())
            }
        };
        let is_feature = |feature: &str| {
            feature
                .strip_suffix(['+', '-'])
                .is_some_and(|name| !name.is_empty() && name.chars().all(|c| c.is_ascii_lowercase()))
        };
        let is_target = (gfx.is_portable_ir() || gfx.processor().strip_prefix("gfx").is_some_and(is_processor))
            && gfx.0.split(':').skip(1).all(is_feature);
        is_target.then_some(gfx).ok_or_else(|| {
            Error::new(format!("`{name}` is not an AMD GPU target"))
                .fix("write targets such as gfx90a, gfx942:xnack+ or native")
        })
    }

    /// SPIR-V, which the runtime compiles for whatever GPU it finds.
    fn is_portable_ir(&self) -> bool {
        self.0 == "amdgcnspirv"
    }

    pub fn runs_on(&self, gpu: &Gfx) -> bool {
        let family = self.processor().strip_suffix("-generic").map(|family| family.replace('-', ""));
        // gfx9-generic leaves out the Instinct processors, and gfx94x has a family of its own.
        let is_member = |family: String| {
            gpu.0.starts_with(&family)
                && (family != "gfx9"
                    || (gpu.0.starts_with("gfx90") && !["gfx908", "gfx90a"].contains(&gpu.processor())))
        };
        self.is_portable_ir() || self.processor() == gpu.processor() || family.is_some_and(is_member)
    }
}

impl fmt::Display for Gfx {
    fn fmt(&self, f: &mut fmt::Formatter) -> fmt::Result {
        f.write_str(&self.0)
    }
}

pub fn parse(list: &str) -> Result<Vec<Request>> {
    let list = list.replace(['"', '\''], "").replace("--offload-arch=", "");
    if items(&list).nth(LIST_LIMIT).is_some() {
        return Err(Error::new(format!("the list is past the limit of {LIST_LIMIT} items")));
    }
    let request = |item: &str| match item.to_lowercase().as_str() {
        "native" => Ok(Request::Native),
        "portable" | "all" => Ok(Request::Portable),
        _ => Gfx::parse(item).map(Request::Target),
    };
    if items(&list).next().is_none() {
        request(&list).map(|request| vec![request])
    } else {
        items(&list).map(request).collect()
    }
}

/// A compiler's processors and the machine's GPUs.
#[derive(Debug, Clone, Default)]
pub struct Hardware {
    /// Those that the compiler knows and that have device libraries.
    pub supported: Vec<String>,
    pub gpus: Vec<Gfx>,
    /// Why no GPU was seen, if something failed.
    pub trouble: Option<String>,
}

impl Hardware {
    fn common(&self) -> impl Iterator<Item = Gfx> {
        let known = COMMON.into_iter().filter(|name| self.supported.iter().any(|known| known == name));
        known.map(|name| Gfx(name.into()))
    }

    /// The targets to build, and how they differ from the request.
    pub fn fit(&self, requests: &[Request]) -> Result<(Vec<Gfx>, Vec<String>)> {
        let mut losses = Vec::new();
        let mut expand = |request: &Request| match request {
            Request::Target(gfx) => vec![gfx.clone()],
            Request::Portable => self.common().collect(),
            Request::Native if !self.gpus.is_empty() => self.gpus.clone(),
            Request::Native => {
                let fallback = self.common().next().or_else(|| self.supported.last().cloned().map(Gfx));
                let trouble = self.trouble.as_ref().map(|trouble| format!(" ({trouble})")).unwrap_or_default();
                losses.extend(fallback.iter().map(|gfx| {
                    format!("no AMD GPU found{trouble}: building for {gfx}; set GPUSHIM_HIP_ARCH to choose")
                }));
                fallback.into_iter().collect()
            }
        };
        let wanted = unique(requests.iter().flat_map(&mut expand));
        let (kept, dropped): (Vec<_>, Vec<_>) = wanted
            .into_iter()
            .partition(|gfx| gfx.is_portable_ir() || self.supported.iter().any(|known| known == gfx.processor()));
        if kept.is_empty() {
            let cause = format!(
                "this ROCm cannot build for {}: its compiler and device libraries have {}",
                join(&dropped, ", "),
                self.supported.join(" ")
            );
            return Err(Error::new(cause).fix("use a newer ROCm, or name one of those in GPUSHIM_HIP_ARCH"));
        }
        losses.extend(
            (!dropped.is_empty()).then(|| {
                format!("dropped {}, which this ROCm's compiler or device libraries lack", join(&dropped, ", "))
            }),
        );
        Ok((kept, unique(losses)))
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn lists_are_read_as_people_type_them() {
        let clean = parse("gfx90a:sramecc+:xnack-;gfx10-3-generic;native").unwrap();
        assert_eq!(parse(" \"GFX90A:sramecc+:XNACK-, --offload-arch=gfx10-3-generic\r\n\r\nNative\"").unwrap(), clean);
        for bad in ["gfx9", "gfx90a:xnack", "sm_80", "gfx90a;90a", ";", "gfx90a$(x)"] {
            assert!(parse(bad).unwrap_err().cause.contains("is not an AMD GPU target"), "{bad}");
        }
    }

    #[test]
    fn kernel_versions_and_generic_targets() {
        assert_eq!(join([90010, 90402, 100300, 110501].map(Gfx::from_version), " "), "gfx90a gfx942 gfx1030 gfx1151");
        let runs = |built, gpu| Gfx::parse(built).unwrap().runs_on(&Gfx::parse(gpu).unwrap());
        assert!(
            runs("gfx90a:xnack+", "gfx90a") && runs("gfx10-3-generic", "gfx1032") && runs("gfx9-generic", "gfx906")
        );
        assert!(!runs("gfx1030", "gfx1032") && !runs("gfx9-generic", "gfx90a"));
    }
}
