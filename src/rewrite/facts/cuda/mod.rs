//! The facts for one nvcc command.

mod include_next;
mod legacy;

use std::ffi::OsString;
use std::path::PathBuf;

use camino::{Utf8Path, Utf8PathBuf};

pub use self::include_next::IncludeNextRepair;
use self::legacy::LegacyFacts;
use super::cuda_libraries::Libraries;
use super::cuda_targets::TargetFacts;
use super::linked_files;
use super::linked_targets::{self, Relocatable};
use super::other_releases::OtherReleases;
use crate::base::error::{ErrorContext, Result};
use crate::catalog::repairs::HOST_COMPILER;
use crate::model::arch::{Target, gencode};
use crate::model::args::nvcc_queries::listed;
use crate::model::args::{Arg, Invocation};
use crate::model::toolchain::Capabilities;
use crate::store::cache::stamp;
use crate::toolkit::cuda::toolkit::Toolkit;
use crate::toolkit::cuda::{cross, nvcc};
use crate::toolkit::host::choice::Host;
use crate::toolkit::{Machine, host};

#[derive(Debug, Clone, Default)]
pub struct CudaFacts {
    pub toolkit: Toolkit,
    pub nvcc: Capabilities,
    pub targets: TargetFacts,
    /// `None` when the choice is switched off.
    pub host: Option<Host>,
    pub libraries: Libraries,
    /// What to do if the command's `-isystem` names the host compiler's own C library.
    pub include_next: Option<IncludeNextRepair>,
    /// The toolkit's `nvtx3` folder, if the headers are only there.
    pub nvtx3: Option<Utf8PathBuf>,
    /// The `-I` directories that lead to the toolkit's own headers. Looked for only if those are being mended.
    pub toolkit_includes: Vec<Vec<u8>>,
    /// The relocatable code that a device link takes in.
    pub relocatable: Vec<Relocatable<Target>>,
    /// The inputs that are objects or libraries by their content too. Looked for only if the command has `-x`.
    pub built_inputs: Vec<OsString>,
    /// The targets that the command spelled out, before any rule.
    pub named_targets: Vec<Target>,
    pub other_releases: OtherReleases,
    /// `None` unless reproducible output is asked for.
    pub reproducible: Option<Reproducible>,
    pub adds_native: bool,
    pub is_legacy: bool,
    /// `None` unless `legacy` has something to give back to this toolkit.
    pub legacy: Option<LegacyFacts>,
    /// The oldest C++ standard that a command may keep.
    pub min_std: Option<u32>,
}

#[derive(Debug, Clone, Default)]
pub struct Reproducible {
    /// The working directory.
    pub directory: PathBuf,
    /// Whether this nvcc has `--frandom-seed`, which 12.4 lacks.
    pub has_seed: bool,
}

impl CudaFacts {
    pub fn gather(machine: &Machine, mut toolkit: Toolkit, nvcc: Capabilities, command: &Invocation) -> Result<Self> {
        let mut host = None;
        if machine.settings.allows(HOST_COMPILER) {
            host = Some(host::choice::choose(machine, &toolkit, command)?);
        }
        if let Some(host) = &host {
            let target_dir = command.last("-target-dir").map(Arg::text);
            toolkit = cross::following(machine, &toolkit, &host.identity.target, target_dir).into_owned();
        }
        let mut reproducible = None;
        if machine.settings.reproducible {
            reproducible = Some(Reproducible::gather(machine, &toolkit, &nvcc)?);
        }
        let mends_headers = host.as_ref().is_some_and(|host| host.repairs.headers.is_some());
        let linked = linked_files::of_nvcc(&machine.context, command);
        Ok(Self {
            reproducible,
            adds_native: machine.settings.add_native,
            is_legacy: machine.settings.legacy,
            legacy: LegacyFacts::gather(machine, &toolkit, command)?,
            min_std: machine.settings.min_std,
            relocatable: if command.has("-nodlink") { Vec::new() } else { linked_targets::cuda(&linked) },
            other_releases: OtherReleases::gather(machine, &nvcc.version, command, &linked),
            built_inputs: if command.has("-x") { linked_files::built_inputs(command) } else { Vec::new() },
            named_targets: gencode::named(command),
            targets: TargetFacts::for_command(machine, &nvcc, command)?,
            libraries: Libraries::gather(machine, &toolkit, host.as_ref(), command)?,
            include_next: IncludeNextRepair::gather(machine, host.as_ref(), command)?,
            nvtx3: moved_nvtx_headers(&toolkit),
            toolkit_includes: if mends_headers { toolkit_includes(&toolkit, command) } else { Vec::new() },
            toolkit,
            nvcc,
            host,
        })
    }
}

impl Reproducible {
    fn gather(machine: &Machine, toolkit: &Toolkit, nvcc: &Capabilities) -> Result<Self> {
        let seed = nvcc::arity(machine, &toolkit.compiler, &toolkit.identity, &nvcc.version, "-frandom-seed")?;
        let directory = std::env::current_dir().context("find the working directory")?;
        Ok(Self { directory, has_seed: seed.is_some() })
    }
}

/// The `nvtx3` folder that holds `nvToolsExt.h`, unless the header is still in its old place too.
fn moved_nvtx_headers(toolkit: &Toolkit) -> Option<Utf8PathBuf> {
    let has_header = |dir: &Utf8PathBuf| dir.join("nvToolsExt.h").exists();
    let include_dirs = toolkit.include_dirs();
    if include_dirs.iter().any(has_header) {
        return None;
    }
    include_dirs.iter().map(|dir| dir.join("nvtx3")).find(has_header)
}

/// The command's `-I` directories in which `crt/math_functions.h` is the toolkit's own file.
fn toolkit_includes(toolkit: &Toolkit, command: &Invocation) -> Vec<Vec<u8>> {
    let header_in = |dir: &Utf8Path| stamp(&dir.join("crt/math_functions.h"));
    let toolkits_header = header_in(&toolkit.include);
    if toolkits_header.is_none() {
        return Vec::new();
    }
    let mut dirs = listed(command, "-I");
    dirs.retain(|dir| str::from_utf8(dir).is_ok_and(|dir| header_in(dir.into()) == toolkits_header));
    dirs
}
