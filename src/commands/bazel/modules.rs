//! The modules of a CUDA device link, and the symbols that make the host's linker refuse a wrong use of it.
//!
//! A module is one source's relocatable code. Its object defines `__fatbinwrap_ID`, and calls
//! `__cudaRegisterLinkedBinary_ID` when the program starts. The device link's object defines that function and refers
//! to the wrapper. It registers its kernels once every one of its modules has called.

use std::collections::BTreeSet;
use std::fmt::Write;

use bstr::ByteSlice;
use camino::{Utf8Path, Utf8PathBuf};
use object::elf::STB_GNU_UNIQUE;
use object::read::archive::ArchiveFile;
use object::{Object, ObjectSection, ObjectSymbol, ReadCache, SymbolFlags, SymbolKind};

use crate::base::error::{ErrorContext, Result};
use crate::model::images;

const WRAPPER: &str = "__fatbinwrap";
const REGISTER: &str = "__cudaRegisterLinkedBinary";
/// Namespaces, as symbols spell them, whose many inline variables are tags and constants.
const STATELESS: [&str; 5] = ["4cuda", "3cub", "6thrust", "18cooperative_groups", "St"];

pub struct Modules {
    /// The objects, and those of the archives that have a module with no device link.
    pub files: Vec<Utf8PathBuf>,
    ids: BTreeSet<String>,
}

impl Modules {
    pub fn read(objects: &[Utf8PathBuf], archives: &[Utf8PathBuf]) -> Result<Self> {
        let mut modules = Self { files: objects.to_vec(), ids: BTreeSet::new() };
        for path in objects {
            let bytes = fs_err::read(path)?;
            // With the host's link-time optimisation, clang's object is no ELF file.
            let Ok(file) = object::File::parse(&*bytes) else { continue };
            let defined = file.symbols().filter(|symbol| symbol.is_global() && !symbol.is_undefined());
            modules.ids.extend(defined.filter_map(|it| Some(it.name().ok()?.strip_prefix(WRAPPER)?.to_owned())));
        }

        let indexes: Vec<_> = archives.iter().map(|path| index_of(path)).collect::<Result<_>>()?;
        let linked: BTreeSet<_> = indexes.iter().flatten().filter_map(|name| name.strip_prefix(REGISTER)).collect();
        for (path, index) in archives.iter().zip(&indexes) {
            let ids = index.iter().filter_map(|name| name.strip_prefix(WRAPPER));
            let unlinked: Vec<_> = ids.filter(|id| !linked.contains(id)).map(String::from).collect();
            if !unlinked.is_empty() {
                modules.files.push(path.clone());
                modules.ids.extend(unlinked);
            }
        }
        Ok(modules)
    }

    /// C++ to put before nvcc's stub.
    ///
    /// The modules' symbols are hidden, so each has to be in the same program or shared library as its link. Otherwise
    /// a module could call another library's link, and its own would wait for it and never register a kernel.
    ///
    /// A symbol is defined for each of `units` and `variables`, so two links that hold the same one cannot be used
    /// together. The linker prints its name, which is the only way to give advice.
    pub fn guards(&self, units: &[String], variables: &[String]) -> String {
        let mut text = String::new();
        for id in &self.ids {
            let _ = writeln!(text, r#"__asm__(".hidden {WRAPPER}{id}\n.hidden {REGISTER}{id}");"#);
        }
        let variables = variables.iter().map(|name| format!("device_variable_{name}"));
        for name in units.iter().cloned().chain(variables) {
            let symbol = format!("{name}__is_in_two_libraries__put_both_under_one_cuda_library_with_rdc");
            let _ = writeln!(text, r#"extern "C" __attribute__((visibility("hidden"))) const char {symbol} = 0;"#);
        }
        text
    }

    /// C++ that stands in for a device link that could not be made. A linker that uses it shows `message` and fails.
    pub fn failing_link(&self, message: &str) -> String {
        let missing = "device_code_has_an_undefined_reference__add_its_library_to_deps";
        let bytes = message.bytes().map(|byte| format!("{byte},")).collect::<String>();
        let mut text = format!(r#"extern "C" __attribute__((visibility("hidden"))) void {missing}();"#);
        for id in &self.ids {
            let _ = writeln!(text, r#"extern "C" void {REGISTER}{id}() {{ {missing}(); }}"#);
        }
        // GNU's linkers print such a section where its symbol is used.
        if let Some(id) = self.ids.first() {
            let _ =
                writeln!(text, r#"__asm__(".pushsection .gnu.warning.{REGISTER}{id}\n.byte {bytes}0\n.popsection");"#);
        }
        text
    }
}

/// The symbols of modules that an archive defines. Only its index is read, since an archive can be gigabytes.
fn index_of(path: &Utf8Path) -> Result<Vec<String>> {
    let cache = ReadCache::new(fs_err::File::open(path)?);
    // A linker script may have an archive's name.
    let Ok(archive) = ArchiveFile::parse(&cache) else { return Ok(Vec::new()) };
    let symbols = archive.symbols().context(format_args!("read {path}"))?.into_iter().flatten().flatten();
    let names = symbols.map(|symbol| symbol.name().to_str_lossy());
    Ok(names.filter(|name| name.starts_with(WRAPPER) || name.starts_with(REGISTER)).map(String::from).collect())
}

/// The inline and template variables of device code, which any number of sources may define and a program has one of.
///
/// Such a variable is weak in the machine code. One that the host registers by name has a weak counterpart there too,
/// which is all that shows of it before link-time optimisation.
pub fn shared_variables(objects: &[Utf8PathBuf]) -> Result<Vec<String>> {
    let mut found = BTreeSet::new();
    for path in objects {
        let bytes = fs_err::read(path)?;
        let Ok(file) = object::File::parse(&*bytes) else { continue };
        let constants = file.sections().filter(|section| section.name().is_ok_and(|name| name.starts_with(".rodata")));
        let strings: BTreeSet<_> = constants.flat_map(|it| it.data().unwrap_or_default().split_str("\0")).collect();
        for symbol in file.symbols().filter(|symbol| symbol.kind() == SymbolKind::Data) {
            let is_unique =
                matches!(symbol.flags(), SymbolFlags::Elf { st_info, .. } if st_info.st_bind() == STB_GNU_UNIQUE);
            if let Ok(name) = symbol.name()
                && (symbol.is_weak() || is_unique)
                && strings.contains(name.as_bytes())
            {
                found.insert(name.to_owned());
            }
        }
        let fatbin = file.section_by_name("__nv_relfatbin").and_then(|section| section.data().ok());
        found.extend(fatbin.and_then(images::first_cubin).into_iter().flat_map(|cubin| weak_globals(&cubin)));
    }
    let is_nvidias =
        |name: &str| STATELESS.iter().any(|start| name.trim_start_matches(['_', 'Z', 'N']).starts_with(start));
    found.retain(|name| !is_nvidias(name));
    Ok(found.iter().map(|name| name.replace(|c: char| !c.is_ascii_alphanumeric(), "_")).collect())
}

fn weak_globals(cubin: &[u8]) -> Vec<String> {
    let Ok(file) = object::File::parse(cubin) else { return Vec::new() };
    let is_global_memory =
        |index| file.section_by_index(index).is_ok_and(|it| it.name().is_ok_and(|name| name.starts_with(".nv.global")));
    let weak = file.symbols().filter(|symbol| symbol.is_weak() && symbol.section_index().is_some_and(is_global_memory));
    weak.filter_map(|symbol| symbol.name().ok().map(String::from)).collect()
}
