//! Links of prebuilt objects and libraries, with linker flags in every spelling that nvcc takes.

use super::case::{Case, Step, Words, words};
use super::facets::{self, Facet};
use super::harness;
use super::random::Random;
use crate::support::Lab;

/// Flags as the linker itself takes them.
pub const LINKER_FLAGS: &[&str] = &[
    "--as-needed",
    "--no-as-needed",
    "-Bsymbolic",
    "-Bsymbolic-functions",
    "--disable-new-dtags",
    "--export-dynamic",
    "--gc-sections",
    "--hash-style=both",
    "--allow-multiple-definition",
    "--defsym=added=1",
    "--version-script=exports.map",
    "--wrap=which",
    "-rpath /opt/own",
    "-rpath=$PWD/second",
    "-rpath $ORIGIN/first",
    "-soname libapp.so.7",
    "-u extra_one",
    "-z now",
    "-z norelro",
    "-z execstack",
    "-z nodelete",
    "-Lsecond",
    "-ltwo",
    "second/libone.a",
    "--whole-archive first/libtwo.a --no-whole-archive",
    "-Bstatic -lone -Bdynamic",
];

/// Flags that act on the libraries between them.
pub const BRACKETS: &[(&str, &str)] = &[
    ("--whole-archive", "--no-whole-archive"),
    ("-Bstatic", "-Bdynamic"),
    ("--no-as-needed", "--as-needed"),
    ("--push-state --as-needed", "--pop-state"),
    ("--start-group", "--end-group"),
];

/// Each of these defines the function that `main.o` calls.
pub const LIBRARIES: &[&str] =
    &["-lone", "-ltwo", "-l:libone.a", "first/libone.a", "first/libtwo.so", "second/libone.so", "$PWD/second/libone.a"];
const LIBRARY_LISTS: &[&str] = &["-lone,two", "-l two,one", "--library=one", "-l two,m", "-l one,~two", "own.o"];
const DIRECTORIES: &[&str] =
    &["-Lsecond", "-L home/nvidia/build", "-L$PWD/home/nvidia/build", "-L with~space", "--library-path=second,first"];
const OTHER_OPTIONS: &[&str] = &[
    "-cudart shared",
    "-cudart=static",
    "-cudart none",
    "-lcudart",
    "-lm",
    "-lcuda",
    "runtime.o",
    "-Xcompiler -rdynamic",
    "-Xcompiler -pthread,-fopenmp",
    "-Xcompiler -static-libstdc++",
    "-Xcompiler=-no-pie",
    "-forward-unknown-to-host-compiler -rdynamic",
    "-forward-unknown-to-host-linker",
    "-forward-unknown-opts",
];

/// Compiled once for each toolkit, with the real nvcc.
const RELOCATABLE_OBJECT: &str = r#"built=~/relocatable-$(cksum <<<"$CUDA" | cut -d' ' -f1).o
[ -e "$built" ] || "$CUDA/bin/nvcc" -arch=sm_80 -dc -Xcompiler -fPIC -Ifallback probe.cu -o "$built"
cp "$built" device.o; ar rc first/libdevice.a device.o"#;

/// One of the ways to get these words through nvcc to the linker.
fn to_linker(random: &mut Random, flag: &str) -> Words {
    let list = flag.replace(' ', ",");
    let spelled = match random.between(1, 11) {
        1 | 2 => format!("-Xlinker {list}"),
        3 => format!("--linker-options={list}"),
        4 => format!("-Xlinker {}", flag.replace(' ', " -Xlinker ")),
        5 => format!("-Xlinker {}", flag.replace(' ', "~")),
        6 => format!("-Xcompiler \"-Wl,{list}\""),
        7 => format!("-Xcompiler -Wl\\,{}", flag.replace(' ', "\\,")),
        8 => format!("-Xcompiler -Xlinker,{}", flag.replace(' ', ",-Xlinker,")),
        9 => format!("-forward-unknown-to-host-compiler -Wl,{list}"),
        10 => format!("-forward-unknown-opts -Wl,{list}"),
        _ => format!("-forward-unknown-to-host-linker {flag}"),
    };
    words(&spelled)
}

fn library(random: &mut Random) -> Words {
    let choices = if random.percent(70) { LIBRARIES } else { LIBRARY_LISTS };
    words(random.pick(choices))
}

fn generate(random: &mut Random) -> Case {
    let mut step = Step { facets: [facets::OF_LINK, &[Facet::Messages, Facet::Notices]].concat(), ..Step::default() };
    let mut options = vec![words("-Lfirst"), words("wrap.o")];
    for _ in 0..random.between(1, 2) {
        options.push(library(random));
    }
    for flag in random.several(0, 3, LINKER_FLAGS) {
        options.push(to_linker(random, flag));
    }
    if random.percent(30) {
        let (open, close) = random.pick(BRACKETS);
        options.push([to_linker(random, open), library(random), to_linker(random, close)].concat());
    }
    options.extend(random.several(0, 2, DIRECTORIES).into_iter().map(words));
    options.extend(random.several(0, 2, OTHER_OPTIONS).into_iter().map(words));

    // A device link takes ten times as long as the host link alone.
    if random.percent(6) {
        step.setup.push(RELOCATABLE_OBJECT.to_owned());
        step.facets.push(Facet::CudaCode);
        options.push(words(random.pick(&["device.o", "first/libdevice.a", "-ldevice"])));
    } else {
        options.push(words("-nodlink"));
    }
    if random.percent(30) {
        options.push(words("-shared"));
        step.output = "app.so".into();
    } else {
        step.output = "app".into();
    }
    random.shuffle(&mut options);
    options.insert(0, words(&format!("-arch=sm_80 main.o -o {}", step.output)));

    if random.percent(10) {
        step.setup.push(random.pick(&["export LD_RUN_PATH=/opt/run", "export LIBRARY_PATH=$PWD/second"]).to_owned());
    }
    step.call_nvcc(random, options);
    Case::cuda(random, step)
}

#[test]
fn nvcc() {
    harness::compare(Lab::bare(), 5, generate);
}
