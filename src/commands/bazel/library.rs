//! Finds a toolkit's library. Its real name and place are known only now, so the linker gets them from a file.

use camino::{Utf8Path, Utf8PathBuf};

use super::vendor::Vendor;
use crate::base::error::{Error, Result};
use crate::base::files;
use crate::toolkit::Machine;
use crate::toolkit::discover::libraries;
use crate::toolkit::root::tree::Entry;

/// Link to a library, and write the linker's arguments for it
#[derive(clap::Args)]
pub struct Args {
    #[arg(long, value_enum)]
    vendor: Vendor,
    /// Its name under a root's lib64, such as libcublas.so
    #[arg(long)]
    name: Utf8PathBuf,
    /// Output: the library
    #[arg(long)]
    output: Utf8PathBuf,
    /// Output: the linker's response file
    #[arg(long)]
    arguments: Utf8PathBuf,
}

pub fn run(machine: &Machine, args: Args) -> Result<()> {
    let sdk = args.vendor.choose(machine)?;
    let parts = sdk.parts(machine);
    let library = parts.get(&Utf8Path::new("lib64").join(&args.name)).ok_or_else(|| {
        Error::new(format!("the toolkit of {} has no {}", sdk.compiler(), args.name)).fix(format!(
            "install that library's development package there, or name another in --{}",
            args.vendor.key()
        ))
    })?;
    library.write(&args.output)?;
    let mut words = vec![args.output.as_str()];
    // A stub must never be loaded, and the system's directories would jump the queue for every other library.
    if let (Entry::Link(path), true) = (library, args.name.extension() == Some("so") && !args.name.starts_with("stubs"))
    {
        let dir = files::parent(path);
        if !libraries::system_dirs(machine).iter().any(|system| system == dir) {
            words.extend(["-rpath", dir.as_str()]);
        }
    }
    let quoted = |word: &&str| format!("\"{}\"\n", word.replace('\\', r"\\").replace('"', "\\\""));
    Entry::Text(words.iter().map(quoted).collect()).write(&args.arguments)
}
