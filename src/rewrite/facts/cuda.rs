//! The facts for one nvcc command.

use camino::{Utf8Path, Utf8PathBuf};

use super::cuda_libraries::Libraries;
use super::cuda_targets::TargetFacts;
use crate::base::error::{ErrorContext, Result};
use crate::model::arch::Target;
use crate::model::args::Invocation;
use crate::model::args::nvcc_queries::listed;
use crate::toolkit::discover::host_choice::{self, Host};
use crate::toolkit::discover::toolkit::Toolkit;
use crate::toolkit::probe::cache::stamp;
use crate::toolkit::probe::nvcc::Capabilities;
use crate::toolkit::{Machine, probe};

pub const HOST_COMPILER: &str = "host-compiler";

#[derive(Debug, Clone, Default)]
pub struct CudaFacts {
    pub toolkit: Toolkit,
    pub nvcc: Capabilities,
    pub targets: TargetFacts,
    /// `None` when the choice is switched off.
    pub host: Option<Host>,
    pub libraries: Libraries,
    /// The toolkit's `nvtx3` folder, if the headers are only there.
    pub nvtx3: Option<Utf8PathBuf>,
    /// The `-I` directories that lead to the toolkit's own headers. Looked for only if those are being mended.
    pub toolkit_includes: Vec<Vec<u8>>,
    /// The targets of each relocatable object in a link that names none.
    pub linked_targets: Vec<Vec<Target>>,
    /// `None` unless reproducible output is asked for.
    pub reproducible: Option<Reproducible>,
}

#[derive(Debug, Clone, Default)]
pub struct Reproducible {
    /// The working directory.
    pub directory: std::path::PathBuf,
    pub has_seed: bool,
}

impl CudaFacts {
    pub fn gather(machine: &Machine, toolkit: Toolkit, nvcc: Capabilities, command: &Invocation) -> Result<Self> {
        let host = machine
            .settings
            .allows(HOST_COMPILER)
            .then(|| host_choice::choose(machine, &toolkit, command))
            .transpose()?;
        let includes = toolkit.include_dirs();
        let nvtx3 = includes.iter().map(|dir| dir.join("nvtx3")).find(|dir| dir.join("nvToolsExt.h").exists());
        let is_mending = host.as_ref().is_some_and(|host| host.repairs.headers.is_some());
        let reproducible = || {
            let seed =
                probe::nvcc::arity(machine, &toolkit.compiler, &toolkit.identity, &nvcc.version, "-frandom-seed")?;
            Result::<_>::Ok(Reproducible {
                directory: std::env::current_dir().context("find the working directory")?,
                has_seed: seed.is_some(),
            })
        };
        Ok(Self {
            reproducible: machine.settings.reproducible.then(reproducible).transpose()?,
            linked_targets: super::linked_targets::gather(command),
            targets: TargetFacts::gather(machine, &nvcc)?,
            libraries: Libraries::gather(machine, &toolkit, host.as_ref(), command)?,
            nvtx3: nvtx3.filter(|_| !includes.iter().any(|dir| dir.join("nvToolsExt.h").exists())),
            toolkit_includes: if is_mending { toolkit_includes(&toolkit, command) } else { Vec::new() },
            toolkit,
            nvcc,
            host,
        })
    }
}

fn toolkit_includes(toolkit: &Toolkit, command: &Invocation) -> Vec<Vec<u8>> {
    let header = |dir: &Utf8Path| stamp(&dir.join("crt/math_functions.h"));
    let own = header(&toolkit.include);
    let mut dirs = listed(command, "-I");
    dirs.retain(|dir| str::from_utf8(dir).is_ok_and(|dir| own.is_some() && header(dir.into()) == own));
    dirs
}
