//! What a host compiler is, judged by what it says when it preprocesses a small file.

use camino::{Utf8Path, Utf8PathBuf};
use serde::{Deserialize, Serialize};

use super::wrapper;
use crate::base::error::Result;
use crate::base::version::Version;
use crate::base::{digest, files, text};
use crate::settings::variables;
use crate::store::cache::{Probe, stamp};
use crate::sys::process::{Answer, COMPILER_TIMEOUT, ask};
use crate::toolkit::Machine;
use crate::toolkit::cuda::nvcc::FAILURE_LIFETIME;

/// `<cstddef>` is the smallest header that defines the version macros of the C and C++ libraries.
const SOURCE: &str = "#if __has_include(<cstddef>)\n#include <cstddef>\n#endif\n";

/// A link to one of these runs the next compiler of the link's name on PATH.
const MASQUERADING: [&str; 4] = ["ccache", "sccache", "distcc", "icecc"];

/// GCC comes first where nothing else decides.
#[derive(Debug, Clone, Copy, Default, PartialEq, Eq, PartialOrd, Ord, Serialize, Deserialize)]
pub enum Family {
    #[default]
    Gcc,
    Clang,
}

#[derive(Debug, Clone, Default, PartialEq, Serialize, Deserialize)]
pub struct Identity {
    pub family: Family,
    pub version: Version,
    /// Such as `x86_64-linux-gnu`.
    pub target: String,
    pub glibc: Option<Version>,
    /// The GCC release whose C++ library it uses. `None` for libc++, or no C++ headers at all.
    pub libstdcxx: Option<u32>,
    pub has_cxx_headers: bool,
    /// The compiler proper, behind any driver or wrapper.
    pub backend: Option<Utf8PathBuf>,
    /// Whether it is a script or an MPI wrapper, which any variable may steer.
    pub is_wrapper: bool,
    /// A digest of its backend, predefined macros and include directories. The `gcc` and `g++` of one installation
    /// have the same.
    pub configuration: String,
    /// Changes when the compiler or its headers do.
    pub fingerprint: String,
}

impl Identity {
    pub fn cpu(&self) -> &str {
        self.target.split('-').next().unwrap_or_default()
    }

    pub fn describe(&self) -> String {
        let family = if self.family == Family::Clang { "clang" } else { "GCC" };
        format!("{family} {}", self.version)
    }

    /// The year of the C++ standard for a command that names none.
    pub fn default_standard(&self) -> u32 {
        match (self.family, self.version.major()) {
            (Family::Clang, ..16) | (Family::Gcc, ..11) => 14,
            (Family::Clang, _) | (Family::Gcc, ..16) => 17,
            (Family::Gcc, _) => 20,
        }
    }

    /// Conda's compilers bring a C library of their own.
    pub fn is_condas(&self) -> bool {
        self.target.contains("conda")
    }
}

/// A compiler's identity, or the reason to show the user why it has none.
pub type Identified = Result<Identity, String>;

/// The compiler's identity under `flags`.
pub fn identify(machine: &Machine, compiler: &Utf8Path, flags: &[String]) -> Result<Identified> {
    let context = &machine.context;
    let search_path = if is_masquerading(compiler) { context.var_os("PATH") } else { None };
    let key = (compiler, stamp(compiler), flags, variables::seen_by_probes(context), search_path);
    machine.cache.remember_in(context, "host", key, |probe| {
        let source = probe.write("identify.cpp", SOURCE)?;
        let mut command = machine.probe_command(compiler);
        command.args(flags).args(["-v", "-E", "-dM", "-x", "c++"]).arg(source).env("TMPDIR", &probe.scratch);
        let reason = match ask(&mut command, COMPILER_TIMEOUT) {
            Ok(answer) if answer.status.success() && answer.stdout.contains("#define __GNUC__ ") => {
                return Ok(Ok(record_identity(compiler, flags, &answer, probe)));
            }
            Ok(answer) => format!("it does not preprocess C++: {}", answer.complaint()),
            Err(error) => error.cause,
        };
        probe.depend_on_environment();
        probe.expire_after(FAILURE_LIFETIME);
        Ok(Err(reason))
    })
}

