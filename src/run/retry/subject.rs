//! The facts about a failed compile that a diagnosis needs, and that take the file system to find out.

use std::io::{BufRead, BufReader};

use bstr::ByteSlice;

use camino::{Utf8Path, Utf8PathBuf};

use crate::base::files;
use crate::catalog::file_kinds::FileKind;
use crate::catalog::rocm_files;
use crate::diagnose::output::{Errors, Origin};
use crate::diagnose::project_text::Owner;
use crate::diagnose::{DIAGNOSES, Diagnosis, InProbes, Situation};
use crate::model::arch::fit::Hardware;
use crate::model::arch::{Target, gencode};
use crate::model::args::{Arg, Invocation, nvcc_queries};
use crate::model::choices::Choices;
use crate::model::compiler::Compiler;
use crate::model::plan::{Plan, TargetSource};
use crate::model::standard;
use crate::model::toolchain::{Layout, Toolchain, Toolkit};
use crate::run::command_line::reads_a_pipe;
use crate::sys;
use crate::toolkit::Machine;
use crate::toolkit::cuda::cmake_targets;
use crate::toolkit::root::entries::children_starting_with;

/// What the directories of the headers that mends write are called in the cache, before their digest.
pub const MENDS_TREE: &str = "mends";

/// How far above a blamed argument its call may start.
const LINES_OF_A_CALL: usize = 12;
/// Past this many errors, their sources are not opened.
const SOURCE_LOOKUPS: usize = 120;

/// Parts of the paths of compilers' own headers and of the C++ library's, wherever those are installed.
const COMPILERS_DIRS: [&str; 5] = ["/include/c++/", "-linux-gnu/c++/", "/lib/gcc/", "/lib64/gcc/", "/lib/clang/"];
/// The folders of `usr/include` that hold the rest of the C library, and the kernel's headers.
const C_LIBRARY_DIRS: [&str; 6] = ["asm/", "asm-generic/", "bits/", "gnu/", "linux/", "sys/"];

pub struct Subject<'a> {
    pub machine: &'a Machine,
    pub compiler: Compiler,
    /// `None` for HIP.
    pub toolkit: Option<Toolkit>,
    hardware: Hardware,
    /// The real paths of the toolkit's include directories, or of its entries in those that it shares.
    toolkit_headers: Vec<Utf8PathBuf>,
    is_probe: bool,
    /// The part of the situation that no mend changes.
    situation: Situation,
}

impl<'a> Subject<'a> {
    /// `None` if the plan's command cannot be run again.
    pub fn of(machine: &'a Machine, plan: &Plan) -> Option<Self> {
        let command = &plan.command;
        // A second attempt would find a pipe empty, and could succeed with an empty object.
        if reads_a_pipe(command) {
            return None;
        }
        let toolchain = plan.toolchain.as_deref()?;
        let (toolkit, hardware) = match toolchain {
            Toolchain::Cuda { toolkit, hardware } => (Some(toolkit.clone()), hardware.clone()),
            Toolchain::Rocm(_) => (None, Hardware::default()),
        };
        let situation = Situation {
            cuda: toolkit.as_ref().map(|_| hardware.toolkit_version.clone()),
            lacking: toolkit.as_ref().map(Toolkit::lacking).unwrap_or_default(),
            cross: toolkit.as_ref().and_then(|toolkit| toolkit.cross),
            is_host_command: plan.compiler == Compiler::Host,
            supported: hardware.supported.clone(),
            targets_are_ours: match plan.work.target_source {
                TargetSource::Gpushim => true,
                TargetSource::SameAsOurs => cmake_targets::are_default(machine),
                TargetSource::User => false,
            },
            is_relocatable: nvcc_queries::is_relocatable(command),
            has_conda_sysroot: command.last("-ccbin").is_some_and(|host| host.text().contains("-conda-")),
            glibc: sys::glibc_version(),
            choices: Choices::in_force(&machine.settings),
            ..Situation::default()
        };
        let (compiler, is_probe) = (plan.compiler, plan.work.is_probe);
        Some(Self { machine, compiler, toolkit, hardware, toolkit_headers: headers_of(toolchain), is_probe, situation })
    }

    pub fn targets_of(&self, command: &Invocation) -> Vec<Target> {
        self.hardware.expand(&gencode::requested(command).unwrap_or_default())
    }

    /// The situation of one attempt, whose command has at most one source.
    pub fn situation(&self, command: &Invocation) -> Situation {
        let language = command.last("-x").map(Arg::text);
        let has_c_file = command.inputs().any(|input| input.is_file_of(&[FileKind::C]));
        let host_words = self.compiler.host_words(command);
        let host_standards = host_words.iter().filter_map(|word| str::from_utf8(word).ok()?.strip_prefix("-std="));
        let standards = host_standards.chain(command.all("-std").map(|(_, arg)| arg.text()));
        Situation {
            is_c: language.map_or(has_c_file && !self.compiles_c_as_cxx(), |language| language == "c"),
            standard: standards.filter_map(standard::year).next_back(),
            targets: self.targets_of(command),
            lacks_cuda_runtime: self.compiler != Compiler::Nvcc
                && !host_words.iter().any(|it| it.contains_str("cudart")),
            can_become_relocatable: self.compiler == Compiler::Nvcc
                && self.compiler.makes_whole_program(command)
                && !command.has_any(&["-rdc", "-nodlink", "-ewp"]),
            ..self.situation.clone()
        }
    }

