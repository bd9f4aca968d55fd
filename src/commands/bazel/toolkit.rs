//! Turns a compiler's path into outputs that stand for its whole toolkit.

use camino::{Utf8Path, Utf8PathBuf};

use super::outputs;
use super::vendor::Vendor;
use crate::base::error::Result;
use crate::base::files;
use crate::settings::config::{Origin, Setting};
use crate::toolkit::Machine;

/// Lay out the toolkit behind a compiler
#[derive(clap::Args)]
pub struct Args {
    #[arg(long, value_enum)]
    vendor: Vendor,
    #[arg(long)]
    compiler: String,
    /// What named the compiler, for errors
    #[arg(long)]
    origin: String,
    /// Output: a settings file that names the real compiler
    #[arg(long)]
    record: Utf8PathBuf,
    /// Output: the headers
    #[arg(long)]
    include: Utf8PathBuf,
    /// Output: the programs and their data
    #[arg(long)]
    tools: Utf8PathBuf,
    /// Output: what, when it changes, makes the others stale
    #[arg(long)]
    watch: Utf8PathBuf,
}

pub fn run(machine: &Machine, args: Args) -> Result<()> {
    let key = args.vendor.key();
    let setting = Setting { value: args.compiler, origin: Origin::Variable(args.origin) };
    let named = setting.program(&machine.context, key);
    let mut machine = Machine::new(machine.context.clone())?;
    *args.vendor.setting(&mut machine.settings) = Some(setting);
    let sdk = args.vendor.choose(&machine)?;
    let parts = sdk.parts(&machine);
    for (name, entry) in &parts {
        if let Ok(header) = name.strip_prefix("include") {
            entry.write(&args.include.join(header))?;
        }
    }
    let tools = sdk.tools(&parts);
    outputs::link_all(&args.tools, &tools)?;
    // Whole directories, so that a library installed later is seen.
    let watched = tools.into_iter().chain(sdk.own_include_dirs()).map(|path| by_way_of(&named, sdk.top(), path));
    outputs::link_all(&args.watch, Some(named.clone()).filter(|named| named.exists()).into_iter().chain(watched))?;
    outputs::write_settings(&args.record, &[(key.into(), sdk.compiler().as_str().into())].into_iter().collect())
}

/// `path` as reached through the links in the compiler's `named` path, any of which may be moved to another toolkit.
fn by_way_of(named: &Utf8Path, top: &Utf8Path, path: Utf8PathBuf) -> Utf8PathBuf {
    let prefix = files::parent(named).join("..");
    match path.strip_prefix(top) {
        Ok(rest) if prefix.canonicalize_utf8().is_ok_and(|real| real == top) => prefix.join(rest),
        _ => path,
    }
}
