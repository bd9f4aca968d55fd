//! Small Makefiles, bare and under `gpushim run`. Each is built, has a header edited, and is built again.

use super::case::{Case, Circumstance, Step, write_lines};
use super::facets;
use super::harness;
use super::random::Random;
use crate::support::Lab;

/// The ways in which Makefiles find the toolkit. `TOOLKIT` is the real one.
const HOMES: &[&str] = &["CUDA_HOME ?= $(TOOLKIT)", "CUDA_HOME := $(shell dirname $$(dirname $$(which nvcc)))"];
const COMPILERS: &[&str] = &["nvcc", "$(CUDA_HOME)/bin/nvcc", "$(realpath $(CUDA_HOME)/bin/nvcc)"];
const TARGETS: &[&str] = &["-arch=sm_80", "-gencode arch=compute_86,code=sm_86"];
/// As some projects do, this takes the oldest target that the compiler accepts.
const PROBED_TARGET: &str =
    "-arch=$(shell $(NVCC) -arch=sm_70 --dryrun -c -x cu /dev/null 2>/dev/null && echo sm_70 || echo sm_86)";
const FLAGS: &[&str] = &["-O2", "-DA=1,B=2", "-Ifirst", "-isystem $(CURDIR)/second", "-Xcompiler -fPIC", "-std=c++17"];
const LINKS: &[&str] = &[
    "$(NVCC) $(TARGET) -nodlink $^ -o $@",
    "$(NVCC) $(TARGET) -nodlink $^ -cudart shared -o $@",
    "$(NVCC) $(TARGET) -nodlink $^ -cudart shared -Xlinker -rpath,/opt/own,-rpath,$(CUDA_HOME)/lib -o $@",
    "g++ $^ -L$(CUDA_HOME)/lib -lcudart -Wl,-rpath,$(CUDA_HOME)/lib -o $@",
    "g++ $^ -L$(CUDA_HOME)/lib -lcudart_static -ldl -lrt -pthread -o $@",
];

fn makefile(random: &mut Random) -> Vec<String> {
    let source = if random.percent(25) { "probe.cu" } else { "probe.cpp" };
    let object = random.pick(&["probe.o", "obj/probe.o", "$(CURDIR)/obj/probe.o"]);
    let target = if random.percent(25) { PROBED_TARGET } else { random.pick(TARGETS) };
    let flags = random.several(0, 3, FLAGS).join(" ");
    vec![
        random.pick(HOMES).to_owned(),
        format!("NVCC := {}", random.pick(COMPILERS)),
        format!("TARGET := {target}"),
        format!("app: app.o {object} ; {}", random.pick(LINKS)),
        format!("{object}: {source} ; $(NVCC) $(TARGET) {flags} -isystem fallback -MMD -MF probe.d -c $< -o $@"),
        "-include probe.d".to_owned(),
    ]
}

fn generate(random: &mut Random) -> Case {
    let command = r#"make TOOLKIT="$CUDA""#;
    let mut build = Step {
        command: command.to_owned(),
        shim_command: Some(format!("gpushim run -- {command}")),
        output: "app".into(),
        facets: facets::OF_PROJECT.into(),
        circumstances: vec![Circumstance::InRoot],
        ..Step::default()
    };
    build.add_neutral_settings(random);
    let mut rebuild = build.clone();
    build.setup.push(write_lines("Makefile", &makefile(random)));
    rebuild.setup.push("echo '#define LOCAL edited' >local.h".to_owned());

    let mut case = Case::cuda(random, build);
    case.steps.push(rebuild);
    case
}

#[test]
fn nvcc() {
    // The lab has a cache directory of its own, since the program is tried without it.
    harness::compare(Lab::bare().cold(), 60, generate);
}
