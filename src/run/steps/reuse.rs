//! Decides which of nvcc's steps are taken from the store, and puts the results of the others there.
//!
//! Only the result of a step that succeeded in silence is kept. A step that is taken from the store therefore has no
//! message to repeat.

use std::collections::HashMap;
use std::ffi::OsStr;
use std::fs::File;
use std::io::{self, BufReader};
use std::path::Path;
use std::rc::Rc;

use bstr::io::BufReadExt;
use bstr::{ByteSlice, Finder};
use camino::Utf8PathBuf;

use super::kept::{Environment, Kept, find_program};
use super::output::Output;
use super::split::{Course, SplitCompile};
use crate::base::{digest, files};
use crate::model::plan::{Forecast, Plan};
use crate::model::steps::reusable::{Ptxas, Reusable};
use crate::model::steps::{Graph, Obstacle};
use crate::settings::variables;
use crate::store::cache::results::Key;
use crate::store::cache::{Stamp, stamp};
use crate::toolkit::Machine;
use crate::toolkit::host::wrapper;

pub struct Reuse {
    kept: Option<Rc<Kept>>,
    ptxas: Vec<Ptxas>,
    /// By step, for each ptxas that has had to run.
    ptxas_keys: HashMap<usize, Key>,
    ptxas_reused: usize,
    hosts: Vec<SplitCompile>,
}

/// What becomes of a step that has ended.
#[derive(PartialEq)]
pub enum Ending {
    Stands,
    /// Its status does not count, since a later step makes up for a failure.
    Passes,
    RunsAgain,
}

impl Reuse {
    /// Splits the graph's host compiles where that is exact, and pays: with a store, or with a second core.
    pub fn new(machine: &Machine, plan: &Plan, cores: usize, graph: &mut Graph, reusable: Reusable) -> Self {
        let environment = Environment { machine, plan, graph };
        let Reusable { ptxas, host_compiles: hosts } = with_programs_checked(reusable, &environment);
        let kept = Kept::open(&environment).ok().map(Rc::new);
        let name = graph.temporary_name().to_vec();
        let splits = hosts.into_iter().flatten().filter(|_| kept.is_some() || cores > 1).map(|host| host.split(graph));
        let hosts = splits.map(|split| SplitCompile::new(split, kept.clone(), &name)).collect();
        Self { kept, ptxas: ptxas.into_iter().flatten().collect(), ptxas_keys: HashMap::new(), ptxas_reused: 0, hosts }
    }

    /// Whether a step that could start had better not yet.
    pub fn holds_back(&mut self, step: usize) -> bool {
        self.hosts.iter_mut().any(|host| host.holds_back(step))
    }

    /// What to do about a step whose turn has come.
    pub fn course(&mut self, step: usize) -> Result<Course, Obstacle> {
        if let Some(host) = self.hosts.iter_mut().find(|host| host.has_step(step)) {
            return host.course(step).map_err(|error| error.to_string());
        }
        if let (Some(kept), Some(ptxas)) = (&self.kept, self.ptxas.iter().find(|ptxas| ptxas.step == step))
            && let Some(key) = ptxas_input(&ptxas.ptx).ok().and_then(|input| kept.key(&ptxas.command, &input))
        {
            if kept.fetch(&key, &ptxas.cubin) {
                self.ptxas_reused += 1;
                return Ok(Course::Skip);
            }
            self.ptxas_keys.insert(step, key);
        }
        Ok(Course::AsListed)
    }

    /// `output` is what the step printed, and becomes what is shown for it.
    pub fn has_ended(&mut self, step: usize, has_succeeded: bool, output: &mut Output) -> Ending {
        if let Some(host) = self.hosts.iter_mut().find(|host| host.has_step(step)) {
            if !host.is_assembler(step) {
                host.part_has_ended(step, has_succeeded, output.take());
                return Ending::Passes;
            }
            return if host.assembler_stands(has_succeeded, output) { Ending::Stands } else { Ending::RunsAgain };
        }
        if let (Some(kept), Some(key)) = (&self.kept, self.ptxas_keys.remove(&step))
            && let Some(ptxas) = self.ptxas.iter().find(|ptxas| ptxas.step == step)
            && has_succeeded
            && output.is_empty()
        {
            kept.keep(&key, &ptxas.cubin, &[]);
        }
        Ending::Stands
    }

