//! Which of a link's libraries the linker would miss, and where they are.

use std::ffi::OsString;

use camino::Utf8PathBuf;

use crate::base::error::Result;
use crate::base::files;
use crate::model::args::Invocation;
use crate::model::args::nvcc_queries::{Phase, link_values, phase};
use crate::toolkit::Machine;
use crate::toolkit::discover::host_choice::Host;
use crate::toolkit::discover::libraries::{self, is_linkable};
use crate::toolkit::discover::toolkit::Toolkit;
use crate::toolkit::probe::generated::{self, DRIVER_LIBRARIES, DriverLibrary};

pub const NVTX: &str = "nvToolsExt";

#[derive(Debug, Clone, Default)]
pub struct Libraries {
    /// The toolkit's directories of headers and of libraries.
    pub include_dirs: Vec<Utf8PathBuf>,
    pub lib_dirs: Vec<Utf8PathBuf>,
    /// A directory that gives versioned libraries their plain names.
    pub names: Option<Utf8PathBuf>,
    /// Directories with a stand-in for each driver library.
    pub driver_dirs: Vec<Utf8PathBuf>,
    /// The toolkit's directories from which the program will load something.
    pub loaded_from: Vec<Utf8PathBuf>,
    pub lacks_nvtx: bool,
    /// Paths to the NVTX library at which there is none.
    pub absent_nvtx: Vec<OsString>,
}

impl Libraries {
    pub fn gather(machine: &Machine, toolkit: &Toolkit, host: Option<&Host>, command: &Invocation) -> Result<Self> {
        let mut found = Self { include_dirs: toolkit.include_dirs(), lib_dirs: toolkit.lib_dirs(), ..Self::default() };
        if phase(command) != Phase::Link {
            return Ok(found);
        }
        let shared_runtime = command.last("-cudart").is_some_and(|arg| arg.text() == "shared");
        let wanted = crate::base::text::unique(
            link_values(command, "-l").into_iter().chain(shared_runtime.then(|| "cudart".into())),
        );
        let named_dirs: Vec<_> =
            link_values(command, "-L").iter().filter_map(|dir| files::absolute(dir.as_ref())).collect();
        let searched = [&named_dirs[..], &found.lib_dirs].concat();
        let by_default = [machine.context.search_path("LIBRARY_PATH"), libraries::system_dirs(machine)].concat();
        let wheels = named_dirs.iter().filter(|dir| dir.as_str().contains("/nvidia/"));
        let homes: Vec<_> = wheels.chain(&found.lib_dirs).cloned().collect();
        let mut names = Vec::new();
        for name in &wanted {
            let is_missing = !is_linkable(&searched, name);
            if let Some(library) = DRIVER_LIBRARIES.iter().find(|library| library.name == name) {
                found.driver_dirs.extend(if is_missing {
                    driver_dir(machine, toolkit, host, &by_default, library)?
                } else {
                    None
                });
            } else if let Some(library) = homes.iter().find_map(|dir| libraries::versioned(dir, name)) {
                found.loaded_from.push(files::parent(&library).into());
                names.extend(is_missing.then(|| (format!("lib{name}.so"), library)));
            } else if name == NVTX {
                found.lacks_nvtx = is_missing && !is_linkable(&by_default, name);
            }
        }
        found.names = (!names.is_empty()).then(|| generated::links(machine, &names)).transpose()?;
        let is_absent_nvtx = |path: &Utf8PathBuf| files::name(path).starts_with("libnvToolsExt.so") && !path.exists();
        found.absent_nvtx =
            command.inputs().map(|input| input.text().into()).filter(is_absent_nvtx).map(Into::into).collect();
        Ok(found)
    }
}

/// The toolkit's stubs, else the driver's own library under its plain name, else a stub made here.
fn driver_dir(
    machine: &Machine,
    toolkit: &Toolkit,
    host: Option<&Host>,
    by_default: &[Utf8PathBuf],
    library: &DriverLibrary,
) -> Result<Option<Utf8PathBuf>> {
    let name = library.name;
    if is_linkable(&[toolkit.stubs()], name) {
        return Ok(Some(toolkit.stubs()));
    }
    // Conda's compilers do not search the system's directories, so even a plain name there gets a link.
    let plain = format!("lib{name}.so");
    let installed = libraries::from_driver(machine, name)
        .or_else(|| by_default.iter().map(|dir| dir.join(&plain)).find(|path| path.exists()));
    match (installed, host) {
        (Some(library), _) => generated::links(machine, &[(plain, library)]).map(Some),
        (None, Some(host)) => Ok(generated::driver_stub(machine, library, &toolkit.include_dirs(), &host.path)?
            .map(|stub| files::parent(&stub).into())),
        (None, None) => Ok(None),
    }
}
