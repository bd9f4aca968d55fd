//! Asks a driver for its steps.

use std::io;
use std::path::Path;
use std::process::ExitStatus;

use super::scratch::Scratch;
use crate::model::compiler::Compiler;
use crate::model::plan::Plan;
use crate::model::steps::request::Request;
use crate::model::steps::reusable::Reusable;
use crate::model::steps::{Graph, Obstacle, clang, nvcc};
use crate::run::program;
use crate::sys::process::{Children, Launch, Stream};
use crate::toolkit::Machine;

/// A longer listing is of a command that a shell would refuse, or of hundreds of sources.
const LISTING_LIMIT: usize = 1 << 20;

/// The two children that can be started here.
const DRY_RUN: usize = 0;
const LOGGED_RUN: usize = 1;

/// clang's steps get their files in `dir`.
pub fn read(
    plan: &Plan,
    request: &Request,
    children: &mut Children,
    dir: &Path,
) -> Result<(Graph, Reusable), Obstacle> {
    if plan.compiler == Compiler::Nvcc {
        return nvccs_graph(plan, request, children);
    }
    // Only a real run shows the source's id. clang logs its first command as it starts it, and is stopped there.
    let mut logged_run = program::launch(plan, &request.arguments);
    logged_run.set_var("TMPDIR", dir);
    logged_run.set_var("CC_PRINT_OPTIONS", "1");
    logged_run.env.insert("CC_PRINT_OPTIONS_FILE".into(), None);
    children.start(LOGGED_RUN, logged_run, false).map_err(describe)?;
    let answers = ask(clangs_dry_run(plan, request, dir), children)?;
    let unit_id = clang::unit_id(&answers.log).ok_or("clang does not log its commands")?;
    Ok((clang::parse(&answers.listing, dir, Some(&unit_id))?, Reusable::default()))
}

/// The steps, if they are ones that gpushim knows. Nothing is compiled.
pub fn foresee(machine: &Machine, plan: &Plan, request: &Request) -> Result<(Graph, Reusable), Obstacle> {
    let mut children = Children::new().map_err(describe)?;
    if plan.compiler == Compiler::Nvcc {
        return nvccs_graph(plan, request, &mut children);
    }
    let scratch = Scratch::new(&program::temporary_dir(machine, plan)).map_err(describe)?;
    let dir = scratch.dir.path();
    let answers = ask(clangs_dry_run(plan, request, dir), &mut children)?;
    Ok((clang::parse(&answers.listing, dir, None)?, Reusable::default()))
}

fn nvccs_graph(plan: &Plan, request: &Request, children: &mut Children) -> Result<(Graph, Reusable), Obstacle> {
    let dry_run = program::launch(plan, &[&["--dryrun".into()], &request.arguments[..]].concat());
    nvcc::parse(&ask(dry_run, children)?.listing, request.depfile.as_ref())
}

fn clangs_dry_run(plan: &Plan, request: &Request, temporary_dir: &Path) -> Launch {
    let mut dry_run = program::launch(plan, &[&["-###".into()], &request.arguments[..]].concat());
    dry_run.set_var("TMPDIR", temporary_dir);
    dry_run
}

#[derive(Default)]
struct Answers {
    listing: Vec<u8>,
    log: Vec<u8>,
    /// The listing is too long, or something came on standard output, as it does under HIPCC_VERBOSE.
    is_unusual: bool,
}

/// Waits for the dry run, and for the first command of the logged run if there is one.
///
/// Their standard error is a terminal if the user's is, so that the listing has clang's flags for colours.
fn ask(dry_run: Launch, children: &mut Children) -> Result<Answers, Obstacle> {
    children.start(DRY_RUN, dry_run, false).map_err(describe)?;
    let mut answers = Answers::default();
    let mut status = None;
    while !children.is_empty() && children.interrupted_by().is_none() {
        let ended = children.wait(None, |child, stream, bytes| answers.take(child, stream, bytes)).map_err(describe)?;
        if let Some((_, dry_runs_status)) = ended.iter().find(|(child, _)| *child == DRY_RUN) {
            status = Some(*dry_runs_status);
        }
        if clang::unit_id(&answers.log).is_some() {
            children.stop(LOGGED_RUN);
        }
    }
    children.stop_all();
    if children.interrupted_by().is_some() || !status.as_ref().is_some_and(ExitStatus::success) {
        return Err("its dry run fails".into());
    }
    if answers.is_unusual {
        return Err("its dry run prints too much, or prints to standard output".into());
    }
    Ok(answers)
}

impl Answers {
    fn take(&mut self, child: usize, stream: Stream, bytes: &[u8]) {
        let text = if child == DRY_RUN { &mut self.listing } else { &mut self.log };
        if stream == Stream::Stdout || text.len() > LISTING_LIMIT {
            self.is_unusual = true;
        } else {
            text.extend_from_slice(bytes);
        }
    }
}

pub fn describe(error: io::Error) -> Obstacle {
    error.to_string()
}
