//! After an edit, a compile repeats only the steps that the edit reaches, and still gives what nvcc gives.

use super::lab_with;
use super::same_result::assert_same;
use crate::support::*;

/// The call also changes the numbers that cicc puts in the stub.
const MOVE_LINES: &str = r"sed -i 's/\*p = 1;/&\n  *p += 3 + atomicAdd(p, 1);/' a.cu";

/// A source, and a store that no other test writes to.
struct Edits {
    lab: Lab,
    count: u32,
}

impl Edits {
    fn on(toolkit: &str) -> Self {
        let lab = lab_with(toolkit);
        lab.ok("cp steps/edited.cu a.cu");
        let home = lab.home();
        // The loader's path is in every key, and sharing the cache directory saves the probes.
        let lab = lab.var("LD_LIBRARY_PATH", &home).var("COSTLY_STARTS", format!("{home}/costly"));
        Self { lab, count: 0 }
    }

    /// Makes an edit, compares the compile with nvcc's, and returns which of cc1plus and ptxas gpushim ran for it.
    #[track_caller]
    fn runs(&mut self, edit: &str, options: &str) -> String {
        self.count += 1;
        // nvcc's temporary names hold its process id, and the object holds one of those.
        self.lab.set_var("PINNED_PID", (5000 + self.count).to_string());
        let lab = &self.lab;
        lab.ok(edit);
        assert_same(lab, &format!("-arch=sm_80 {options} ../a.cu"));
        lab.prints("touch costly; sort costly | xargs")
    }
}

fn each_half_outlasts_an_edit_to_the_other(toolkit: &str, options: &str) {
    let mut edits = Edits::on(toolkit);
    assert_eq!(edits.runs("", options), "cc1plus ptxas");
    assert_eq!(edits.runs(MOVE_LINES, options), "ptxas");
    assert_eq!(edits.runs("sed -i 's/return 2/return 3/' a.cu", options), "cc1plus");
}

#[test]
fn on_cuda_13_2() {
    each_half_outlasts_an_edit_to_the_other("cu132", "-c -O2 -MD");
}

#[test]
#[ignore = "slow"]
fn on_every_toolkit_and_in_every_mode() {
    for toolkit in ["cu124", "cu129", "cu132", "wheel13"] {
        for options in ["-c", "-dc -O3 -Xcompiler -fPIC,-pipe", "-c --objdir-as-tempdir -o fixed.o"] {
            each_half_outlasts_an_edit_to_the_other(toolkit, options);
        }
    }
}

#[test]
fn a_line_number_in_the_program_is_never_stale() {
    let mut edits = Edits::on("cu132");
    edits.runs("echo 'int at(int line = __builtin_LINE()); int here() { return at(); }' >>a.cu", "-c");
    assert_eq!(edits.runs(MOVE_LINES, "-c"), "cc1plus ptxas");
    assert_eq!(edits.runs("sed -i 's/+= 3/+= 4/' a.cu", "-c"), "ptxas");
}

#[test]
#[ignore = "slow"]
fn thrusts_source_location_costs_nothing_unless_it_is_named() {
    let mut edits = Edits::on("cu132");
    edits.runs("sed -i '1i #include <thrust/device_vector.h>' a.cu", "-c");
    assert_eq!(edits.runs(MOVE_LINES, "-c"), "ptxas");
    edits.runs("echo 'void fail() { throw cuda::cuda_error(cudaErrorUnknown, \"\"); }' >>a.cu", "-c");
    assert_eq!(edits.runs(MOVE_LINES, "-c"), "cc1plus ptxas");
}

#[test]
fn files_that_only_the_host_compile_reads_are_in_the_key() {
    let mut edits = Edits::on("cu132");
    let options = "-c -I../own -Xcompiler -B../own/";
    assert_eq!(edits.runs("mkdir own; gcc -dumpspecs >own/specs", options), "cc1plus ptxas");
    let shadow = r#"printf '#include_next "fatbinary_section.h"\nint added = 1;\n' >own/fatbinary_section.h"#;
    assert_eq!(edits.runs(shadow, options), "cc1plus");
    assert_eq!(edits.runs(r"sed -i '/^\*cc1_options:/{n;s/$/ -fwrapv/}' own/specs", options), "cc1plus");
}

