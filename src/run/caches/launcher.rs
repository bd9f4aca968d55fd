//! Runs the rewritten command through `GPUSHIM_LAUNCHER`.

use camino::{Utf8Path, Utf8PathBuf};

use super::SCCACHE_BUSTER;
use super::fingerprint;
use crate::base::error::{Error, Result};
use crate::base::files;
use crate::model::args::nvcc_options::FIXED_TEMPORARIES;
use crate::model::compiler::Compiler;
use crate::model::plan::{Applied, Plan};
use crate::rewrite::rules::{EXTRA_FLAGS, LAUNCHER};
use crate::settings::config::{self, Setting};
use crate::sys::process::{COMPILER_TIMEOUT, ask};
use crate::toolkit::Machine;
use crate::toolkit::probe::cache::stamp;
use crate::toolkit::probe::generated;

pub fn wrap(machine: &Machine, compiler: Compiler, plan: &mut Plan) -> Result<()> {
    let Some(setting) =
        machine.settings.launcher.as_ref().filter(|_| plan.work.is_cacheable && machine.settings.allows(LAUNCHER))
    else {
        return Ok(());
    };
    let launcher = find(machine, setting)?;
    let key = fingerprint::of_tools(machine, plan)?;
    let mut set = |name: &str, value: &str| plan.env.insert(name.into(), Some(value.into()));
    match files::name(&launcher) {
        "sccache" => {
            set(SCCACHE_BUSTER, &format!("{}gpushim-{key}", machine.context.var(SCCACHE_BUSTER).unwrap_or_default()));
            // sccache gives nvcc's temporary files fixed names itself, and fails if they are moved.
            plan.arguments.retain(|word| word != FIXED_TEMPORARIES);
        }
        "ccache" if compiler == Compiler::Nvcc => {
            // ccache comes back through the shim, which shows it all of a source's headers and takes threads only on a miss.
            let shim = generated::links(machine, &[("nvcc".into(), machine.context.executable.clone())])?.join("nvcc");
            let disabled = [machine.settings.disabled_rules().join(","), EXTRA_FLAGS.into(), LAUNCHER.into()].join(",");
            for (name, value) in
                [("COMPILER", shim.as_str()), ("COMPILERCHECK", &format!("string:{key}")), ("CPP2", "1")]
            {
                set(&format!("CCACHE_{name}"), value);
            }
            let threads = machine.settings.threads.unwrap_or(0).to_string();
            for (key, value) in
                [("nvcc", plan.program.as_str()), ("disable", &disabled), ("log", "quiet"), ("threads", &threads)]
            {
                set(&config::variable(key), value);
            }
        }
        "ccache" => {
            set("CCACHE_COMPILERCHECK", &format!("string:{key}"));
        }
        _ => {}
    }
    // sccache leaves `--threads` out of its key. Of another launcher that is not known.
    if files::name(&launcher) != "sccache" {
        plan.work.tools.clear();
    }
    plan.changes.push(Applied {
        added: vec![launcher.clone().into()],
        ..Applied::note(LAUNCHER, format!("{} asks for it", setting.origin))
    });
    plan.arguments.insert(0, std::mem::replace(&mut plan.program, launcher).into());
    Ok(())
}

/// The launcher, once it has shown that it works.
pub fn find(machine: &Machine, setting: &Setting) -> Result<Utf8PathBuf> {
    let name = &setting.value;
    let wrong = |why: String| {
        Error::new(why).within(&setting.origin).fix("install ccache or sccache, or set GPUSHIM_LAUNCHER=none")
    };
    let launcher = machine
        .context
        .which(name)
        .or_else(|| machine.context.which(&name.to_lowercase()))
        .ok_or_else(|| wrong(format!("the launcher `{name}` is not found")))?;
    machine
        .cache
        .remember("launcher", (&launcher, stamp(&launcher)), |_| works(machine, &launcher))
        .map_err(|error| wrong(format!("the launcher {launcher} is broken: {error}")))?;
    Ok(launcher)
}

/// A launcher that exits 0 and runs nothing would leave the old object in place.
fn works(machine: &Machine, launcher: &Utf8Path) -> Result<()> {
    let (arguments, expected) = match files::name(launcher) {
        name @ ("ccache" | "sccache") => (vec!["--version"], name),
        _ => (vec![machine.context.executable.as_str(), "--version"], "gpushim"),
    };
    let answer = ask(machine.probe_command(launcher).args(arguments), COMPILER_TIMEOUT)?;
    match (answer.status.success(), answer.stdout.lines().any(|line| line.starts_with(expected))) {
        (true, true) => Ok(()),
        (true, false) => Err(Error::new("it does not run the command that it is given")),
        _ => Err(Error::new(answer.complaint())),
    }
}
