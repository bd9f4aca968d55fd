//! `gpushim explain`.

use std::ffi::OsString;

use crate::base::error::{Error, Result};
use crate::base::{report, text};
use crate::model::compiler::Compiler;
use crate::toolkit::Machine;

/// Show the command that would run, and each change with its rule and reason
#[derive(clap::Args)]
pub struct Args {
    /// Print JSON
    #[arg(long)]
    json: bool,
    /// The compiler's name and its arguments
    #[arg(required = true, trailing_var_arg = true, value_name = "COMMAND")]
    command: Vec<OsString>,
}

pub fn run(machine: &Machine, args: Args) -> Result<()> {
    let name = std::path::Path::new(&args.command[0]).file_name().unwrap_or_default();
    let compiler = Compiler::named(name).ok_or_else(|| {
        Error::new(format!("`{}` is not a compiler that gpushim stands in for", name.display()))
            .fix(format!("start the command with {}", text::join(Compiler::ALL.map(Compiler::name), " or ")))
    })?;
    let (plan, _) = crate::run::compile::prepare(machine, compiler, &args.command[1..])?;
    if args.json { report::print_json(&plan.json()) } else { report::print(plan.explanation()) }
}
