//! `/usr/local/cuda` and `/opt/rocm`, for builds that have those paths written into them.

use std::ffi::OsString;
use std::process::Command;

use camino::{Utf8Path, Utf8PathBuf};

use crate::base::text::join;
use crate::commands::environment::Environment;
use crate::rewrite::rules::STANDARD_PATHS;
use crate::sys::namespace::{self, Link};
use crate::sys::process::{self, COMPILER_TIMEOUT};
use crate::toolkit::Machine;

pub const CUDA: &str = "/usr/local/cuda";
pub const ROCM: &str = "/opt/rocm";

/// Has `command` see the roots at those paths. Returns a notice if it can be given only search paths.
pub fn provide(machine: &Machine, environment: &Environment, command: &mut Command) -> Option<String> {
    let links = links(environment);
    if links.is_empty() || !machine.settings.allows(STANDARD_PATHS) {
        return None;
    }
    let Err(refusal) = try_namespace(machine, &links) else {
        namespace::with_links(command, links);
        return None;
    };
    // These two stand in for an `-I` and an `-L` that name a directory which is not there.
    append(command, machine, environment, "CPATH", links.iter().map(|link| link.target.join("include")));
    append(command, machine, environment, "LIBRARY_PATH", links.iter().map(|link| link.target.join("lib")));
    Some(format!(
        "cannot provide {}, since this system refuses a mount namespace ({refusal}). Headers and libraries are on \
         the search paths instead, which does not cover a program that is run by that path, or another toolkit \
         that is there",
        join(links.iter().map(|link| &link.path), " and ")
    ))
}

/// Each standard path, with the root that it should show.
pub fn links(environment: &Environment) -> Vec<Link> {
    let contents = &environment.contents;
    let cuda = contents.toolkit.as_ref().map(|toolkit| (CUDA, &toolkit.top, environment.root.clone()));
    let rocm = contents.rocm.as_ref().zip(environment.rocm_root.clone()).map(|(rocm, root)| (ROCM, &rocm.top, root));
    let mut links = Vec::new();
    for (path, top, target) in cuda.into_iter().chain(rocm) {
        let path = Utf8PathBuf::from(path);
        // A root is made of links into its toolkit, so it cannot cover the very directory that holds the toolkit.
        if !top.starts_with(&path) && path.parent().is_some_and(Utf8Path::is_dir) {
            links.push(Link { path, target });
        }
    }
    links
}

/// Ubuntu 24.04 grants a user namespace and then refuses the mounts in it, so the whole of it is tried on a child.
fn try_namespace(machine: &Machine, links: &[Link]) -> Result<(), String> {
    let mut trial = Command::new(&machine.context.executable);
    std::os::unix::process::CommandExt::arg0(&mut trial, "gpushim").arg("--version");
    namespace::with_links(&mut trial, links.to_vec());
    match process::ask(&mut trial, COMPILER_TIMEOUT) {
        Ok(_) => Ok(()),
        Err(error) => Err(std::error::Error::source(&error).map_or(error.cause.clone(), ToString::to_string)),
    }
}

fn append(
    command: &mut Command,
    machine: &Machine,
    environment: &Environment,
    name: &str,
    dirs: impl Iterator<Item = Utf8PathBuf>,
) {
    let current = match environment.variables.get(name) {
        Some(exported) => exported.as_deref(),
        None => machine.context.actual(name),
    };
    let mut list = OsString::from(current.unwrap_or_default());
    for dir in dirs {
        if !list.is_empty() {
            list.push(":");
        }
        list.push(dir);
    }
    command.env(name, list);
}
