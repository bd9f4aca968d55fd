//! `gpushim install` and `gpushim uninstall`.

use camino::Utf8PathBuf;

use crate::base::error::Result;
use crate::base::{report, text};
use crate::commands::install;
use crate::toolkit::root::Contents;
use crate::toolkit::{Machine, discover};

#[derive(clap::Args)]
pub struct Args {
    /// The root's directory
    dir: Utf8PathBuf,
}

pub fn install(machine: &Machine, args: Args) -> Result<()> {
    let contents = Contents::discover(machine)?;
    if contents.toolkit.is_none() && contents.rocm.is_none() {
        discover::cuda::choose(machine)?;
    }
    let (root, has_changed) = install::install(machine, &contents, &args.dir)?;
    let compilers = contents
        .toolkit
        .iter()
        .map(|toolkit| toolkit.compiler.as_path())
        .chain(contents.rocm.iter().map(|rocm| rocm.compiler()));
    let [bin, toolchain] = ["bin", "cmake/gpushim.cmake"].map(|part| text::shell_line([root.join(part)]));
    let state = if has_changed { "now stands" } else { "already stands" };
    report::print(format!(
        "{root} {state} for {}\n  export PATH={bin}:\"$PATH\"\n  cmake -DCMAKE_TOOLCHAIN_FILE={toolchain} ...\n",
        text::join(compilers, " and ")
    ))
}

pub fn uninstall(args: Args) -> Result<()> {
    let left = install::uninstall(&args.dir)?;
    let left = if left.is_empty() {
        String::new()
    } else {
        format!(", and left what is not gpushim's:{}", crate::base::text::itemized(left))
    };
    report::print(format!("Removed the root in {}{left}\n", args.dir))
}