#[test]
fn options_that_the_command_does_not_show_leave_nothing_stale() {
    let mut edits = Edits::on("cu132");
    let options = "-c -Xcompiler -B../own/";
    edits
        .runs(r"mkdir own; gcc -dumpspecs | sed '/^\*cc1_options:/{n;s/$/ -fsanitize=undefined/}' >own/specs", options);
    edits.runs(MOVE_LINES, options);

    let backend = format!("exec {} \"$@\" $(cat ../flags)", edits.lab.prints("g++ -print-prog-name=cc1plus"));
    edits.lab.script("cc1plus", &backend);
    edits.runs("rm own/specs; mv bin/cc1plus own; echo -O0 >flags", options);
    edits.runs("echo -O2 >flags", options);

    edits.lab.write("g++.c", r#"int main(int n, char** words) { return execv(words[0] = "/usr/bin/g++", words); }"#);
    let explained = edits.lab.prints("gcc -include unistd.h g++.c -o g++; gpushim explain nvcc -ccbin ./g++ -c a.cu");
    assert_has(&explained, &["the host's assembly is not kept, since", "g++ is a wrapper"]);
}

#[test]
fn ptxas_records_the_time_of_a_source_under_lineinfo() {
    let mut edits = Edits::on("cu132");
    edits.runs("", "-c -lineinfo");
    assert_eq!(edits.runs("touch -d 2020-01-01 a.cu", "-c -lineinfo"), "ptxas");
}

#[test]
fn messages_are_never_taken_from_the_store() {
    let mut edits = Edits::on("cu132");
    let options = "-c -Xptxas -warn-double-usage";
    edits.runs(r"sed -i 's/\*p = 1;/& p[1] = p[2] * 0.3;/; $a int nothing() {}' a.cu", options);
    assert_eq!(edits.runs("sed -i '1i // more' a.cu", options), "cc1plus ptxas");
}

#[test]
fn nvccs_own_command_runs_where_the_split_would_show() {
    let mut edits = Edits::on("cu132");
    assert_eq!(edits.runs("", "-c -Xcompiler -Wsystem-headers,-Wlong-long"), "cc1plus cc1plus ptxas");
    assert_eq!(edits.runs(r#"sed -i 's/"nop"/".warning \\"here\\""/' a.cu"#, "-c"), "cc1plus cc1plus");
    let fails = "sed '1i int nothing() {}' steps/edited.cu >a.cu";
    assert_eq!(edits.runs(fails, "-c -Xcompiler -Werror=return-type,-pipe -o old.o").matches("cc1plus").count(), 2);
}

#[test]
fn the_store_serves_one_core_and_outlasts_damage() {
    let lab = lab_with("cu132").cold().var("GPUSHIM_THREADS", "auto").var("GPUSHIM_LOG", "debug");
    let compile = "taskset -c 0 gpushim nvcc -arch=sm_80 -c steps/edited.cu 2>&1";
    let reuses =
        |before: &str| lab.prints(&format!("{before}; {compile}; cmp first.o edited.o")).matches("reused").count();
    assert_has(&lab.prints(&format!("{compile}; mv edited.o first.o")), &["run in turn"]);
    let entries = ".cache/gpushim/results-*/????????????????????????";
    assert_eq!(reuses(&format!("sed -i s/text/data/ {entries}")), 0);
    assert_eq!(reuses("true"), 2);
    assert_eq!(lab.prints(&format!("gpushim prune --days 0 >&2; ls {entries} 2>&- || echo none")), "none");
    assert_eq!(
        lab.prints(&format!("GPUSHIM_REUSE_SIZE=1kB {compile} | cat >&2; ls {entries} 2>&- || echo none")),
        "none"
    );
}

#[test]
fn explain_says_what_is_kept() {
    let lab = Lab::with("cu132").var("GPUSHIM_THREADS", "2");
    lab.script("wrapped-g++", "exec g++ \"$@\"");
    lab.ok("cp /bin/bash bin/sccache; mkdir -p execroot/_main");
    for (prefix, options, host, ptxas) in [
        ("", "", "", ""),
        ("", "-g", "`-g`", ""),
        ("", "-Xptxas -v", "", "`-v`"),
        ("", "-ccbin wrapped-g++", "is a wrapper", ""),
        ("DEPENDENCIES_OUTPUT=deps", "", "DEPENDENCIES_OUTPUT", ""),
        ("GPUSHIM_DISABLE=reuse", "", "`reuse` is disabled", "`reuse` is disabled"),
        ("GPUSHIM_REUSE_SIZE=0", "", "`reuse_size`", "`reuse_size`"),
        ("GPUSHIM_THREADS=1", "", "runs its steps itself", "runs its steps itself"),
        ("cd execroot/_main;", "", "Bazel", "Bazel"),
        ("sccache -c '\"$@\"; true' --", "", "sccache", "sccache"),
    ] {
        let reuse = &lab.json(&format!("{prefix} gpushim explain --json nvcc {options} -c ~/kernel.cu"))["reuse"];
        for (part, reason) in [(&reuse["host_assembly"], host), (&reuse["ptxas_output"], ptxas)] {
            assert_eq!(part["kept"], reason.is_empty(), "{prefix} {options}: {reuse}");
            assert_has(part["reason"].as_str().unwrap_or_default(), &[reason]);
        }
    }
    assert_has(&lab.prints("gpushim explain nvcc -c kernel.cu"), &["\nreuse: the host's assembly is kept"]);
}

#[test]
#[ignore = "slow"]
fn seeded_edits_of_the_kernels_give_nvccs_results() {
    let lab = Lab::bare();
    let nvccs = ["cu124", "cu129", "cu132", "wheel13"].map(|name| toolkit(name) + "/bin/nvcc").join(" ");
    lab.ok("ls $REPO/kernels/{saxpy,matmul,reduction}.cu >list");
    assert_has(
        &lab.prints(&format!("$REPO/tests/seeded_edits.py shim/gpushim list {nvccs}")),
        &["36 edits, 0 differences"],
    );
}
