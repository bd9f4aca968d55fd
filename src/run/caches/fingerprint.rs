//! What a compiler cache has to add to its key.

use std::ffi::{OsStr, OsString};

use camino::Utf8Path;

use crate::base::error::{Error, Result};
use crate::base::{files, text};
use crate::model::compiler::Compiler;
use crate::model::plan::Plan;
use crate::rewrite::planner;
use crate::settings::variables;
use crate::toolkit::Machine;
use crate::toolkit::discover::{programs, root_record};
use crate::toolkit::probe::{amd, content, gpu};

/// Everything behind a plan but its arguments.
pub fn of_tools(machine: &Machine, plan: &Plan) -> Result<String> {
    let value = |name: &str| plan.env.get(name).map_or(machine.context.var_os(name), Option::as_deref);
    Ok(crate::base::digest::of(&(
        content::digest(machine, &plan.work.tools)?,
        variables::shaping_a_compile().map(value).collect::<Vec<_>>(),
    )))
}

/// Everything that decides what the shim makes of any command.
fn of_shim(machine: &Machine, compiler: Compiler) -> Result<String> {
    let (source, gpus) = match compiler {
        Compiler::Nvcc => ("a.cu", text::join(gpu::detect(machine)?.archs(), " ")),
        _ => ("a.hip", text::join(amd::gpus(machine).unwrap_or_default(), " ")),
    };
    // Its arguments show the settings, the variables, the default targets and the host compiler.
    let plan = planner::plan(machine, compiler, &["-c", source].map(OsString::from))?;
    if plan.work.tools.is_empty() {
        return Err(Error::new("gpushim passes this compiler's commands on unread, so they cannot be cached safely"));
    }
    let settings = &machine.settings;
    let switches = (
        settings.strict,
        settings.reproducible,
        settings.disabled_rules(),
        settings.force_arch.as_ref().map(|list| &list.value),
    );
    Ok(crate::base::digest::of(&(env!("CARGO_PKG_VERSION"), of_tools(machine, &plan)?, plan.arguments, gpus, switches)))
}

/// The answer to ccache's `compiler_check`, which it asks of every compiler.
pub fn of_program(mut machine: Machine, program: &OsStr) -> Result<String> {
    let program =
        program.to_str().map(Utf8Path::new).ok_or_else(|| Error::new("the compiler's path is not valid UTF-8"))?;
    match Compiler::named(files::name(program).as_ref()).filter(|_| programs::is_gpushim(program)) {
        Some(compiler) => {
            // Settings and a root are found from where the shim is.
            machine.context.shims = files::link_chain(program).collect();
            let mut machine = Machine::new(machine.context)?;
            machine.root = root_record::around_shim(&machine.context);
            of_shim(&machine, compiler)
        }
        None => content::digest(&machine, &files::absolute(program).into_iter().collect::<Vec<_>>()),
    }
}

/// sccache takes nvcc apart by asking the shim each time, so only HIP needs this.
pub fn for_outer_sccache(machine: &Machine) -> Option<String> {
    machine.context.which("sccache").and_then(|_| of_shim(machine, Compiler::HipClang).ok())
}
