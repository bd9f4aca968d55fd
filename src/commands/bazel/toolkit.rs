//! The action that turns a compiler's path into outputs that stand for its whole toolkit.

use camino::{Utf8Path, Utf8PathBuf};

use super::outputs;
use super::sdk::Sdk;
use crate::base::error::Result;
use crate::base::files;
use crate::model::vendor::Vendor;
use crate::settings::config::{Origin, Setting};
use crate::toolkit::Machine;
use crate::toolkit::cuda::cross;
use crate::toolkit::root::entries::Entry;

#[derive(clap::Args)]
pub struct ToolkitAction {
    #[arg(long)]
    vendor: Vendor,
    /// The path of the compiler or of its toolkit.
    #[arg(long)]
    compiler: String,
    /// What named the compiler, for errors.
    #[arg(long)]
    origin: String,
    /// Output: a settings file that names the real compiler.
    #[arg(long)]
    record: Utf8PathBuf,
    /// Output: the headers.
    #[arg(long)]
    include: Utf8PathBuf,
    /// Output: links to the programs and their data.
    #[arg(long)]
    tools: Utf8PathBuf,
    /// Output: links that no other action reads. When what they lead to changes, Bazel runs this action again.
    #[arg(long)]
    watch: Utf8PathBuf,
}

pub fn run(machine: &Machine, action: ToolkitAction) -> Result<()> {
    let key = action.vendor.key();
    let setting = Setting { value: action.compiler, origin: Origin::Variable(action.origin) };
    let named_compiler = setting.program(&machine.context, key);
    let mut machine = Machine::new(machine.context.clone())?;
    action.vendor.set_compiler(&mut machine.settings, setting);

    let sdk = Sdk::choose(&machine, action.vendor)?;
    if let Sdk::Cuda(toolkit) = &sdk {
        cross::require_runtime(&machine, toolkit)?;
    }
    let parts = sdk.parts(&machine);
    for (name, entry) in &parts {
        if let Ok(header) = name.strip_prefix("include") {
            entry.write(&action.include.join(header))?;
        }
    }
    let tools = sdk.tools(&parts);
    outputs::link_all(&action.tools, &tools)?;
    outputs::link_all(&action.watch, &watched_paths(&named_compiler, &sdk, tools))?;

    let mut record = toml::Table::new();
    record.insert(key.into(), sdk.compiler().as_str().into());
    Entry::Text(record.to_string()).write(&action.record)
}

fn watched_paths(named_compiler: &Utf8Path, sdk: &Sdk, tools: Vec<Utf8PathBuf>) -> Vec<Utf8PathBuf> {
    let mut watched = Vec::new();
    if named_compiler.exists() {
        watched.push(named_compiler.to_owned());
    }
    // The toolkit may have been named through a link such as `/usr/local/cuda`. Its files are then watched through
    // that link too, so that Bazel notices when the link is moved to another toolkit.
    let named_top = files::parent(named_compiler).join("..");
    let leads_to_toolkit = named_top.canonicalize_utf8().is_ok_and(|real| real == sdk.top());
    // The include directories are watched whole, so that a library which is installed later is noticed.
    for path in tools.into_iter().chain(sdk.own_include_dirs()) {
        match path.strip_prefix(sdk.top()) {
            Ok(relative) if leads_to_toolkit => watched.push(named_top.join(relative)),
            _ => watched.push(path),
        }
    }
    watched
}