fn is_masquerading(compiler: &Utf8Path) -> bool {
    compiler.read_link_utf8().is_ok_and(|target| MASQUERADING.contains(&files::name(&target)))
}

/// Reads the identity from a successful answer, and tells the cache what it rests on.
fn record_identity(compiler: &Utf8Path, flags: &[String], answer: &Answer, probe: &mut Probe) -> Identity {
    let mut identity = read_identity(&answer.stdout, &answer.stderr);
    identity.is_wrapper = wrapper::may_be_wrapper(compiler);
    if identity.is_wrapper {
        probe.depend_on_environment();
    }
    probe.depend_on(compiler);
    for path in identity.backend.iter().cloned().chain(library_files(&answer.stderr)) {
        probe.depend_on(path);
    }
    identity.fingerprint = digest::of(&(&probe.depends, flags, &identity.configuration));
    identity
}

/// `macros` is the output of `-dM`, and `log` that of `-v`.
pub fn read_identity(macros: &str, log: &str) -> Identity {
    let clang_version = version_in(macros, &["__clang_major__", "__clang_minor__", "__clang_patchlevel__"]);
    let gcc_version = version_in(macros, &["__GNUC__", "__GNUC_MINOR__", "__GNUC_PATCHLEVEL__"]);
    let target = log.lines().find_map(|line| line.strip_prefix("Target: "));
    let backend = backend_in(log);
    let mut definitions: Vec<_> = macros.lines().collect();
    definitions.sort_unstable();
    Identity {
        family: if clang_version.is_some() { Family::Clang } else { Family::Gcc },
        version: clang_version.or(gcc_version).unwrap_or_default(),
        target: target.unwrap_or(std::env::consts::ARCH).into(),
        glibc: version_in(macros, &["__GLIBC__", "__GLIBC_MINOR__"]),
        libstdcxx: number_in(macros, "_GLIBCXX_RELEASE").map(|release| release.major()),
        has_cxx_headers: number_in(macros, "__GLIBCXX__").is_some() || number_in(macros, "_LIBCPP_VERSION").is_some(),
        configuration: digest::of(&(&backend, definitions, include_dirs(log))),
        backend,
        ..Identity::default()
    }
}

fn number_in(macros: &str, name: &str) -> Option<Version> {
    Version::after(&format!("#define {name} "), macros)
}

/// The version whose parts are the values of the macros `names`.
fn version_in(macros: &str, names: &[&str]) -> Option<Version> {
    let parts = names.iter().map_while(|name| number_in(macros, name));
    text::join(parts, ".").parse().ok()
}

/// The driver prints the command line of GCC's `cc1plus`, or of `clang -cc1`.
pub fn backend_in(log: &str) -> Option<Utf8PathBuf> {
    let line = log.lines().find(|line| line.contains("/cc1plus ") || line.contains("\" -cc1 "))?;
    shlex::Shlex::new(line).next().map(Into::into)
}

/// The indented lines under "#include <...> search starts here".
pub fn include_dirs(log: &str) -> Vec<&Utf8Path> {
    let lines = log.lines().skip_while(|line| !line.starts_with("#include <...>")).skip(1);
    lines.map_while(|line| line.strip_prefix(' ')).map(Utf8Path::new).collect()
}

/// Files that an upgrade of the C or C++ library replaces, and the place where clang finds GCCs.
fn library_files(log: &str) -> Vec<Utf8PathBuf> {
    let mut found = Vec::new();
    for dir in include_dirs(log) {
        let headers = ["cstddef", "features.h", "bits/mathcalls.h"].map(|name| dir.join(name));
        found.extend(headers.into_iter().filter(|header| header.exists()));
    }
    if let Some(gcc) = log.lines().find_map(|line| line.strip_prefix("Selected GCC installation: ")) {
        let gcc = Utf8Path::new(gcc);
        found.extend([gcc.to_owned(), files::parent(gcc).to_owned()]);
    }
    found
}
