//! Tries one host compiler, repairing it step by step until the trial compile passes.

use std::collections::BTreeSet;

use camino::{Utf8Path, Utf8PathBuf};

use super::gcc_installs::{self, GccInstall};
use super::toolkit::Toolkit;
use crate::base::error::Result;
use crate::base::files;
use crate::model::args::Arg;
use crate::model::args::lists::{path_option, to_host};
use crate::toolkit::Machine;
use crate::toolkit::probe::generated;
use crate::toolkit::probe::host::{self, Identity};
use crate::toolkit::probe::trial::{self, Fault, Trial};

/// Rule names, since a repair that is switched off must not be counted on.
pub const ALLOW_UNSUPPORTED: &str = "allow-unsupported";
pub const LIBSTDCXX: &str = "libstdcxx";
pub const GLIBC_HEADERS: &str = "glibc-headers";

#[derive(Debug, Clone, Default, PartialEq)]
pub struct Repairs {
    pub allow_unsupported: bool,
    /// Flags that give clang a C++ library that nvcc can read.
    pub library_flags: Vec<String>,
    /// The private include tree, and the functions mended in it.
    pub headers: Option<(Utf8PathBuf, BTreeSet<String>)>,
}

pub struct HostTrial<'a> {
    pub machine: &'a Machine,
    pub toolkit: &'a Toolkit,
    /// The command's own flags that choose a target or a library.
    pub host_flags: Vec<String>,
    /// The command's own nvcc options that bear on the host compiler.
    pub nvcc_args: Vec<Arg>,
    /// The user has taken charge of the compiler and its C++ library.
    pub is_hands_off: bool,
}

impl HostTrial<'_> {
    /// The repairs that make the compiler work, or why none do.
    pub fn repair(&self, compiler: &Utf8Path, identity: &Identity) -> Result<Result<Repairs, String>> {
        let mut repairs = Repairs::default();
        let mut libraries = None;
        let mut first_complaint = None;
        let allows = |rule| self.machine.settings.allows(rule);
        while let Some(failure) = self.trial(compiler, identity, &repairs)? {
            let complaint = first_complaint.get_or_insert(failure.message);
            let mended = repairs.headers.as_ref().map(|(_, functions)| functions.clone()).unwrap_or_default();
            match failure.fault {
                Fault::Version if !repairs.allow_unsupported && allows(ALLOW_UNSUPPORTED) => {
                    repairs.allow_unsupported = true
                }
                Fault::Declarations(clashing)
                    if !clashing.iter().all(|name| mended.contains(name)) && allows(GLIBC_HEADERS) =>
                {
                    let functions = mended.into_iter().chain(clashing).collect();
                    repairs.headers =
                        Some((generated::mended_headers(self.machine, &self.headers(), &functions)?, functions));
                }
                _ => match libraries.get_or_insert_with(|| self.other_libraries(compiler, identity).into_iter()).next()
                {
                    // Another library may come with another glibc.
                    Some(flags) => (repairs.library_flags, repairs.headers) = (flags, None),
                    None => return Ok(Err(format!("{}: {complaint}", identity.describe()))),
                },
            }
        }
        Ok(Ok(repairs))
    }

    fn headers(&self) -> Vec<Utf8PathBuf> {
        // CUDA 12's wheels keep crt/ apart from the runtime's headers.
        let crt = Some(self.toolkit.top.join("include/crt")).filter(|_| !self.toolkit.include.join("crt").exists());
        self.toolkit.headers_in(&self.toolkit.include).into_iter().chain(crt).collect()
    }

    fn trial(&self, compiler: &Utf8Path, identity: &Identity, repairs: &Repairs) -> Result<Option<trial::Failure>> {
        let flags = [&self.host_flags[..], &repairs.library_flags].concat();
        let repaired =
            if repairs.library_flags.is_empty() { None } else { host::identify(self.machine, compiler, &flags)?.ok() };
        let mut arguments = vec![Arg::option("-ccbin", compiler)];
        arguments.extend(self.nvcc_args.iter().cloned());
        arguments.extend(repairs.allow_unsupported.then(|| Arg::flag("-allow-unsupported-compiler")));
        arguments.extend((!flags.is_empty()).then(|| to_host(&flags)));
        arguments.extend(repairs.headers.iter().map(|(tree, _)| path_option("-I", tree.as_str())));
        if self.toolkit.include_is_unknown_to_nvcc() {
            arguments.push(path_option("-I", self.toolkit.include.as_str()));
        }
        // Another libstdc++ can compile and still not link.
        let links = repairs.library_flags.iter().any(|flag| flag.starts_with("--gcc-"));
        arguments.extend(links.then(|| path_option("-L", self.toolkit.lib.as_str())));
        let identity = (self.toolkit.identity.as_str(), repaired.as_ref().unwrap_or(identity).fingerprint.as_str());
        trial::compile(self.machine, &Trial { nvcc: &self.toolkit.compiler, identity, arguments, links })
    }

    /// For clang: libstdc++ in place of its default, then each older libstdc++, those for its own C library first.
    fn other_libraries(&self, compiler: &Utf8Path, identity: &Identity) -> Vec<Vec<String>> {
        let has_chosen_gcc = self.host_flags.iter().any(|flag| flag.starts_with("--gcc-"));
        if !identity.is_clang || self.is_hands_off || !self.machine.settings.allows(LIBSTDCXX) {
            return Vec::new();
        }
        let switch: Vec<_> = identity.libstdcxx.is_none().then(|| "-stdlib=libstdc++".to_owned()).into_iter().collect();
        let own_prefix = files::parent(files::parent(identity.backend.as_deref().unwrap_or(compiler)));
        let mut installs = gcc_installs::all(&self.machine.settings, &[own_prefix, &self.toolkit.top], identity.cpu());
        let is_older =
            |install: &GccInstall| identity.libstdcxx.is_none_or(|current| install.version.major() < current);
        installs.retain(|install| !has_chosen_gcc && is_older(install) && install.headers().is_some());
        let is_foreign = |install: &GccInstall| install.target.contains("conda") != identity.target.contains("conda");
        installs.sort_by_key(is_foreign);
        let has_chosen_sysroot = self.host_flags.iter().any(|flag| flag.starts_with("--sysroot"));
        let flags = |install: &GccInstall| {
            let choice = install.clang_flag(self.machine, &identity.version).ok()?;
            let sysroot =
                (is_foreign(install) && !has_chosen_sysroot).then(|| format!("--sysroot={}", install.sysroot()));
            Some(switch.iter().cloned().chain([choice]).chain(sysroot).collect())
        };
        crate::base::text::unique(
            Some(switch.clone()).filter(|flags| !flags.is_empty()).into_iter().chain(installs.iter().filter_map(flags)),
        )
    }
}
