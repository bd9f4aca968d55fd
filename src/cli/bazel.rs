//! `gpushim bazel`, which only the Bazel module runs.

use std::process::ExitCode;

use camino::Utf8PathBuf;

use crate::base::error::Result;
use crate::base::report;
use crate::commands::bazel::compile_action::CompileAction;
use crate::commands::bazel::{compile, device_link, discover, legacy, library, settings, toolkit};
use crate::model::vendor::Vendor;
use crate::toolkit::Machine;

#[derive(clap::Subcommand)]
pub enum Step {
    /// Print what this machine has, as JSON
    Discover {
        #[arg(long)]
        protocol: u32,
        /// Where to put a copy of gpushim for the actions, which then read no settings file beside it
        #[arg(long)]
        copy: Option<Utf8PathBuf>,
        /// Whose compiler and GPUs to look for
        #[arg(long)]
        vendor: Option<Vendor>,
    },
    /// Lay out the toolkit behind a compiler
    Toolkit(toolkit::ToolkitAction),
    /// Write the settings file of the compile actions
    Settings(settings::SettingsAction),
    /// Link to a library, and write the linker's arguments for it
    Library(library::LibraryAction),
    /// Write the headers that `legacy` edits
    LegacyHeaders {
        #[arg(long)]
        vendor: Vendor,
        /// The toolkit's headers
        #[arg(long)]
        include: Utf8PathBuf,
        /// Output: a directory to search before them
        #[arg(long)]
        output: Utf8PathBuf,
    },
    Compile(CompileAction),
    /// Link the device code of relocatable objects
    DeviceLink(device_link::DeviceLinkAction),
}

impl Step {
    /// Whether the step does nothing but copy this executable.
    pub fn only_copies(&self) -> bool {
        matches!(self, Step::Discover { vendor: None, .. })
    }
}

pub fn run(machine: &Machine, step: Step) -> Result<ExitCode> {
    match step {
        Step::Discover { protocol, copy, vendor } => {
            let discovery = discover::run(machine, protocol, copy.as_deref(), vendor)?;
            discovery.notices.iter().for_each(report::notice);
            report::print_json(&serde_json::json!(discovery))?;
        }
        Step::Toolkit(action) => toolkit::run(machine, action)?,
        Step::Settings(action) => settings::run(machine, action)?.iter().for_each(report::notice),
        Step::Library(action) => library::run(machine, action)?,
        Step::LegacyHeaders { vendor: _, include, output } => legacy::write_headers(&include, &output)?,
        Step::Compile(action) => return compile::run(action),
        Step::DeviceLink(action) => return device_link::run(machine, action),
    }
    Ok(ExitCode::SUCCESS)
}
