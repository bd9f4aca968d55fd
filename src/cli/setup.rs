//! `gpushim setup`.

use crate::base::error::Result;
use crate::base::version::Version;
use crate::base::{report, text};
use crate::commands::setup::{self, Request, Route};
use crate::toolkit::Machine;
use crate::toolkit::discover::installed::Product;

/// Install CUDA or cuDNN in your data directory
#[derive(clap::Args)]
pub struct Args {
    /// What to install
    #[arg(value_parser = ["cuda", "cudnn"], ignore_case = true)]
    product: String,
    /// Such as 12, 12.9 or 12.9.1
    #[arg(value_parser = setup::parse_version)]
    version: Option<Version>,
    /// Where to get it [default: conda if a client is installed, else pip]
    #[arg(long, value_enum, ignore_case = true)]
    via: Option<Route>,
    /// With the math libraries, NVTX, NVML, NVRTC, CUPTI and, from conda, Nsight Compute
    #[arg(long)]
    full: bool,
    /// Say what would be done, and do nothing
    #[arg(long)]
    dry_run: bool,
    /// Remove this version
    #[arg(long, requires = "version", conflicts_with_all = ["via", "full"])]
    remove: bool,
}

pub fn run(machine: &Machine, args: Args) -> Result<()> {
    let product = if args.product.eq_ignore_ascii_case("cuda") { Product::Cuda } else { Product::Cudnn };
    if let (true, Some(version)) = (args.remove, &args.version) {
        return remove(machine, product, version, args.dry_run);
    }
    let recipe = setup::recipe(machine, &Request { product, version: args.version, route: args.via, full: args.full })?;
    let name = format!("{} {}", product.title(), recipe.record.version);
    if args.dry_run {
        let steps = text::itemized(recipe.steps.iter().map(|step| text::shell_line(&step.command)));
        return report::print(format!("Would install {name} in {}:{steps}\n", recipe.dir));
    }
    let install = setup::install(machine, &recipe)?;
    report::print(format!("{name} is installed in {}\n", install.top()))?;
    if setup::is_shadowed(machine, &install) {
        let nvcc = text::shell_line([install.top().join("bin/nvcc")]);
        report::print(format!("Another toolkit comes first. To use this one: export GPUSHIM_NVCC={nvcc}\n"))?;
    }
    Ok(())
}

fn remove(machine: &Machine, product: Product, version: &Version, is_dry_run: bool) -> Result<()> {
    let verb = if is_dry_run { "Would remove" } else { "Removed" };
    for removal in setup::remove(machine, product, version, is_dry_run)? {
        let exceptions = match removal.kept.len() {
            0 => String::new(),
            count => {
                let first_few = text::itemized(removal.kept.iter().take(10).map(|path| path.display()));
                format!(", but for what was added or changed since the install ({count} in all):{first_few}")
            }
        };
        report::print(format!("{verb} {}{exceptions}\n", removal.dir))?;
    }
    Ok(())
}
