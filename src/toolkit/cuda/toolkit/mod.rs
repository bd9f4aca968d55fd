//! A CUDA toolkit's parts, whatever its layout.

mod layout;

use camino::{Utf8Path, Utf8PathBuf};

use super::{hpc_sdk, nvcc};
use crate::base::cpu::Cpu;
use crate::base::error::Result;
use crate::base::{digest, files, text};
use crate::catalog::components::{COMPONENTS, Component, released_apart};
use crate::catalog::cuda_files;
use crate::model::toolchain::Capabilities;
pub use crate::model::toolchain::{Layout, Toolkit};
use crate::store::cache::stamp;
use crate::toolkit::root::record;
use crate::toolkit::{Machine, libraries, programs};

/// Whether a supplement is a product of its own. A project may well bring its own copy of such a one, which then has to
/// win. Any other stands for a part of the toolkit, and must not lose to the copy that a system's other CUDA has.
pub fn is_released_apart(prefix: &Utf8Path) -> bool {
    released_apart().any(|component| component.name == files::name(prefix))
}

impl Toolkit {
    /// The toolkit that `program` belongs to or leads to, or why there is none.
    pub fn of(machine: &Machine, program: &Utf8Path) -> Result<Self, String> {
        if !files::is_executable(program) {
            let top = files::parent(files::parent(program));
            let reason = if top.exists() { "no nvcc there" } else { "no such directory" };
            return Err(reason.into());
        }
        if programs::is_gpushim(program) {
            return Self::of(machine, &record::stands_for(program, |record| record.nvcc).map_err(|it| it.cause)?);
        }
        if let Some(compiler) = files::link_chain(program).find_map(|path| real_compiler(machine, path)) {
            return Self::around(files::parent(&compiler), &compiler);
        }
        if programs::is_compiler_cache(program) {
            return Err("it is a compiler cache".into());
        }
        // What is left is a site's own wrapper. It may add flags, so it stays the program to run.
        let wrapped_bin = nvcc::wrapped_bin(machine, program).map_err(|error| error.cause)?;
        let Some(bin) = wrapped_bin.and_then(|bin| bin.canonicalize_utf8().ok()) else {
            return Err("it has no nvcc.profile beside it and leads to no real nvcc".into());
        };
        Self::around(&bin, program)
    }

    /// The toolkit whose real nvcc is in `bin`, to be run as `compiler`.
    fn around(bin: &Utf8Path, compiler: &Utf8Path) -> Result<Self, String> {
        let top = files::parent(bin).to_owned();
        let layout = Layout::of(&top);
        let mut other_prefixes = layout.other_prefixes(&top);
        other_prefixes.retain(|prefix| *prefix != top);
        // In Debian's layout, `top` is /usr/lib/nvidia-cuda-toolkit.
        let usr = files::parent(files::parent(&top));

        let mut prefixes: Vec<_> =
            Cpu::OWN.target_dirs().iter().map(|target| top.join("targets").join(target)).collect();
        prefixes.push(top.clone());
        prefixes.extend(other_prefixes.iter().cloned());
        if layout == Layout::Debian {
            prefixes.push(usr.to_owned());
        }
        let Some(runtime_prefix) = prefixes.iter().find(|prefix| prefix.join("include/cuda_runtime.h").exists()) else {
            return Err("cuda_runtime.h is missing".into());
        };
        let include = runtime_prefix.join("include");
        let lib = if layout == Layout::Debian { libraries::multiarch_lib(usr) } else { lib_of(runtime_prefix) };

        let libdevice_places = ["nvvm/libdevice", "libdevice"].map(|dir| top.join(dir).join("libdevice.10.bc"));
        let Some(libdevice) = libdevice_places.into_iter().find(|path| path.exists()) else {
            return Err("nvvm/libdevice is missing".into());
        };

        let parts = [
            bin.join("nvcc.profile"),
            bin.join("ptxas"),
            top.join("nvvm/bin/cicc"),
            include.join("cuda_runtime.h"),
            include.join("crt/host_config.h"),
        ];
        let identity = digest::of(&(compiler, &top, stamp(compiler), parts.map(|part| stamp(&part))));
        Ok(Self {
            compiler: compiler.into(),
            layout,
            top,
            include,
            lib,
            libdevice,
            other_prefixes,
            supplements: Vec::new(),
            identity,
            cross: None,
        })
    }

    pub fn capabilities(&self, machine: &Machine) -> Result<Capabilities> {
        if let Some(known) = machine.capabilities.borrow().get(&self.identity) {
            return Ok(known.clone());
        }
        let asked = nvcc::capabilities(machine, &self.compiler, &self.identity)?;
        machine.capabilities.borrow_mut().insert(self.identity.clone(), asked.clone());
        Ok(asked)
    }

    /// The CPU that its libraries are for, unless that is this machine's.
    pub fn foreign_cpu(&self) -> Option<Cpu> {
        self.cross.map(|cross| cross.cpu)
    }

    pub fn bin(&self) -> Utf8PathBuf {
        self.top.join("bin")
    }

    /// Whether `compiler` is a site's wrapper rather than nvcc itself.
    pub fn is_wrapped(&self) -> bool {
        !self.compiler.starts_with(self.bin())
    }