    /// The year of the standard that a command compiles for. hipcc 5.2 takes C++11 if none is named.
    pub fn standard_of(&self, command: &Invocation) -> u32 {
        self.situation(command).standard.unwrap_or(if self.compiler.is_hip() { 11 } else { standard::DEFAULT })
    }

    /// `g++ a.c` compiles C++.
    fn compiles_c_as_cxx(&self) -> bool {
        self.compiler == Compiler::Host
            && self.machine.context.shims.iter().any(|shim| files::name(shim).contains("++"))
    }

    pub fn diagnoses(&self) -> Vec<&'static Diagnosis> {
        let settings = &self.machine.settings;
        let suits_probe = |diagnosis: &Diagnosis| match diagnosis.in_probes {
            InProbes::Never => false,
            InProbes::UnderLegacy => settings.legacy,
            InProbes::Always => true,
        };
        DIAGNOSES.iter().filter(|it| settings.allows(it.name) && (suits_probe(it) || !self.is_probe)).collect()
    }

    /// Fills in whose text each error is in, and what that text says.
    pub fn annotate(&self, errors: &mut Errors) {
        for (index, error) in errors.list.iter_mut().enumerate() {
            error.origin = self.origin(&error.file);
            if index < SOURCE_LOOKUPS && error.origin == Origin::Project {
                error.source_lines = lines_up_to(&error.file, error.line);
            }
        }
    }

    pub fn origin(&self, file: &Utf8Path) -> Origin {
        let name = files::name(file);
        if is_of_a_mend(file) {
            return Origin::Mend;
        }
        if name.starts_with("tmpxft_")
            || name.contains(".cudafe1.")
            || name.ends_with(".fatbin.c")
            || name == "link.stub"
        {
            return Origin::Generated;
        }
        let Ok(real) = file.canonicalize_utf8() else {
            return Origin::Project;
        };
        // gpushim's edited copies of the toolkit's headers are elsewhere. Debian's toolkit shares its directory.
        let is_a_copy = |dir: &Utf8Path| dir.join("crt/host_config.h").exists() && !dir.join("stdio.h").exists();
        if self.toolkit_headers.iter().any(|dir| real.starts_with(dir)) || real.ancestors().any(is_a_copy) {
            Origin::Toolkit
        } else {
            Origin::Project
        }
    }

    /// An installed header counts as the project's, since the build's other files may include it too.
    pub fn owner(&self, file: &Utf8Path) -> Owner {
        match self.origin(file) {
            Origin::Mend => Owner::Mend,
            Origin::Project if !is_standard_library(file) => Owner::Project,
            _ => Owner::Library,
        }
    }
}

fn headers_of(toolchain: &Toolchain) -> Vec<Utf8PathBuf> {
    let paths = match toolchain {
        Toolchain::Cuda { toolkit, .. } if toolkit.layout == Layout::Debian => {
            toolkit.include_dirs().iter().flat_map(|dir| toolkit.headers_in(dir)).collect()
        }
        Toolchain::Cuda { toolkit, .. } => toolkit.include_dirs(),
        Toolchain::Rocm(rocm) => children_starting_with(&rocm.top.join("include"), rocm_files::HEADERS),
    };
    paths.iter().filter_map(|path| path.canonicalize_utf8().ok()).collect()
}

fn is_of_a_mend(header: &Utf8Path) -> bool {
    let mut digests = header.iter().filter_map(|part| part.strip_prefix(MENDS_TREE)?.strip_prefix('-'));
    digests.any(|digest| digest.len() >= 20)
}

fn is_standard_library(file: &Utf8Path) -> bool {
    let Ok(real) = file.canonicalize_utf8() else { return false };
    if COMPILERS_DIRS.iter().any(|part| real.as_str().contains(part)) {
        return true;
    }
    let Some((_, name)) = real.as_str().split_once("/usr/include/") else { return false };
    let name = name.split_once("-linux-gnu/").map_or(name, |(_, name)| name);
    // The C library's other headers lie among those of every installed package, and name it in their licence.
    let start = files::read_start(&real, 1024).unwrap_or_default();
    C_LIBRARY_DIRS.iter().any(|dir| name.starts_with(dir)) || start.contains_str("GNU C Library")
}

fn lines_up_to(file: &Utf8Path, line: usize) -> Vec<String> {
    // A `#line` directive can name anything, and a pipe would never end.
    if !file.is_file() {
        return Vec::new();
    }
    let Ok(file) = std::fs::File::open(file) else {
        return Vec::new();
    };
    let lines = BufReader::new(file).split(b'\n').map_while(Result::ok).take(line);
    let wanted = lines.skip(line.saturating_sub(LINES_OF_A_CALL));
    wanted.map(|line| String::from_utf8_lossy(&line[..line.len().min(500)]).into_owned()).collect()
}
