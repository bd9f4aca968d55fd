//! A ROCm installation's parts, whatever its layout.

use camino::{Utf8Path, Utf8PathBuf};

use super::{libraries, programs, root_record};
use crate::base::files;
use crate::toolkit::Machine;
use crate::toolkit::probe::amd;

#[derive(Debug, Clone, Default, PartialEq, serde::Serialize)]
pub struct Rocm {
    pub top: Utf8PathBuf,
    /// AMD is retiring it, so it may be missing.
    pub hipcc: Option<Utf8PathBuf>,
    pub clang: Utf8PathBuf,
    /// `libamdhip64.so`, perhaps with a version after it.
    pub runtime: Utf8PathBuf,
    pub device_libs: Option<Utf8PathBuf>,
}

impl Rocm {
    /// The installation that a hipcc or clang belongs to, or why there is none. For a missing hipcc, the one around its place.
    pub fn of(machine: &Machine, program: &Utf8Path) -> Result<Self, String> {
        if programs::is_gpushim(program) {
            return Self::of(machine, &root_record::stands_for(program, |record| record.hipcc)?);
        }
        if programs::is_compiler_cache(program) {
            return Err("it is a compiler cache".into());
        }
        let is_hipcc = !files::name(program).contains("clang");
        let has_headers = |top: &&Utf8Path| top.join("include/hip/hip_runtime.h").exists();
        let top_of = |path: &Utf8PathBuf| {
            path.ancestors().skip(2).take(if is_hipcc { 1 } else { 3 }).find(has_headers).map(Utf8Path::to_owned)
        };
        // The far end first: hipcc looks for its parts beside the path that it was run by.
        let chain: Vec<_> = files::link_chain(program).collect();
        let placed = chain.iter().rev().find_map(|path| Some((path.clone(), top_of(path)?)));
        let (path, top) =
            placed.ok_or(if chain.is_empty() { "no such directory" } else { "hip/hip_runtime.h is missing" })?;
        let runtime = |dir: &Utf8PathBuf| {
            Some(dir.join("libamdhip64.so"))
                .filter(|path| path.exists())
                .or_else(|| libraries::versioned(dir, "amdhip64"))
        };
        let runtime = libraries::prefix_dirs(&top).iter().find_map(runtime).ok_or("libamdhip64.so is missing")?;
        let hipcc = Some(path.clone()).filter(|path| is_hipcc && files::is_executable(path));
        let clang = if is_hipcc { clang_for(machine, &top, hipcc.as_deref()) } else { Some(program.into()) };
        let clang = clang.filter(|clang| files::is_executable(clang)).ok_or("its clang is missing")?;
        Ok(Self { device_libs: device_libs(machine, &top, &clang), top, hipcc, clang, runtime })
    }

    /// What a root records, and `of` takes.
    pub fn compiler(&self) -> &Utf8Path {
        self.hipcc.as_ref().unwrap_or(&self.clang)
    }

    /// A distribution's ROCm shares its prefix with everything else, and `ROCM_PATH` misleads clang there.
    pub fn is_in_system_prefix(&self) -> bool {
        files::name(&self.top) == "usr"
    }
}

/// `HIP_CLANG_PATH`, if it holds a clang.
pub fn named_clang_dir(machine: &Machine) -> Option<Utf8PathBuf> {
    machine
        .context
        .path_var("HIP_CLANG_PATH")
        .filter(|dir| files::children(dir).iter().any(|path| files::name(path).starts_with("clang")))
}

fn clang_for(machine: &Machine, top: &Utf8Path, hipcc: Option<&Utf8Path>) -> Option<Utf8PathBuf> {
    let named = named_clang_dir(machine);
    let bundled = ["lib/llvm/bin", "llvm/bin", "lib64/rocm/llvm/bin"].map(|dir| top.join(dir));
    let dirs = named.as_ref().map_or(&bundled[..], std::slice::from_ref);
    let in_place = dirs.iter().map(|dir| dir.join("clang++")).find(|clang| clang.exists());
    in_place.or_else(|| match hipcc {
        Some(hipcc) => amd::clang_behind(machine, hipcc, named.as_deref()),
        None => {
            files::versioned_children(&top.join("bin"), "clang++-").into_iter().chain([top.join("bin/clang++")]).next()
        }
    })
}

pub fn has_device_libs(dir: &Utf8Path) -> bool {
    dir.join("ocml.bc").exists()
}

fn device_libs(machine: &Machine, top: &Utf8Path, clang: &Utf8Path) -> Option<Utf8PathBuf> {
    let named =
        ["HIP_DEVICE_LIB_PATH", "DEVICE_LIB_PATH"].into_iter().flat_map(|name| machine.context.search_path(name));
    // The wheels' development tree has only some of the files.
    let core = (files::name(top) == "_rocm_sdk_devel").then(|| top.with_file_name("_rocm_sdk_core/lib/llvm"));
    let homes = core.into_iter().chain([top.to_owned(), top.join("lib/llvm")]).chain(libraries::prefix_dirs(top));
    let resource_dirs = super::lazily(|| resource_home(clang)).flat_map(|home| files::versioned_children(&home, ""));
    let homes = homes.chain(resource_dirs.flat_map(|dir| [dir.join("lib"), dir]));
    named.chain(homes.map(|home| home.join("amdgcn/bitcode"))).find(|dir| has_device_libs(dir))
}

/// The `lib/clang` of a clang's own installation.
pub fn resource_home(clang: &Utf8Path) -> Option<Utf8PathBuf> {
    Some(files::parent(files::parent(&clang.canonicalize_utf8().ok()?)).join("lib/clang"))
}
