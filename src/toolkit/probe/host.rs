//! What a host compiler is.

use camino::{Utf8Path, Utf8PathBuf};
use serde::{Deserialize, Serialize};

use super::cache::stamp;
use crate::base::error::Result;
use crate::base::version::Version;
use crate::base::{files, text};
use crate::settings::variables;
use crate::sys::process::{COMPILER_TIMEOUT, ask};
use crate::toolkit::Machine;

const SOURCE: &str = "#if __has_include(<cstddef>)\n#include <cstddef>\n#endif\n";

#[derive(Debug, Clone, Default, PartialEq, Serialize, Deserialize)]
pub struct Identity {
    pub is_clang: bool,
    pub version: Version,
    /// Such as `x86_64-linux-gnu`.
    pub target: String,
    pub glibc: Option<Version>,
    /// The GCC release whose C++ library it uses. `None` for libc++, or no C++ headers at all.
    pub libstdcxx: Option<u32>,
    pub has_cxx_headers: bool,
    /// The compiler proper, behind any driver or wrapper.
    pub backend: Option<Utf8PathBuf>,
    /// Changes when the compiler or its headers do.
    pub fingerprint: String,
}

impl Identity {
    pub fn cpu(&self) -> &str {
        self.target.split('-').next().unwrap_or_default()
    }

    pub fn describe(&self) -> String {
        format!("{} {}", if self.is_clang { "clang" } else { "GCC" }, self.version)
    }
}

/// The compiler's identity under `flags`, or why it has none.
pub fn identify(machine: &Machine, compiler: &Utf8Path, flags: &[String]) -> Result<Result<Identity, String>> {
    let variables = variables::seen_by_probes(&machine.context);
    let search_path = is_wrapper(compiler).then(|| machine.context.var_os("PATH"));
    machine.cache.remember("host", (compiler, stamp(compiler), flags, variables, search_path), |probe| {
        let source = probe.write("identify.cpp", SOURCE)?;
        let answer = match ask(
            machine.probe_command(compiler).args(flags).args(["-v", "-E", "-dM", "-x", "c++"]).arg(source),
            COMPILER_TIMEOUT,
        ) {
            Ok(answer) if answer.status.success() && answer.stdout.contains("#define __GNUC__ ") => answer,
            failed => {
                // Nothing says which file would mend it, so ask again soon.
                probe.expire_after(std::time::Duration::from_secs(60));
                return Ok(Err(failed.map_or_else(
                    |error| error.cause,
                    |answer| format!("it does not preprocess C++: {}", answer.complaint()),
                )));
            }
        };
        let identity = read_identity(&answer.stdout, &answer.stderr);
        let sources =
            [compiler.to_owned()].into_iter().chain(identity.backend.clone()).chain(landmarks(&answer.stderr));
        sources.for_each(|path| probe.depend_on(path));
        Ok(Ok(Identity {
            fingerprint: crate::base::digest::of(&(
                &probe.depends,
                flags,
                search_list(&answer.stderr).collect::<Vec<_>>(),
            )),
            ..identity
        }))
    })
}

/// Scripts and compiler caches find the real compiler on PATH.
fn is_wrapper(compiler: &Utf8Path) -> bool {
    let is_cache = compiler
        .read_link_utf8()
        .is_ok_and(|target| ["ccache", "sccache", "distcc", "icecc"].contains(&files::name(&target)));
    is_cache || files::read_start(compiler, 2).is_ok_and(|start| start == b"#!")
}

pub fn read_identity(macros: &str, log: &str) -> Identity {
    let number = |name: &str| Version::after(&format!("#define {name} "), macros);
    let dotted = |names: &[&str]| text::join(names.iter().map_while(|name| number(name)), ".").parse::<Version>().ok();
    let clang = dotted(&["__clang_major__", "__clang_minor__", "__clang_patchlevel__"]);
    let backend = log.lines().find(|line| line.contains("/cc1plus ") || line.contains("\" -cc1 "));
    Identity {
        is_clang: clang.is_some(),
        version: clang.or_else(|| dotted(&["__GNUC__", "__GNUC_MINOR__", "__GNUC_PATCHLEVEL__"])).unwrap_or_default(),
        target: log.lines().find_map(|line| line.strip_prefix("Target: ")).unwrap_or(std::env::consts::ARCH).into(),
        glibc: dotted(&["__GLIBC__", "__GLIBC_MINOR__"]),
        libstdcxx: number("_GLIBCXX_RELEASE").map(|release| release.major()),
        backend: backend.and_then(|line| shlex::Shlex::new(line).next()).map(Into::into),
        has_cxx_headers: number("__GLIBCXX__").or(number("_LIBCPP_VERSION")).is_some(),
        fingerprint: String::new(),
    }
}

fn search_list(log: &str) -> impl Iterator<Item = &Utf8Path> {
    let lines = log.lines().skip_while(|line| !line.starts_with("#include <...>")).skip(1);
    lines.map_while(|line| line.strip_prefix(' ')).map(Utf8Path::new)
}

/// Files that an upgrade of the C or C++ library replaces, and the place where clang finds GCCs.
fn landmarks(log: &str) -> Vec<Utf8PathBuf> {
    let headers =
        search_list(log).flat_map(|dir| ["cstddef", "features.h", "bits/mathcalls.h"].map(|name| dir.join(name)));
    let mut found: Vec<_> = headers.filter(|path| path.exists()).collect();
    if let Some(gcc) = log.lines().find_map(|line| line.strip_prefix("Selected GCC installation: ")).map(Utf8Path::new)
    {
        found.extend([gcc.to_owned(), files::parent(gcc).to_owned()]);
    }
    found
}
