//! Puts installs in place and takes them away, so that none is ever seen half made.

use std::process::Stdio;
use std::time::Duration;

use camino::{Utf8Path, Utf8PathBuf};

use super::{Recipe, Step};
use crate::base::error::{Error, ErrorContext, Result};
use crate::base::version::Version;
use crate::base::{files, report, text};
use crate::sys::{process, signals};
use crate::toolkit::Machine;
use crate::toolkit::discover::installed::{self, Install, Product, RECORD};

const ATTEMPTS: u32 = 3;

pub fn home(machine: &Machine) -> Result<Utf8PathBuf> {
    installed::home(&machine.context)
        .ok_or_else(|| Error::new("there is no data directory to install in").fix("set HOME or XDG_DATA_HOME"))
}

fn lock(machine: &Machine) -> Result<std::fs::File> {
    let home = home(machine)?;
    std::fs::create_dir_all(&home)
        .and_then(|()| files::lock(&home.join(".lock")))
        .context(format_args!("write in {home}"))
}

/// Conda's prefixes cannot be moved, so an install is made in place and counts once it has its record.
pub fn install(machine: &Machine, recipe: &Recipe, verify: impl FnOnce(&Install) -> Result<()>) -> Result<Install> {
    let _lock = lock(machine)?;
    if let Some(install) = Install::at(&recipe.dir) {
        return Ok(install);
    }
    let _deferred = signals::defer();
    remove_unfinished(files::parent(&recipe.dir));
    let install = Install { dir: recipe.dir.clone(), record: recipe.record.clone() };
    let product = install.record.product;
    report::notice(format_args!("installing {} {} in {}", product.title(), install.record.version, install.dir));
    report::notice(format_args!("its use is governed by {}", product.licence()));
    let outcome = fill(machine, recipe).and_then(|()| verify(&install)).and_then(|()| {
        files::replace(
            &install.dir.join(RECORD),
            &serde_json::to_vec_pretty(&install.record).context("write the record")?,
        )
        .context("write the record")
    });
    remove_unfinished(files::parent(&recipe.dir));
    outcome.map(|()| install)
}

fn remove_unfinished(home: &Utf8Path) {
    let is_ours =
        |dir: &&Utf8PathBuf| ["cuda-", "cudnn-", "tmp-"].iter().any(|prefix| files::name(dir).starts_with(prefix));
    for dir in files::children(home).iter().filter(is_ours).filter(|dir| !dir.join(RECORD).exists()) {
        let _ = std::fs::remove_dir_all(dir);
    }
}

/// A place for an installer's own files, cleared with whatever else is unfinished.
pub fn scratch(dir: &Utf8Path) -> Utf8PathBuf {
    dir.with_file_name("tmp-install")
}

fn fill(machine: &Machine, recipe: &Recipe) -> Result<()> {
    let (optional, required): (Vec<_>, Vec<_>) = recipe.steps.iter().partition(|step| step.is_optional);
    for attempt in 1.. {
        match required.iter().try_for_each(|step| run(machine, step, &recipe.dir)) {
            Ok(()) => break,
            Err(error) if attempt == ATTEMPTS || signals::received().is_some() => {
                return Err(error.fix("see the installer's output above, then run the command again"));
            }
            Err(error) => report::notice(format_args!("{error}; trying again ({} of {ATTEMPTS})", attempt + 1)),
        }
        let _ = std::fs::remove_dir_all(&recipe.dir);
        std::thread::sleep(Duration::from_secs(attempt.into()));
    }
    for error in optional.iter().filter_map(|step| run(machine, step, &recipe.dir).err()) {
        report::notice(format_args!("going on without an optional part: {error}"));
    }
    signals::check()
}

/// The installer's progress goes to stderr, since stdout may belong to a compile.
fn run(machine: &Machine, step: &Step, dir: &Utf8Path) -> Result<()> {
    signals::check()?;
    let shown = text::shell_line(&step.command);
    std::fs::create_dir_all(scratch(dir)).context("make a temporary directory")?;
    let mut command = machine.context.command(&step.command[0]);
    command
        .args(&step.command[1..])
        .env("TMPDIR", scratch(dir))
        .env("PIP_ROOT_USER_ACTION", "ignore")
        .stdin(Stdio::null())
        .stdout(std::io::stderr());
    let status = process::supervise(&mut command).context(format_args!("run {shown}"))?;
    status.success().then_some(()).ok_or_else(|| Error::new(format!("`{shown}` failed ({status})")))
}

/// Removes the installs of one version, and returns them.
pub fn remove(machine: &Machine, product: Product, version: &Version, is_dry_run: bool) -> Result<Vec<Install>> {
    let _lock = lock(machine)?;
    let all = installed::all(&machine.context, product);
    let versions = |installs: &[Install]| text::unique(installs.iter().map(|install| install.record.version.clone()));
    let matching: Vec<_> = all.iter().filter(|install| install.record.version.is_a(version)).cloned().collect();
    match versions(&matching).as_slice() {
        [] => {
            return Err(Error::new(format!(
                "setup has installed no {} {version}; it has: {}",
                product.title(),
                text::join(versions(&all), " ")
            )));
        }
        [_] => {}
        several => {
            return Err(
                Error::new(format!("{version} could mean {}", text::join(several, " or "))).fix("name one of them")
            );
        }
    }
    for Install { dir, .. } in matching.iter().filter(|_| !is_dry_run) {
        std::fs::remove_file(dir.join(RECORD))
            .and_then(|()| std::fs::remove_dir_all(dir))
            .context(format_args!("remove {dir}"))?;
    }
    Ok(matching)
}
