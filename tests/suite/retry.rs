//! The shim as the compiler's parent: what stays as it is with bare nvcc, and the guards on a second attempt.

use crate::support::*;

const OLD: &str = "#include <cuda_runtime_api.h>\nvoid finish() { cudaThreadSynchronize(); }\n";
const OWN_FALLBACK: &str =
    "static int cudaThreadSynchronize() { return 0; }\nint main() { return cudaThreadSynchronize(); }\n";

fn lab() -> Lab {
    let lab = Lab::with("cu132").var("GPUSHIM_ARCH", "75");
    lab.write("old.cpp", OLD);
    lab.write("own.cpp", OWN_FALLBACK);
    lab
}

/// A machine whose nvcc runs `script` for a compile of `a.cpp`.
fn with_compiler(script: &str) -> Lab {
    let lab = lab();
    lab.script("nvcc", &format!("case $* in *a.cpp*) {script} ;; *) exec $CUDA/bin/nvcc \"$@\" ;; esac"));
    lab.write("a.cpp", "");
    lab
}

#[test]
fn an_ordinary_failure_reads_and_ends_as_bare_and_leaves_the_same_files() {
    let lab = lab();
    lab.write("a.cu", "void f() { int unused; }\n__global__ void k() { typo(); }\n");
    for arguments in ["-MD -c main.cpp a.cu", "-c gone.cu", "-E missing.cpp"] {
        let outcome = |nvcc| {
            let script = format!(
                "rm -f *.o *.d; echo 'int x;\n#include <gone.h>' >missing.cpp
                {nvcc} -arch=sm_80 {arguments} >out 2>err || echo $?; cat out err; ls *.o *.d tmp 2>&1 || true"
            );
            lab.prints(&script)
        };
        assert_eq!(outcome("nvcc"), outcome("$CUDA/bin/nvcc"), "{arguments}");
    }
}

#[test]
fn a_success_runs_once_and_an_ordinary_failure_too() {
    let lab = with_compiler("echo >>runs; exec $CUDA/bin/nvcc \"$@\"");
    assert_eq!(lab.prints("nvcc -c a.cpp; echo typo >a.cpp; nvcc -c a.cpp || wc -l <runs"), "2");
}

#[test]
fn the_user_sees_one_attempt() {
    let lab = lab();
    lab.write("a.cpp", format!("#warning early\n{OLD}void later() {{ typo(); }}\n"));
    let said = lab.fails("nvcc -c a.cpp", &["typo", "using cudaDeviceSynchronize"]).err;
    assert_eq!([said.matches("warning: #warning").count(), said.matches("error:").count()], [1, 1], "{said}");
    lab.write("b.cpp", "#include <cuda/std/version>\nint marker;\n#include <texture_fetch_functions.h>\n");
    assert_eq!(lab.prints("nvcc -E b.cpp | grep -c 'int marker'"), "1");
}

#[test]
fn messages_come_live_until_the_first_error() {
    let lab = with_compiler("echo 'a.cpp:1:1: warning: early' >&2; read line <answer");
    lab.ok("mkfifo answer; timeout 60 nvcc -c a.cpp 2>&1 | { read line; echo go >answer; [[ $line == *early ]]; }");
}

#[test]
fn a_terminal_still_gets_colour_and_coloured_errors_are_still_read() {
    let lab = lab().var("TERM", "xterm");
    lab.write("a.cpp", "int f() { return typo; }\n");
    let on_terminal =
        |command: &str| lab.run(&format!("python3 -c 'import pty, sys; pty.spawn(sys.argv[1:])' {command}")).out;
    let bare = on_terminal("$CUDA/bin/nvcc -c a.cpp");
    assert_has(&bare, &["\x1b["]);
    assert_eq!(on_terminal("nvcc -c a.cpp"), bare);
    assert_has(&on_terminal("nvcc -c old.cpp"), &["using cudaDeviceSynchronize"]);
}

