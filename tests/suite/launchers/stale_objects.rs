//! ccache never returns an old object after a change to something that the compile reads.

use super::{INSIDE, OUTSIDE, hits, with_ccache};
use crate::support::*;

/// ccache does not store a compile whose files were written this very second.
const AGE_FILES: &str = "touch -c -d yesterday *.cpp *.cu *.h *.txt";

/// Compiles after each step, and expects the text of that step in the object. The steps' effects last.
fn each_step_shows(lab: &Lab, compile: &str, steps: &[(&str, &str)]) {
    for (step, expected) in steps {
        let strings = lab.prints(&format!("{step}\n{AGE_FILES}; {compile} -o a.o; strings -a a.o"));
        assert!(strings.contains(expected), "no `{expected}` after `{step}` with `{compile}`");
    }
}

#[test]
fn what_the_preprocessor_and_the_assembler_read_is_seen() {
    for nvcc in [INSIDE, OUTSIDE] {
        let lab = with_ccache();
        let compile = format!("{nvcc} -c a.cpp");
        lab.write("a.cpp", "const char* s = __DATE__ \" \" __TIME__;");
        let times = [
            ("export SOURCE_DATE_EPOCH=1000000000", "Sep  9 2001 01:46:40"),
            ("export SOURCE_DATE_EPOCH=1000000001", "Sep  9 2001 01:46:41"),
            ("export SOURCE_DATE_EPOCH=2000000000", "May 18 2033"),
        ];
        each_step_shows(&lab, &compile, &times);

        lab.write("a.cpp", r#"asm(".incbin \"data.txt\"");"#);
        each_step_shows(&lab, &compile, &[("echo FIRST >data.txt", "FIRST"), ("echo SECOND >data.txt", "SECOND")]);

        lab.write("a.cpp", "#if __has_include(\"new.h\")\nauto s = \"FOUND\";\n#else\nauto s = \"ABSENT\";\n#endif");
        let headers = [("export CCACHE_NODIRECT=1", "ABSENT"), ("export CCACHE_NODIRECT=1; touch new.h", "FOUND")];
        each_step_shows(&lab, &compile, &headers);
    }
}

#[test]
fn options_files_are_seen() {
    for nvcc in [INSIDE, OUTSIDE] {
        let lab = with_ccache();
        lab.write("a.cpp", "const char* s = __FILE__; int NAME;");
        for flags in ["-optf flags.txt", "--options-file=flags.txt", "-Xcompiler @flags.txt"] {
            let edits = [("echo -DNAME=first >flags.txt", "first"), ("echo -DNAME=second >flags.txt", "second")];
            each_step_shows(&lab, &format!("{nvcc} {flags} -c a.cpp"), &edits);
        }
        // No preprocessor reads this one.
        let compile = format!("{AGE_FILES}; {nvcc} -Xptxas -optf=ptxas.txt -c a.cpp");
        assert!(!hits(&lab, &format!("echo -O1 >ptxas.txt; {compile}")));
        assert!(hits(&lab, &compile));
        assert!(!hits(&lab, &format!("echo -O2 >ptxas.txt; {compile}")));
    }
}

#[test]
fn host_code_that_only_a_relocatable_compile_has_is_seen() {
    for nvcc in [INSIDE, OUTSIDE] {
        let lab = with_ccache();
        lab.write("a.cu", "#if defined(__CUDACC_RDC__) && !defined(__CUDA_ARCH__)\n#include \"rdc.h\"\n#endif");
        let edits = [("echo 'int first;' >rdc.h", "first"), ("echo 'int second;' >rdc.h", "second")];
        each_step_shows(&lab, &format!("{nvcc} -dc a.cu"), &edits);
    }
}

#[test]
fn an_edit_to_nvcc_profile_is_seen() {
    let lab = with_ccache().var("GPUSHIM_NVCC", "./toolkit");
    // nvcc reads the profile beside its own file, so those two are copies.
    lab.ok(&format!("cp -rs {0} toolkit; cp --remove-destination {0}/bin/nvcc* toolkit/bin", toolkit("wheel13")));
    lab.write("a.cpp", "int NAME;");
    let profile = lab.prints("cat toolkit/bin/nvcc.profile");
    for name in ["first", "second"] {
        lab.write("toolkit/bin/nvcc.profile", format!("{profile}\nINCLUDES += -DNAME={name} $(_SPACE_)\n"));
        for nvcc in [INSIDE, OUTSIDE] {
            each_step_shows(&lab, &format!("{nvcc} -c a.cpp"), &[("", name)]);
        }
    }
}

#[test]
fn the_settings_beside_the_shim_win_over_the_users() {
    let lab = with_ccache();
    lab.write(".config/gpushim/gpushim.toml", "force_arch = '80'");
    lab.write("shim/gpushim.toml", "force_arch = '90'");
    lab.ok(&format!("{INSIDE} -c kernel.cu"));
    assert_eq!(lab.code("kernel.o"), "90 / 90");
}

#[test]
fn a_repeated_compile_writes_the_same_depfile() {
    let lab = with_ccache();
    for flags in ["-MD -MT=target.o", "-MD --dependency-target-name=other.o", "-Xcompiler -MMD"] {
        let compile = format!("{AGE_FILES}; {INSIDE} {flags} -c main.cpp; head -1 main.d | cut -d: -f1; rm main.d");
        assert_eq!(lab.prints(&compile), lab.prints(&compile), "{flags}");
    }
}
