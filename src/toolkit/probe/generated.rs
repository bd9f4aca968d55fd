//! Directories made for a compile: mended headers, library names and a driver stub.

use std::collections::BTreeSet;
use std::os::unix::fs::symlink;

use camino::{Utf8Path, Utf8PathBuf};

use super::cache::stamp;
use crate::base::error::{Error, ErrorContext, Result};
use crate::base::files;
use crate::sys::process::{COMPILER_TIMEOUT, ask};
use crate::toolkit::Machine;

const MATH_HEADERS: [&str; 2] = ["math_functions.h", "math_functions.hpp"];

fn link(target: &Utf8Path, path: &Utf8Path) -> Result<()> {
    symlink(target, path).context(format_args!("create {path}"))
}

/// A copy of an include tree, made of links, in which `functions` are declared not to throw.
/// It has to be whole: the toolkit's headers find each other by relative path.
pub fn mended_headers(machine: &Machine, headers: &[Utf8PathBuf], functions: &BTreeSet<String>) -> Result<Utf8PathBuf> {
    let crt = headers
        .iter()
        .find(|path| files::name(path) == "crt")
        .ok_or_else(|| Error::new("the toolkit has no include/crt"))?;
    let stamps = (stamp(crt), MATH_HEADERS.map(|name| stamp(&crt.join(name))));
    machine.cache.tree("headers", (headers, stamps, functions), |tree, _| {
        for header in headers.iter().filter(|header| *header != crt) {
            link(header, &tree.join(files::name(header)))?;
        }
        std::fs::create_dir(tree.join("crt")).context("create the include tree")?;
        for header in files::children(crt) {
            let copy = tree.join("crt").join(files::name(&header));
            if MATH_HEADERS.contains(&files::name(&header)) {
                let text = std::fs::read_to_string(&header).context(format_args!("read {header}"))?;
                std::fs::write(&copy, declared_not_throwing(&text, functions)).context(format_args!("write {copy}"))?;
            } else {
                link(&header, &copy)?;
            }
        }
        Ok(())
    })
}

/// Edits `extern … double f(double x);` and `__func__(double f(double a))`, and leaves the C++ overloads.
fn declared_not_throwing(header: &str, functions: &BTreeSet<String>) -> String {
    let mend = |line: &str| {
        let is_declaration = line.starts_with("extern ") || line.starts_with("__func__(");
        let start =
            functions.iter().filter(|_| is_declaration).find_map(|function| line.find(&format!(" {function}(")))?;
        let (signature, rest) = line.split_at(start + line[start..].find(')')? + 1);
        (!rest.contains("__THROW") && !rest.contains("noexcept")).then(|| format!("{signature} throw(){rest}"))
    };
    header.split_inclusive('\n').map(|line| mend(line).unwrap_or_else(|| line.into())).collect()
}

/// A directory with each file under another name, such as the one that the linker looks for.
pub fn links(machine: &Machine, names: &[(String, Utf8PathBuf)]) -> Result<Utf8PathBuf> {
    machine
        .cache
        .tree("links", names, |tree, _| names.iter().try_for_each(|(name, library)| link(library, &tree.join(name))))
}

/// A library that comes with the driver, and so is missing on a build machine.
pub struct DriverLibrary {
    pub name: &'static str,
    pub header: &'static str,
    /// How its functions' names start, and the macro that marks their declarations.
    prefix: &'static str,
    export: &'static str,
    /// What NVIDIA's own stub answers every call with.
    status: u8,
}

pub const DRIVER_LIBRARIES: [DriverLibrary; 2] = [
    DriverLibrary { name: "cuda", header: "cuda.h", prefix: "cu", export: "CUDAAPI", status: 34 },
    DriverLibrary { name: "nvidia-ml", header: "nvml.h", prefix: "nvml", export: "DECLDIR", status: 9 },
];

/// A stub to link against, made from the library's header, for toolkits that ship none. `None` if there is no header.
pub fn driver_stub(
    machine: &Machine,
    library: &DriverLibrary,
    include_dirs: &[Utf8PathBuf],
    compiler: &Utf8Path,
) -> Result<Option<Utf8PathBuf>> {
    let Some(header) = include_dirs.iter().map(|dir| dir.join(library.header)).find(|header| header.exists()) else {
        return Ok(None);
    };
    let file = format!("lib{}.so", library.name);
    let tree = machine.cache.tree("stub", (&header, stamp(&header), compiler), |tree, probe| {
        let text = std::fs::read_to_string(&header).context(format_args!("read {header}"))?;
        let source: String = functions(library, &text)
            .iter()
            .map(|name| format!("int {name}(void) {{ return {}; }}\n", library.status))
            .collect();
        let mut command = machine.probe_command(compiler);
        command
            .args(["-shared", "-fPIC", "-nostdlib", &format!("-Wl,-soname,{file}.1"), "-x", "c"])
            .arg(probe.write("stub.c", source)?);
        let answer = ask(command.arg("-o").arg(tree.join(&file)).env("TMPDIR", &probe.scratch), COMPILER_TIMEOUT)?;
        answer
            .status
            .success()
            .then_some(())
            .ok_or_else(|| Error::new(format!("cannot build a stub for {file}: {}", answer.complaint())))
    })?;
    Ok(Some(tree.join(file)))
}

/// The declared functions, and the versioned and per-thread names that macros give them.
fn functions(library: &DriverLibrary, header: &str) -> BTreeSet<String> {
    let is_function = |word: &&str| {
        word.strip_prefix(library.prefix)
            .is_some_and(|rest| rest.starts_with(|c: char| c.is_ascii_uppercase()) && !rest.ends_with("_t"))
    };
    let renaming = format!("#define {}", library.prefix);
    let mut names = BTreeSet::new();
    for line in header.lines().filter(|line| line.contains(library.export) || line.trim_start().starts_with(&renaming))
    {
        let suffix = [("__CUDA_API_PTDS(", "_ptds"), ("__CUDA_API_PTSZ(", "_ptsz")]
            .into_iter()
            .find(|(wrapper, _)| line.contains(wrapper));
        let words: Vec<_> = line.split(|c: char| !c.is_ascii_alphanumeric() && c != '_').filter(is_function).collect();
        names.extend(words.last().zip(suffix).map(|(name, (_, suffix))| format!("{name}{suffix}")));
        names.extend(words.into_iter().map(String::from));
    }
    names
}

/// A prefix with one GCC installation in it, for a clang that can be given only a prefix.
pub fn gcc_prefix(machine: &Machine, install: &Utf8Path) -> Result<Utf8PathBuf> {
    machine.cache.tree("gcc", install, |tree, _| {
        let dir = tree.join("lib/gcc").join(files::name(files::parent(install)));
        std::fs::create_dir_all(&dir).context(format_args!("create {dir}"))?;
        link(install, &dir.join(files::name(install)))
    })
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn only_the_clashing_c_declarations_are_edited() {
        let header = "extern X double sinpi(double x);\nextern X float sinpif(float x);\nY float sinpi(const float a);\n__func__(double sinpi(double a))\n";
        let mended = declared_not_throwing(header, &["sinpi".into()].into());
        assert_eq!(mended, header.replace("double x)", "double x) throw()").replace("double a)", "double a) throw()"));
    }
}
