//! The variables of `--legacy` and `--min-std`.

use camino::Utf8Path;

use super::builder::Builder;
use crate::base::error::Result;
use crate::base::{files, report};
use crate::settings::config::Log;
use crate::toolkit::Machine;
use crate::toolkit::legacy::{self, DEVICE_PROPERTIES, host_compilers};
use crate::toolkit::root::Contents;

pub fn add_variables(builder: &mut Builder, machine: &Machine, contents: &Contents, root: &Utf8Path) -> Result<()> {
    let (context, settings) = (&machine.context, &machine.settings);
    let mut notices = Vec::new();
    if settings.legacy {
        builder.set_setting("legacy", "1");
    }
    if let Some(year) = settings.min_std {
        builder.set_setting("min_std", year.to_string());
    }

    // A compiler that is named by its path would pass its shim by.
    for variable in ["CC", "CXX"] {
        let Some(compiler) = context.var(variable).map(Utf8Path::new).filter(|named| named.is_absolute()) else {
            continue;
        };
        let name = files::name(compiler);
        let first_on_path = contents.whole_build.as_ref().and_then(|build| build.host_compilers.get(name));
        if first_on_path.is_some_and(|first| first == compiler) {
            builder.set(variable, root.join(host_compilers::DIR).join(name));
        } else if !files::parent(compiler).ends_with(host_compilers::DIR) {
            notices.push(format!(
                "{variable} names {compiler}, which is not the first of that name on PATH, so its files get neither \
                 `--min-std` nor mends; put its directory first on PATH"
            ));
        }
    }

    if let Some(toolkit) = &contents.toolkit
        && settings.allows(DEVICE_PROPERTIES)
        && legacy::is_needed_by(machine, toolkit)?
    {
        notices.push(
            "cudaDeviceProp has CUDA 12's fields in this build. Code that was compiled without `--legacy` does not \
             fill them, so build from clean, and do not read them from a struct that a prebuilt library filled"
                .into(),
        );
    }
    if settings.log != Log::Quiet {
        notices.iter().for_each(report::notice);
    }
    Ok(())
}
