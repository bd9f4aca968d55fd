//! The CUDA toolkit, what points at it, and its host compiler.

use camino::Utf8PathBuf;

use super::Severity::{Error, Warning};
use super::{Cuda, LOAD_ENVIRONMENT, Report, export};
use crate::base::text;
use crate::model::args::nvcc_queries::is_condas_ccbin;
use crate::toolkit::Machine;
use crate::toolkit::discover::cuda::ROOT_VARIABLES;
use crate::toolkit::discover::toolkit::{Layout, Toolkit};
use crate::toolkit::discover::{host_choice, packages, programs};

pub fn examine(machine: &Machine, cuda: &Cuda, report: &mut Report) {
    variables(machine, report);
    let toolkit = &cuda.toolkit;
    if !toolkit.include_dirs().iter().any(|dir| dir.join("thrust").exists() || dir.join("cccl/thrust").exists())
        && cuda.nvcc.version.major() >= 12
    {
        let (major, minor) = cuda.nvcc.version.release();
        let fix = match toolkit.layout {
            Layout::Wheel => {
                super::python::pip_install(&toolkit.top, [format!("cuda-toolkit[cccl]=={major}.{minor}.*")])
            }
            Layout::Conda => packages::conda_install(machine, toolkit, "cuda-cccl"),
            _ => super::switch_toolkit(format!("{major}.{minor}")),
        };
        report.add(Error, "cccl-missing", "the toolkit has no CCCL (Thrust, CUB and libcu++)", fix);
    }
    let command = match crate::model::args::nvcc::ambient_command(&machine.context) {
        Ok(command) => command,
        Err(error) => {
            return report.add(Error, "bad-setting", error.cause, "unset NVCC_PREPEND_FLAGS NVCC_APPEND_FLAGS");
        }
    };
    if let Some(ccbin) = command.args.iter().find(|arg| is_condas_ccbin(arg)) {
        let others =
            command.args.iter().filter(|arg| arg.prepended && !is_condas_ccbin(arg)).flat_map(|arg| &arg.words);
        let cause = format!(
            "conda's activation put {ccbin} in NVCC_PREPEND_FLAGS; gpushim strips it, but in a bare nvcc it clashes with a build's own choice"
        );
        report.add(
            Warning,
            "conda-ccbin",
            cause,
            export("NVCC_PREPEND_FLAGS", text::join(others.map(|word| word.display()), " ")),
        );
    }
    match host_choice::choose(machine, toolkit, &command) {
        Ok(host) => {
            report
                .summary
                .insert(1, format!("Host compiler: {} at {} ({})", host.identity.describe(), host.path, host.source));
            if let Some(warning) = host.warning {
                report.add(Error, "no-host-compiler", warning, packages::install_host_compiler(machine, toolkit));
            } else if let Some(replaced) = host.replaces {
                let fix = format!("unset NVCC_CCBIN CUDAHOSTCXX; {}", export("GPUSHIM_HOST", &host.path));
                report.add(Warning, "host-replaced", format!("gpushim uses {} in place of {replaced}", host.path), fix);
            }
        }
        Err(error) if error.kind == crate::base::error::ErrorKind::NoHostCompiler => {
            report.add(Error, "no-host-compiler", error.cause, packages::install_host_compiler(machine, toolkit))
        }
        Err(error) => {
            report.add(Error, "toolkit-broken", error.cause, super::switch_toolkit(cuda.nvcc.version.major()))
        }
    }
}

/// As other tools see them: those take CUDA_HOME's headers and PATH's compiler.
fn variables(machine: &Machine, report: &mut Report) {
    let actual = |name| machine.context.actual(name).and_then(|value| value.to_str()).filter(|value| !value.is_empty());
    let programs =
        actual("PATH").into_iter().flat_map(|path| path.split(':')).map(|dir| Utf8PathBuf::from(dir).join("nvcc"));
    let on_path =
        programs.filter(|nvcc| !programs::is_compiler_cache(nvcc)).find_map(|nvcc| Toolkit::of(machine, &nvcc).ok());
    for (name, value) in ROOT_VARIABLES.into_iter().filter_map(|name| Some((name, actual(name)?))) {
        match (Toolkit::of(machine, &Utf8PathBuf::from(value).join("bin/nvcc")), &on_path) {
            (Err(why), _) => {
                report.add(Warning, "stale-variable", format!("{name} is {value}: {why}"), format!("unset {name}"))
            }
            (Ok(named), Some(on_path)) if named.top != on_path.top => {
                let cause = format!(
                    "{name} is {value}, but the nvcc on PATH is {}; a build that reads both mixes two toolkits",
                    on_path.compiler
                );
                report.add(Warning, "toolkits-disagree", cause, LOAD_ENVIRONMENT);
            }
            _ => {}
        }
    }
}
