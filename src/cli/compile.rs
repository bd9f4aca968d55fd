//! `nvcc ARGS` and `gpushim nvcc ARGS`.

use std::ffi::OsString;
use std::process::ExitCode;

use crate::base::error::Result;
use crate::commands::setup;
use crate::model::compiler::Compiler;
use crate::run::compile;

#[derive(clap::Args)]
pub struct Args {
    /// The compiler's arguments
    #[arg(trailing_var_arg = true, allow_hyphen_values = true)]
    pub arguments: Vec<OsString>,
}

pub fn run(compiler: Compiler, arguments: &[OsString], sets_up: bool) -> Result<ExitCode> {
    let machine = compile::shims_machine()?;
    if sets_up && compiler == Compiler::Nvcc {
        setup::ensure_toolkit(&machine)?;
    }
    compile::run(&machine, compiler, arguments)
}
