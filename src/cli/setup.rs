//! `gpushim setup`.

use crate::base::error::{Error, Result};
use crate::base::version::Version;
use crate::base::{report, text};
use crate::commands::setup::{self, Request, Route};
use crate::toolkit::discover::installed::Product;
use crate::toolkit::{Machine, discover};

/// Install CUDA or cuDNN in your data directory
#[derive(clap::Args)]
pub struct Args {
    /// What to install
    #[arg(value_parser = ["cuda", "cudnn"], ignore_case = true)]
    product: String,
    /// Such as 12, 12.9 or 12.9.1
    #[arg(value_parser = typed_version)]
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

/// Also takes `v12.9`, `cuda-12.9`, `12-9` and `12.x`.
fn typed_version(typed: &str) -> Result<Version> {
    let bare = typed.trim().to_lowercase().replace(['-', '_', ','], ".");
    let bare = bare.trim_start_matches("cuda").trim_start_matches(['v', '.', '=']).trim_end_matches(['x', '*', '.']);
    bare.parse().map_err(|_| Error::new("write a version such as 12, 12.9 or 12.9.1"))
}

pub fn run(machine: &Machine, args: Args) -> Result<()> {
    let product = if args.product.eq_ignore_ascii_case("cuda") { Product::Cuda } else { Product::Cudnn };
    if let (true, Some(version)) = (args.remove, &args.version) {
        let verb = if args.dry_run { "Would remove" } else { "Removed" };
        return setup::remove(machine, product, version, args.dry_run)?
            .iter()
            .try_for_each(|install| report::print(format!("{verb} {}\n", install.dir)));
    }
    let recipe = setup::recipe(machine, &Request { product, version: args.version, route: args.via, full: args.full })?;
    let (title, version) = (product.title(), &recipe.record.version);
    if args.dry_run {
        let steps = crate::base::text::itemized(recipe.steps.iter().map(|step| text::shell_line(&step.command)));
        return report::print(format!("Would install {title} {version} in {}:{steps}\n", recipe.dir));
    }
    let top = setup::install(machine, &recipe)?.top();
    report::print(format!("{title} {version} is installed in {top}\n"))?;
    let is_chosen = || {
        discover::cuda::choose(machine)
            .is_ok_and(|(toolkit, _)| top.canonicalize_utf8().is_ok_and(|top| top == toolkit.top))
    };
    if product == Product::Cuda && !is_chosen() {
        report::print(format!(
            "Another toolkit comes first. To use this one: export GPUSHIM_NVCC={}\n",
            text::shell_line([top.join("bin/nvcc")])
        ))?;
    }
    Ok(())
}
