//! The action that finds one of a toolkit's libraries.
//!
//! Bazel fixes a link's command line before any action runs, and the library's directory is known only afterwards.
//! So the command line names a response file, which this action writes.

use camino::{Utf8Path, Utf8PathBuf};

use super::sdk::Sdk;
use crate::base::error::{Error, Result};
use crate::base::files;
use crate::catalog::components::{CUDNN, Component};
use crate::model::vendor::Vendor;
use crate::toolkit::root::entries::Entry;
use crate::toolkit::{Machine, libraries};

#[derive(clap::Args)]
pub struct LibraryAction {
    #[arg(long)]
    vendor: Vendor,
    /// The library's name under a root's `lib64`, such as `libcublas.so` or `stubs/libcuda.so`.
    #[arg(long)]
    name: Utf8PathBuf,
    /// Output: a link to the library.
    #[arg(long)]
    output: Utf8PathBuf,
    /// Output: the linker's response file.
    #[arg(long)]
    arguments: Utf8PathBuf,
    /// Write empty outputs if the toolkit lacks it.
    #[arg(long)]
    optional: bool,
}

pub fn run(machine: &Machine, action: LibraryAction) -> Result<()> {
    let sdk = Sdk::choose(machine, action.vendor)?;
    let parts = sdk.parts(machine);
    let Some(library) = parts.get(&Utf8Path::new("lib64").join(&action.name)) else {
        if action.optional {
            return [&action.output, &action.arguments]
                .into_iter()
                .try_for_each(|path| Entry::Text(String::new()).write(path));
        }
        let flag = action.vendor.key();
        let fix = setup_command(machine, &sdk, &action.name).unwrap_or_else(|| {
            format!("install that library's development package there, or name another in --{flag}")
        });
        return Err(Error::not_found(format!("the toolkit of {} has no {}", sdk.compiler(), action.name)).fix(fix));
    };
    library.write(&action.output)?;

    let mut words = vec![action.output.as_str()];
    // Another CPU's program runs on another machine.
    if let Some(dir) = run_path(machine, &action.name, library).filter(|_| machine.settings.foreign_cpu().is_none()) {
        words.extend(["-rpath", dir.as_str()]);
    }
    Entry::Text(words.into_iter().map(response_file_line).collect()).write(&action.arguments)
}

/// The command that adds this library to a CUDA toolkit, if there is one.
fn setup_command(machine: &Machine, sdk: &Sdk, name: &Utf8Path) -> Option<String> {
    let Sdk::Cuda(toolkit) = sdk else { return None };
    let component = Component::with_library(name.file_stem()?.strip_prefix("lib")?)?;
    // cuDNN's version is its own. Any other's is that of the toolkit, which --nvcc may have made another than the shell's.
    let mut command = format!("gpushim setup {}", component.name);
    if component.name != CUDNN {
        command += &format!(" {}", toolkit.capabilities(machine).ok()?.version.major_minor());
    }
    if let Some(cpu) = toolkit.foreign_cpu() {
        command += &format!(" --cpu {cpu}");
    }
    Some(command)
}

/// The directory that a program has to search for this library when it starts, if any.
fn run_path<'a>(machine: &Machine, name: &Utf8Path, library: &'a Entry) -> Option<&'a Utf8Path> {
    let Entry::Link(path) = library else {
        return None;
    };
    // A stub only stands in for the driver during the link. A program that loads it sees no GPU.
    if name.extension() != Some("so") || name.starts_with("stubs") {
        return None;
    }
    // The loader searches the system's directories anyway. In a run path they would come first for every library.
    let dir = files::parent(path);
    if libraries::system_dirs(machine).iter().any(|system_dir| system_dir == dir) {
        return None;
    }
    Some(dir)
}

fn response_file_line(word: &str) -> String {
    let escaped = word.replace('\\', r"\\").replace('"', r#"\""#);
    format!("\"{escaped}\"\n")
}