    /// CUDA 12's wheels keep the runtime's headers in another wheel than the compiler.
    pub fn include_is_unknown_to_nvcc(&self) -> bool {
        self.layout == Layout::Wheel && !self.include.starts_with(&self.top)
    }

    pub fn include_dirs(&self) -> Vec<Utf8PathBuf> {
        self.with_other_prefixes(&self.include, |prefix| prefix.join("include"))
    }

    pub fn lib_dirs(&self) -> Vec<Utf8PathBuf> {
        self.with_other_prefixes(&self.lib, lib_of)
    }

    /// `main`, then the directory that `dir_of` gives for each other prefix and supplement, if it exists.
    fn with_other_prefixes(&self, main: &Utf8Path, dir_of: fn(&Utf8Path) -> Utf8PathBuf) -> Vec<Utf8PathBuf> {
        let mut dirs = vec![main.to_owned()];
        let prefixes = self.other_prefixes.iter().chain(&self.supplements);
        dirs.extend(prefixes.map(|prefix| dir_of(prefix)).filter(|dir| dir.exists()));
        text::unique(dirs)
    }

    /// Whether a directory is in a supplement. A wheel beside the toolkit's own, such as cuDNN's, counts as one.
    pub fn is_supplement(&self, dir: &Utf8Path) -> bool {
        // CUDA 12's toolkit is itself spread over many wheels.
        let is_one_wheel_folder = self.layout == Layout::Wheel && !self.include_is_unknown_to_nvcc();
        let is_in_supplement = self.supplements.iter().any(|prefix| dir.starts_with(prefix));
        is_in_supplement || (is_one_wheel_folder && !dir.starts_with(&self.top) && dir != self.lib)
    }

    /// Whether a directory belongs to a supplement that stands for a part of the toolkit, such as cuBLAS.
    pub fn is_supplement_for_toolkit_part(&self, dir: &Utf8Path) -> bool {
        self.supplements.iter().any(|prefix| dir.starts_with(prefix) && !is_released_apart(prefix))
    }

    /// The toolkit as it was installed.
    pub fn without_supplements(&self) -> Self {
        Self { supplements: Vec::new(), ..self.clone() }
    }

    /// Whether the toolkit or one of its supplements has a library.
    pub fn has(&self, component: &Component) -> bool {
        let (include_dirs, lib_dirs) = (self.include_dirs(), self.lib_dirs());
        let has_header = component.header.is_none_or(|header| include_dirs.iter().any(|dir| dir.join(header).exists()));
        let has_library = component.libraries.first().is_none_or(|name| {
            libraries::is_linkable(&lib_dirs, name)
                || lib_dirs.iter().any(|dir| libraries::versioned(dir, name).is_some())
        });
        let has_program =
            component.program.is_none_or(|name| self.bin().join(name).exists() || self.added_bin(name).is_some());
        has_header && has_library && has_program
    }

    /// The directory of a supplement that has this program.
    pub fn added_bin(&self, program: &str) -> Option<Utf8PathBuf> {
        self.supplements.iter().map(|prefix| prefix.join("bin")).find(|bin| bin.join(program).exists())
    }

    pub fn lacking(&self) -> Vec<&'static Component> {
        COMPONENTS.iter().filter(|component| !self.has(component)).collect()
    }

    /// Holds the stand-ins for the driver's libraries.
    pub fn stubs(&self) -> Utf8PathBuf {
        self.lib.join("stubs")
    }

    /// The toolkit's own entries of one of its include directories.
    pub fn headers_in(&self, dir: &Utf8Path) -> Vec<Utf8PathBuf> {
        self.own_entries(dir, cuda_files::is_header)
    }

    /// The toolkit's own entries of one of its library directories.
    pub fn libraries_in(&self, dir: &Utf8Path) -> Vec<Utf8PathBuf> {
        self.own_entries(dir, cuda_files::is_library)
    }

    fn own_entries(&self, dir: &Utf8Path, is_cudas: fn(&str) -> bool) -> Vec<Utf8PathBuf> {
        let mut entries = files::children(dir);
        if self.layout == Layout::Debian {
            entries.retain(|entry| is_cudas(files::name(entry)));
        }
        entries
    }
}

fn lib_of(prefix: &Utf8Path) -> Utf8PathBuf {
    let lib64 = prefix.join("lib64");
    if lib64.exists() { lib64 } else { prefix.join("lib") }
}

/// The nvcc with a profile that `path` is, or that Debian's or the HPC SDK's wrapper at `path` would run.
fn real_compiler(machine: &Machine, path: Utf8PathBuf) -> Option<Utf8PathBuf> {
    if has_profile(&path) {
        return Some(path);
    }
    let prefix = files::parent(files::parent(&path));
    let mut tops = Vec::new();
    match files::name(prefix) {
        "usr" => tops.push(prefix.join(layout::DEBIAN_TOP)),
        "compilers" => {
            tops.extend(machine.context.path_var("NVHPC_CUDA_HOME"));
            tops.extend(hpc_sdk::toolkits_of(machine, files::parent(prefix)));
        }
        _ => {}
    }
    let bins = tops.iter().filter_map(|top| top.join("bin").canonicalize_utf8().ok());
    bins.map(|bin| bin.join("nvcc")).find(|nvcc| has_profile(nvcc))
}

fn has_profile(nvcc: &Utf8Path) -> bool {
    nvcc.with_file_name("nvcc.profile").exists()
}