#[test]
fn killing_the_shim_leaves_no_step_behind() {
    for (signal, status) in [("TERM", "143"), ("KILL", "137")] {
        let lab = with_compiler("sleep 600 & echo $! >step; wait");
        let script = format!(
            "nvcc -c a.cpp & until [ -s step ]; do sleep 0.05; done; kill -{signal} $!; wait $! || echo $?
            timeout 60 sh -c 'while grep -qs \"^State:.[RS]\" /proc/$(cat step)/status; do sleep 0.05; done'"
        );
        assert_eq!(lab.prints(&script), status);
    }
}

#[test]
fn endless_output_passes_under_a_memory_cap() {
    let lab = with_compiler("yes 'a.cpp:1:1: error: endless' | head -c 40000000 >&2; exit 3");
    let script = "nvcc -c main.cpp; ulimit -d 30000; nvcc -c a.cpp 2>said || echo $?; wc -c <said";
    assert_eq!(lab.prints(script), "3\n40000000");
}

#[test]
fn strict_mode_and_disabled_mends_never_try_again() {
    let lab = lab();
    lab.fails("GPUSHIM_STRICT=1 nvcc -c old.cpp", &["not declared", "strict mode does not try again"]);
    for name in ["renamed-api", "retry"] {
        assert_eq!(lab.fails(&format!("GPUSHIM_DISABLE={name} nvcc -c old.cpp"), &["not declared"]).notices(), [""; 0]);
    }
}

#[test]
fn a_probe_gets_the_truth_unless_the_whole_build_is_mended() {
    let lab = lab();
    for source in ["conftest.cpp", "out/CMakeFiles/CMakeScratch/a/src.cpp", "out/meson-private/tmp/testfile.cpp"] {
        lab.write(source, OLD);
        assert_eq!(lab.fails(&format!("nvcc -c {source}"), &["not declared"]).notices(), [""; 0]);
    }
    lab.ok("GPUSHIM_LEGACY=1 nvcc -c conftest.cpp");
}

#[test]
fn a_mend_stays_with_its_source_in_a_compile_and_in_a_link() {
    let lab = lab();
    lab.ok("nvcc -c old.cpp own.cpp; test -f old.o -a -f own.o; nvcc own.cpp old.cpp -o app; ./app");
    assert_eq!(lab.prints("nm -C app | grep -c 'T finish'; ls tmp"), "1");
}

#[test]
fn standard_input_is_kept_and_a_pipe_is_not_read_twice() {
    let lab = lab();
    assert_has(&lab.prints("cat old.cpp | nvcc -x c++ -c - -o a.o; nm -C a.o"), &["T finish"]);
    lab.fails("rm a.o; nvcc -x c++ -c <(cat old.cpp) -o a.o", &[]);
}

#[test]
fn make_goes_on_after_the_cache_is_deleted() {
    let lab = lab().cold();
    lab.write("Makefile", "old.o: old.cpp ; nvcc -MD -c old.cpp\n-include old.d other.d\n");
    lab.ok("make; make -q; rm -rf .cache; make; make -q");
}

#[test]
fn mends_work_with_ccache_inside_and_outside() {
    let lab = lab().tools("ccache");
    for compile in ["GPUSHIM_LAUNCHER=ccache nvcc", "gpushim run -- ccache nvcc"] {
        for _ in 0..2 {
            let output = lab.ok(&format!("rm -f old.o; {compile} -c old.cpp; nm old.o | grep cudaDeviceSynchronize"));
            assert_eq!(output.notices().len(), 1, "{}", output.err);
        }
        lab.fails(&format!("export GPUSHIM_STRICT=1; {compile} -c old.cpp"), &["not declared"]);
    }
}

#[test]
fn a_notice_comes_once_in_a_run_even_after_a_probe_has_hidden_it() {
    let lab = lab();
    let script = "cp old.cpp conftest.cpp; cp old.cpp again.cpp
        gpushim run --legacy -- sh -c 'nvcc -c conftest.cpp 2>/dev/null; nvcc -c old.cpp; nvcc -c again.cpp'; ls tmp";
    let output = lab.ok(script);
    assert_eq!((output.err.matches("using cudaDeviceSynchronize").count(), output.out.as_str()), (1, ""));
}
