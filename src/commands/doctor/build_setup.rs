//! Links, lists and compiler caches around the toolkit.

use camino::{Utf8Path, Utf8PathBuf};

use super::Severity::{Error, Warning};
use super::{Cuda, LOAD_ENVIRONMENT, Report, bad_setting};
use crate::base::files;
use crate::base::text::{self, itemized};
use crate::rewrite::facts::cuda_targets::TargetFacts;
use crate::rewrite::rules;
use crate::run::caches::SCCACHE_BUSTER;
use crate::run::caches::{fingerprint, launcher};
use crate::toolkit::Machine;
use crate::toolkit::discover::programs;
use crate::toolkit::root::FINGERPRINT;

pub fn examine(machine: &Machine, cuda: Option<&Cuda>, report: &mut Report) {
    let settings = &machine.settings;
    dangling_links(machine, cuda, report);
    outer_caches(machine, report);
    if let Err(error) = rules::check_disabled(settings) {
        bad_setting(settings.disable.as_ref().map(|setting| &setting.origin), &error, report);
    }
    if let Some(Err(error)) = settings.launcher.as_ref().map(|setting| launcher::find(machine, setting)) {
        bad_setting(settings.launcher.as_ref().map(|setting| &setting.origin), &error, report);
    }
    if let Some(Ok(facts)) = cuda.map(|cuda| TargetFacts::gather(machine, &cuda.nvcc)) {
        for list in [facts.default, facts.forced].into_iter().flatten() {
            if let Err(error) = &list.requests {
                bad_setting(Some(&list.origin), error, report);
            }
        }
    }
}

fn dangling_links(machine: &Machine, cuda: Option<&Cuda>, report: &mut Report) {
    let standard = ["usr/local/cuda", "opt/cuda", "opt/rocm", "usr/lib/cuda/nvvm/libdevice"]
        .map(|path| machine.settings.system_path(path));
    let on_path =
        machine.context.search_path("PATH").into_iter().flat_map(|dir| ["nvcc", "hipcc"].map(|name| dir.join(name)));
    let libraries = cuda
        .iter()
        .flat_map(|cuda| cuda.toolkit.lib_dirs().into_iter().flat_map(|dir| cuda.toolkit.libraries_in(&dir)));
    let dangling = text::unique(
        standard.into_iter().chain(on_path).chain(libraries).filter(|path| path.is_symlink() && !path.exists()),
    );
    if !dangling.is_empty() {
        let describe = |link: &Utf8PathBuf| format!("{link} -> {}", link.read_link_utf8().unwrap_or_default());
        let needs_root = dangling.iter().any(|link| tempfile::tempfile_in(files::parent(link)).is_err());
        let fix = text::shell_line(
            needs_root.then_some("sudo").into_iter().chain(["rm"]).chain(dangling.iter().map(|link| link.as_str())),
        );
        report.add(
            Warning,
            "dangling-link",
            format!("these links lead nowhere:{}", itemized(dangling.iter().map(describe))),
            fix,
        );
    }
}

fn outer_caches(machine: &Machine, report: &mut Report) {
    let context = &machine.context;
    let actual = |name: &str| context.actual(name).unwrap_or_default().to_string_lossy();
    let first_nvcc = actual("PATH").split(':').map(|dir| Utf8Path::new(dir).join("nvcc")).find(|nvcc| nvcc.exists());
    let masquerade =
        first_nvcc.filter(|nvcc| programs::is_compiler_cache(nvcc)).map(|nvcc| format!("{nvcc} is a link to it"));
    let is_ccache = |name: &&str| actual(name).split([' ', ';']).any(|word| files::name(word.into()) == "ccache");
    let variable = ["CMAKE_CUDA_COMPILER_LAUNCHER", "CMAKE_HIP_COMPILER_LAUNCHER", "CUDACXX", "NVCC", "PYTORCH_NVCC"]
        .into_iter()
        .find(is_ccache);
    if let Some(how) = masquerade
        .or(variable.map(|name| format!("{name} names it")))
        .filter(|_| !actual("CCACHE_COMPILERCHECK").contains(FINGERPRINT))
    {
        let cause = format!(
            "ccache runs outside the shim ({how}), where it returns old objects after a change of GPU, toolkit, setting or NVCC_APPEND_FLAGS"
        );
        report.add(Error, "stale-cache", cause, LOAD_ENVIRONMENT);
    }
    let is_exported = context.exported.is_ours(SCCACHE_BUSTER, context.actual(SCCACHE_BUSTER));
    if is_exported
        && fingerprint::for_outer_sccache(machine).is_some_and(|current| !actual(SCCACHE_BUSTER).ends_with(&current))
    {
        report.add(
            Warning,
            "stale-cache",
            "HIP's settings changed after `gpushim env`, and an sccache outside the shim does not know",
            LOAD_ENVIRONMENT,
        );
    }
}
