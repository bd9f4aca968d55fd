//! `gpushim env`.

use clap::ValueEnum;

use crate::base::error::Result;
use crate::base::report;
use crate::commands::environment::shells::{self, Shell};
use crate::commands::environment::{self, Options, Variables};
use crate::settings::config::Log;
use crate::toolkit::Machine;
use crate::toolkit::root::Contents;

/// Print the environment that `run` sets, for `eval "$(gpushim env)"`
#[derive(clap::Args)]
pub struct Args {
    /// The syntax to print [default: that of $SHELL, else bash]
    #[arg(long, value_enum, ignore_case = true)]
    shell: Option<Shell>,
    #[command(flatten)]
    options: Options,
}

pub fn run(machine: &Machine, args: Args) -> Result<()> {
    let login_shell = || Shell::from_str(crate::base::files::name(&machine.context.path_var("SHELL")?), true).ok();
    report::print(shells::script(
        args.shell.or_else(login_shell).unwrap_or(Shell::Bash),
        &variables(machine, args.options)?,
    ))
}

pub fn variables(machine: &Machine, options: Options) -> Result<Variables> {
    let contents = Contents::discover(machine)?;
    if contents.toolkit.is_none() && contents.rocm.is_none() && machine.settings.log != Log::Quiet {
        report::notice("no CUDA toolkit and no ROCm found; `gpushim doctor` says more");
    }
    environment::variables(machine, &contents, options, crate::run::caches::fingerprint::for_outer_sccache(machine))
}
