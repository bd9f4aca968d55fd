//! The steps give what nvcc gives: every byte of every file and message, and the exit code.

use super::lab_with;
use crate::support::*;

const TOOLKITS: [&str; 4] = ["cu124", "cu129", "cu132", "wheel13"];
const SOURCES: [&str; 3] = ["warns.cu", "no_external_symbol.cu", "host_symbol_first.cu"];
const OPTIONS: [&str; 8] = [
    "-arch=sm_80 -c -g -MD -MP",
    "-arch=sm_80 -c -G -MMD -MF deps -MT 'a target'",
    "-arch=sm_80 -dc -O2 -MD -o 'an object.o'",
    "$TWO -c -lineinfo",
    "$TWO -dc -g --objdir-as-tempdir -o fixed.o",
    "-arch=sm_80 -dc -dlto -Xcompiler -Wall,-pipe",
    "-arch=sm_80 -c ../kernel.cu ../main.cpp",
    "-arch=sm_80 -rdc=true -shared -Xcompiler -fPIC -o lib.so",
];

/// Runs the command bare and in steps, each time in a directory that holds only an old object.
#[track_caller]
pub fn assert_same(lab: &Lab, arguments: &str) {
    // gpushim's own flags, such as the run path of a link, are not what is being compared.
    let starts = lab.prints(&format!(
        "repaired=$(GPUSHIM_THREADS=1 gpushim explain nvcc {arguments} | head -1)
         compile() {{
             rm -rf work $1 starts costly; mkdir work; echo old >work/old.o
             (cd work; set +e; eval \"$2\" >stdout 2>stderr; echo $? >status)
             mv work $1
         }}
         compile bare \"$repaired\"
         compile in-steps 'GPUSHIM_DISABLE=retry gpushim nvcc '{quoted}
         diff -r bare in-steps >&2
         cat starts; ls tmp",
        quoted = shlex::try_quote(arguments).unwrap(),
    ));
    assert_eq!(starts, "dry", "{arguments}");
}

/// Each toolkit gets a share of the options, and the seed decides which share and which sources.
/// `GPUSHIM_DIFFERENTIAL=COUNT:SEED` with a count of 1,000 or more gives it every pair.
fn cases(toolkit: usize) -> Vec<String> {
    let setting = std::env::var("GPUSHIM_DIFFERENTIAL").unwrap_or_default();
    let mut numbers = setting.split(':').map(|number| number.parse::<usize>().ok());
    let (count, seed) = (numbers.next().flatten().unwrap_or(0), numbers.next().flatten().unwrap_or(1));
    let mut cases = Vec::new();
    for (row, options) in OPTIONS.iter().enumerate() {
        for (column, source) in SOURCES.iter().enumerate() {
            let is_drawn = (row + seed) % 2 == toolkit % 2 && (row / 2 + toolkit + seed) % SOURCES.len() == column;
            if is_drawn || count >= 1000 {
                cases.push(format!("{options} ../steps/{source}"));
            }
        }
    }
    cases
}

fn compare_on(toolkit: usize) {
    let lab = lab_with(TOOLKITS[toolkit]);
    for case in cases(toolkit) {
        assert_same(&lab, &case);
        assert_eq!(lab.prints("cat bare/status"), "0", "{case}");
    }
}

#[test]
fn on_cuda_12_4() {
    compare_on(0);
}

#[test]
fn on_cuda_12_9() {
    compare_on(1);
}

#[test]
fn on_cuda_13_2() {
    compare_on(2);
}

#[test]
fn on_cuda_13_5() {
    compare_on(3);
}

#[test]
fn with_debians_clang_as_host() {
    let lab = lab_with("cu129");
    assert_same(&lab, "-ccbin clang++-16 -arch=sm_80 -g -MD -c ../steps/warns.cu");
    assert_same(&lab, "-ccbin clang++-16 -arch=sm_80 -DIN_PTXAS -c ../steps/fails.cu -o old.o");
}

#[test]
fn with_a_slash_after_tmpdir_and_two_sources_of_one_name() {
    let lab = lab_with("cu132");
    let temporary_dir = format!("{}/tmp/", lab.home());
    lab.ok("cp kernel.cu warns.cu");
    assert_same(&lab.var("TMPDIR", temporary_dir), "-arch=sm_80 -g -c ../warns.cu ../steps/warns.cu");
}

#[test]
fn whichever_step_fails() {
    let lab = lab_with("cu132");
    for arguments in [
        "$TWO -DIN_PREPROCESSOR -MD -o old.o ../steps/fails.cu",
        "$TWO -DIN_DEVICE -DIN_ASSEMBLER -MD -o old.o ../steps/fails.cu",
        "-arch=sm_90 -DIN_HOST -DIN_DEVICE -o old.o ../steps/fails.cu",
        "-arch=sm_80 -DIN_PTXAS -Xfatbin --create=a.fatbin -o old.o ../steps/fails.cu",
        "-arch=sm_80 -DIN_PTXAS -Xcompiler --coverage,-fstack-usage ../steps/fails.cu",
        // nvcc finishes the first source, and never starts the third.
        "-arch=sm_80 -DIN_PTXAS ../kernel.cu ../steps/fails.cu ../steps/warns.cu",
    ] {
        assert_same(&lab, &format!("-c {arguments}"));
        assert_ne!(lab.prints("cat bare/status"), "0", "{arguments}");
    }
}
