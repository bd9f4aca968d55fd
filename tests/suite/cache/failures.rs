//! A failure is remembered only while its cause lasts, and counts against a compiler only if it is the compiler's.

use super::PLAN;
use crate::host::make_default;
use crate::support::*;

#[test]
fn a_failure_goes_with_the_unlisted_variable_that_caused_it() {
    let lab = Lab::with("cu132").cold().var("GPUSHIM_HOST", "site-g++");
    lab.write("broken.h", "no such type;\n");
    lab.script("site-g++", r#"exec /usr/bin/g++ $SITE_FLAGS "$@""#);
    // The first flag stops the compiler from being identified, and the second only fails its trial.
    for flags in ["--typo", "-include $HOME/broken.h"] {
        assert_has(&lab.prints(&format!("SITE_FLAGS=\"{flags}\" {PLAN}")), &["in place of site-g++"]);
    }
    assert_has(&lab.prints(PLAN), &["(GPUSHIM_HOST) passes a trial compile"]);
}

#[test]
fn a_wrapper_around_nvcc_is_asked_again_when_the_environment_changes() {
    let lab = Lab::bare().var("GPUSHIM_NVCC", "site-nvcc");
    lab.script("site-nvcc", r#"exec "$SITE_CUDA/bin/nvcc" "$@""#);
    lab.fails("nvcc --version", &["leads to no real nvcc"]);
    lab.ok(&format!("SITE_CUDA={} nvcc --version", toolkit("cu132")));
}

#[test]
fn a_failure_that_is_not_the_compilers_replaces_nothing() {
    let lab = Lab::with("cu132").cold();
    lab.script("as", "echo 'as: broken' >&2; exit 1");
    lab.ok("mkdir broken; mv bin/as broken/");
    lab.write("hiding/mutex", "#error not the library's\n");
    for variable in ["PTXAS_FLAGS=--typo", "PATH=$HOME/broken:$PATH", "CPATH=$HOME/hiding"] {
        assert_eq!(lab.ok(&format!("{variable} nvcc -E kernel.cu -o kernel.ii")).err, "");
        assert_has(&lab.prints(&format!("{variable} {PLAN}")), &["-ccbin /usr/bin/g++ ", "fails for another reason"]);
    }
    assert_has(&lab.prints(PLAN), &["passes a trial compile"]);
}

#[test]
fn a_gcc_too_new_is_not_tried_again_for_every_change_in_the_environment() {
    let lab = Lab::with("cu129").cold();
    let entries = || lab.prints("stat -c '%n %i %y' .cache/gpushim/trial-*.json");

    let named = format!("GPUSHIM_HOST={} {PLAN}", gcc15());
    lab.ok(&named);
    let before = entries();
    lab.ok(&format!("JOB_ID=2 {named}"));
    assert_eq!(entries(), before);

    // A script may read any variable, but not the bookkeeping of shells and make.
    make_default(&lab, &gcc15());
    lab.ok(PLAN);
    let before = entries();
    lab.ok(&format!("cd tmp; MAKEFLAGS=-j2 MAKELEVEL=1 {PLAN}"));
    assert_eq!(entries(), before);
}
