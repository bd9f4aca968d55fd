//! GCC installations whose C++ library clang can use.

use camino::{Utf8Path, Utf8PathBuf};

use crate::base::error::Result;
use crate::base::files;
use crate::base::version::Version;
use crate::settings::config::Settings;
use crate::toolkit::Machine;
use crate::toolkit::probe::generated;

#[derive(Debug, Clone, PartialEq)]
pub struct GccInstall {
    /// `PREFIX/lib/gcc/TARGET/VERSION`.
    pub dir: Utf8PathBuf,
    pub prefix: Utf8PathBuf,
    pub target: String,
    pub version: Version,
}

impl GccInstall {
    /// The root of the C library that it was built for.
    pub fn sysroot(&self) -> Utf8PathBuf {
        Some(self.prefix.join(&self.target).join("sysroot")).filter(|dir| dir.exists()).unwrap_or_else(|| "/".into())
    }

    /// The flag that makes clang use it.
    pub fn clang_flag(&self, machine: &Machine, clang: &Version) -> Result<String> {
        Ok(match clang.major() {
            16.. => format!("--gcc-install-dir={}", self.dir),
            _ => format!("--gcc-toolchain={}", generated::gcc_prefix(machine, &self.dir)?),
        })
    }

    /// Its C++ headers, if they are installed.
    pub fn headers(&self) -> Option<Utf8PathBuf> {
        let versioned = format!("include/c++/{}", files::name(&self.dir));
        let places = [
            self.dir.join("include/c++"),
            self.dir.join(format!("include/g++-v{}", self.version.major())),
            self.prefix.join(&self.target).join(&versioned),
            self.prefix.join(&versioned),
        ];
        places.into_iter().find(|dir| dir.join("cmath").exists())
    }
}

/// Where Red Hat's and others' side-by-side compilers live.
pub fn side_prefixes(settings: &Settings) -> Vec<Utf8PathBuf> {
    let toolsets = ["gcc-toolset-", "devtoolset-"]
        .into_iter()
        .flat_map(|name| files::versioned_children(&settings.system_path("opt/rh"), name));
    toolsets.map(|toolset| toolset.join("root/usr")).collect()
}

/// The installations for `cpu` under the system's prefixes and `more`, newest first.
pub fn all(settings: &Settings, more: &[&Utf8Path], cpu: &str) -> Vec<GccInstall> {
    let prefixes = ["usr", "usr/local"].map(|dir| settings.system_path(dir)).into_iter().chain(side_prefixes(settings));
    let mut installs = Vec::new();
    for prefix in crate::base::text::unique(prefixes.chain(more.iter().map(Into::into))) {
        let targets = ["lib/gcc", "lib64/gcc"].into_iter().flat_map(|lib| files::children(&prefix.join(lib)));
        for target in targets.filter(|target| files::name(target).starts_with(cpu)) {
            for dir in files::children(&target).into_iter().filter(|dir| dir.join("crtbegin.o").exists()) {
                if let Ok(version) = files::name(&dir).parse() {
                    installs.push(GccInstall {
                        dir,
                        prefix: prefix.clone(),
                        target: files::name(&target).into(),
                        version,
                    });
                }
            }
        }
    }
    installs.sort_by(|a, b| b.version.cmp(&a.version));
    installs
}
