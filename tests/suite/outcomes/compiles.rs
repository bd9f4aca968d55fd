//! Compiles under flag variables, options files, host compilers and gpushim's settings.

use super::case::{Case, Circumstance, Step, Words, words};
use super::facets::{self, Facet};
use super::harness;
use super::random::Random;
use crate::support::Lab;

const MACROS: &[&str] = &[
    "-DA=1",
    "-D A=22",
    "-DA=1,B=2",
    "-DA=1,~B=2",
    "-DB=f(1\\,2)",
    "--define-macro=C=x,NDEBUG",
    "-DC=\"text\"",
    "-DC=\"a,b\"",
    "-DC=two~words",
    "-UA",
    "-U B,C",
    "-Xcompiler -DA=host",
    "-Xcompiler -DB=1,-UA",
    "-Xcompiler -DB=3~-DC=4",
    "-DWARN",
    "-DWARN",
    "-DFAIL",
];

const HEADER_PATHS: &[&str] = &[
    "-Ifirst",
    "-I second",
    "-I$PWD/first",
    "-I second,first",
    "-I second,~first",
    "-I with~space",
    "--include-path=home/nvidia/build",
    "-isystem first",
    "-isystem=second,first",
    "-isystem $PWD/stage/sysroot/usr/include",
    "-isystem stage/sysroot/usr/include",
    "-Xcompiler -isystem,$PWD/stage/sysroot/usr/include",
    "-Xcompiler -Isecond",
    "-Xcompiler -idirafter,first",
    "-include forced.h",
];

const CODE_OPTIONS: &[&str] = &[
    "-O0",
    "-O2",
    "-O3",
    "-g",
    "-std=c++14",
    "--std c++20",
    "-use_fast_math",
    "-prec-div=false",
    "-default-stream per-thread",
    "-rdc=true",
    "-w",
    "-Werror all-warnings",
    "-Werror reorder,~all-warnings",
    "-Xcompiler -Werror",
    "-Xcompiler -Os",
    "-Xcompiler -O1,-mavx2",
    "-Xcompiler=-fPIC",
    "-Xcompiler -std=gnu++17",
    "--compiler-options -fno-exceptions~-fopenmp",
    "-forward-unknown-to-host-compiler -fPIC",
    "-forward-unknown-to-host-compiler -pthread -ffast-math",
    "-forward-unknown-opts -march=haswell",
    "-forward-unknown-to-host-compiler -Wp,-DA=forwarded",
];

const TARGETS: &[&str] = &[
    "-arch=sm_80",
    "-arch sm_86",
    "-arch=compute_80",
    "-arch=sm_90a",
    "-arch=compute_75 -code=sm_80,compute_75",
    "-gencode arch=compute_80,code=sm_86",
    "-gencode=arch=compute_75,code=sm_75 -gencode=arch=compute_90,code=[sm_90,compute_90]",
];

const HOST_OPTIONS: &[&str] = &["-ccbin g++", "-ccbin=/usr/bin/gcc", "-ccbin wrapped", "-ccbin $PWD/wrapped/g++"];

/// nvcc's profile appends to `INCLUDES`, so a value from the environment reaches every compile.
const VARIABLES: &[&str] = &[
    "export NVCC_CCBIN=$PWD/wrapped/g++",
    "export PATH=$PWD/wrapped:$PATH",
    "export CXX=$PWD/wrapped/g++",
    "export CPATH=second",
    "export CPLUS_INCLUDE_PATH=first",
    "export INCLUDES=-DB=profile",
];

fn target(random: &mut Random, step: &mut Step) -> Words {
    if random.percent(12) {
        step.circumstances.push(Circumstance::NoTargetNamed);
        return Words::new();
    }
    words(random.pick(TARGETS))
}

fn generate(random: &mut Random) -> Case {
    let facets = [facets::OF_CUDA_OBJECT, &[Facet::Files, Facet::Messages, Facet::Notices]].concat();
    let mut step = Step { output: "obj/probe.o".into(), facets, ..Step::default() };
    // A CUDA source takes twenty times as long as a C++ one.
    let name = if random.percent(12) { random.pick(&["probe.cu", "probe.cpp -x cu"]) } else { "probe.cpp" };
    let directory = random.pick(&["", "src/", "$PWD/src/"]);
    let output = random.pick(&["-o obj/probe.o", "-o $PWD/obj/probe.o", "-odir obj"]);

    let mut options = vec![words(&format!("-c {directory}{name}")), words(output), target(random, &mut step)];
    for choices in [MACROS, HEADER_PATHS, CODE_OPTIONS] {
        options.extend(random.several(0, 3, choices).into_iter().map(words));
    }
    if random.percent(20) {
        options.push(words(random.pick(HOST_OPTIONS)));
    }
    if random.percent(20) {
        step.setup.push(random.pick(VARIABLES).to_owned());
    }
    options.retain(|option| !option.is_empty());
    random.shuffle(&mut options);
    options.push(words("-Xcompiler -idirafter,fallback"));

    step.call_nvcc(random, options);
    step.add_neutral_settings(random);
    Case::cuda(random, step)
}

#[test]
fn nvcc() {
    harness::compare(Lab::bare(), 8, generate);
}