    /// What has happened, for the debug log.
    pub fn account(&self) -> Vec<String> {
        let mut lines: Vec<_> = self.hosts.iter().filter_map(SplitCompile::account).collect();
        if self.ptxas_reused > 0 {
            lines.push(format!("ptxas's output is reused for {} of {}", self.ptxas_reused, self.ptxas.len()));
        }
        lines
    }
}

/// The digest of the PTX, and the stamps of the sources that it names, as it does under `-lineinfo`. Before CUDA 13.5
/// ptxas puts their sizes and times into its output.
fn ptxas_input(ptx: &Path) -> io::Result<(String, Vec<Stamp>)> {
    let mut sources = Vec::new();
    let directive = Finder::new(".file");
    BufReader::new(File::open(ptx)?).for_byte_line(|line| {
        if directive.find(line).is_some() {
            let name = line.split_str("\"").nth(1).and_then(|name| name.to_str().ok());
            sources.push(stamp(name.filter(|name| !name.contains('\\')).ok_or(io::ErrorKind::InvalidData)?.into()));
        }
        Ok(true)
    })?;
    Ok((digest::of_file(ptx)?, sources))
}

/// What a compile would take from the store if it is there. Only the compile itself can show whether it is.
pub fn forecast(machine: &Machine, plan: &Plan, graph: &Graph, reusable: Reusable) -> Forecast {
    let environment = Environment { machine, plan, graph };
    let Reusable { ptxas, host_compiles: hosts } = with_programs_checked(reusable, &environment);
    let store = Kept::open(&environment).map(drop);
    Forecast {
        host_assembly: store.clone().and(hosts.into_iter().try_for_each(|host| host.map(drop))),
        ptxas_output: store.and(match &ptxas[..] {
            [] => Err("the command has no such step".into()),
            _ => ptxas.into_iter().try_for_each(|ptxas| ptxas.map(drop)),
        }),
    }
}

fn with_programs_checked(reusable: Reusable, environment: &Environment) -> Reusable {
    let ptxas = reusable.ptxas.into_iter();
    let hosts = reusable.host_compiles.into_iter();
    Reusable {
        ptxas: ptxas.map(|step| step.and_then(|it| real_file(&it.command[0], environment).map(|_| it))).collect(),
        host_compiles: hosts
            .map(|step| step.and_then(|it| check_gcc(it.program(), environment).map(|()| it)))
            .collect(),
    }
}

/// The file behind a program, unless that is a wrapper.
fn real_file(program: &OsStr, environment: &Environment) -> Result<Utf8PathBuf, Obstacle> {
    let file = find_program(program, environment.var("PATH"));
    file.filter(|file| !wrapper::may_be_wrapper(file)).ok_or_else(|| is_a_wrapper(program))
}

fn is_a_wrapper(program: &OsStr) -> Obstacle {
    format!("{} is a wrapper, which may do more than its command shows", program.display())
}

/// clang makes its object directly, and would make other bytes from its assembly.
fn check_gcc(program: &OsStr, environment: &Environment) -> Result<(), Obstacle> {
    let file = real_file(program, environment)?;
    let name = files::name(&file);
    if !name.split('-').any(|part| ["gcc", "g++", "cc", "c++"].contains(&part)) {
        return Err(format!("the host compiler is {name}, and not GCC"));
    }
    if !wrapper::is_gcc_itself(environment.machine, &file) {
        return Err(is_a_wrapper(program));
    }
    match variables::WRITING_DEPENDENCIES.iter().find(|name| environment.var(name).is_some()) {
        Some(name) => Err(format!("{name} makes each run of GCC write a file")),
        None => Ok(()),
    }
}
