//! Standing in for nvcc without being noticed.

use crate::support::*;

#[test]
fn probes_see_the_real_compiler() {
    let lab = Lab::with("cu129");
    for query in ["--version", "--help", "--list-gpu-code", ""] {
        let [ours, real] = ["nvcc", "$CUDA/bin/nvcc"].map(|nvcc| lab.run(&format!("{nvcc} {query}")));
        assert_eq!((ours.code, ours.out, ours.err), (real.code, real.out, real.err), "{query}");
    }
    assert_eq!(lab.prints("gpushim nvcc --version"), lab.prints("nvcc --version"));
    assert_eq!(lab.run("echo '__global__ void k() { nope; }' | nvcc -x cu -c - -o k.o").code, Some(2));
    assert_has(&lab.prints("nvcc -Xcompiler -dM -E -x cu - </dev/null"), &["__CUDACC_VER_MINOR__ 9"]);
}

#[test]
fn copies_wrappers_and_caches_on_path_are_passed_over() {
    let lab = Lab::with("cu129").tools("ccache");
    lab.script("nvcc", "exec $HOME/shim/nvcc \"$@\"");
    lab.ok(&format!(
        "mkdir one two masquerade; cp {GPUSHIM} one/nvcc; cp {GPUSHIM} two/nvcc; echo >>two/nvcc
        ln -s ../bin/ccache masquerade/nvcc"
    ));
    assert_has(&lab.prints("PATH=$PWD/one:$PWD/two:$PWD/masquerade:$PATH nvcc --version"), &["release 12.9"]);
    lab.fails("GPUSHIM_NVCC=two/nvcc nvcc --version", &["GPUSHIM_NVCC", "gpushim itself"]);
}

#[test]
fn a_gpushim_is_known_wherever_its_linker_has_put_the_note() {
    let lab = Lab::bare();
    lab.write(
        "far.c",
        "asm(\".section .note.gpushim, \\\"a\\\", @note; .long 19, 0, 1; .ascii \\\"gpushim-executable\\\"; .short 0; .text\");\n\
         int main() {}\n",
    );
    lab.ok(
        "gcc far.c -no-pie -Wl,--section-start=.note.gpushim=0x800000 -o far; ! head -c 4096 far | grep -q gpushim-",
    );
    lab.fails("GPUSHIM_NVCC=./far nvcc --version", &["gpushim itself"]);
}

#[test]
fn the_compiler_runs_once_even_through_a_sites_wrapper() {
    let lab = Lab::with("cu132");
    lab.script("nvcc", "echo $$ $PPID >>$HOME/pids; exec $CUDA/bin/nvcc \"$@\"");
    lab.ok("nvcc -arch=sm_60 -c kernel.cu");
    let shims_pid =
        |variables| lab.prints(&format!("rm pids; {variables} nvcc -arch=sm_60 -c kernel.cu & wait $!; echo $!"));
    assert_eq!(shims_pid(""), lab.prints("cut -d' ' -f2 pids"));
    assert_eq!(shims_pid("GPUSHIM_DISABLE=retry"), lab.prints("cut -d' ' -f1 pids"));
    assert_eq!(lab.code("kernel.o"), "75 / 75");
}

#[test]
fn a_signal_in_a_compile_does_what_it_does_to_nvcc() {
    // This is about nvcc as the shim's child. `steps` has the same test for a compile that runs in steps.
    let lab = Lab::with("cu132").var("GPUSHIM_THREADS", "1");
    lab.ok("nvcc -E kernel.cu; echo '#include \"stalled.h\"' >a.cu");
    for signal in ["INT", "TERM"] {
        // Opening the pipe for writing returns once the preprocessor is reading it. Each compile gets a new pipe, since
        // the last one's preprocessor may still have the old one open, and the signal would then come before nvcc runs.
        let stop = |nvcc| {
            lab.prints(&format!(
                "rm -f stalled.h; mkfifo stalled.h; set -m; env --default-signal {nvcc} -c a.cu & exec 7>stalled.h
                kill -{signal} -$!; wait $! || echo $?; ls tmp | wc -l; rm -f tmp/*"
            ))
        };
        assert_eq!(stop("nvcc"), stop("$CUDA/bin/nvcc"), "{signal}");
    }
}

#[test]
fn the_compiler_blocks_and_ignores_the_signals_that_its_caller_does() {
    let lab = Lab::with("cu132");
    // A shell would clear the mask.
    let source = r#"
        #include <stdlib.h>
        #include <unistd.h>
        int main(int argc, char** argv) {
            if (getenv("GPUSHIM_PROBING")) argv[0] = NVCC, execv(NVCC, argv);
            execlp("grep", "grep", "^Sig[BI]", "/proc/self/status", NULL);
        }"#;
    lab.write("nvcc.c", source);
    lab.ok(r#"gcc nvcc.c -DNVCC=\"$CUDA/bin/nvcc\" -o bin/nvcc"#);
    for caller in ["env --default-signal", "env --default-signal --ignore-signal=HUP,PIPE --block-signal=USR1,WINCH"] {
        let signals = |nvcc: &str| lab.prints(&format!("{caller} {nvcc} -c kernel.cu"));
        for shim in ["nvcc", "GPUSHIM_DISABLE=retry nvcc", "gpushim run -- bin/nvcc"] {
            assert_eq!(signals(shim), signals("bin/nvcc"), "{caller} {shim}");
        }
    }
}

#[test]
fn warm_no_process_starts_but_the_compiler_debian() {
    let lab = Lab::with("cu129").gpus("8.9");
    let calls = lab.prints(
        "nvcc -E kernel.cu >/dev/null
        strace -o calls -e trace=%process nvcc -Wall --dryrun -c kernel.cu; head -2 calls",
    );
    assert!(calls.lines().nth(1).unwrap().starts_with(&format!("execve(\"{}/bin/nvcc\"", toolkit("cu129"))), "{calls}");
}

#[test]
fn bytes_that_are_not_text_reach_the_compiler() {
    Lab::with("cu132").ok(r#"mkdir $'\xff d'; touch $'\xff d/a.h'; echo '#include <a.h>' >$'\xfe.cpp'
        printf -- '-I "\xff d"' >opts; nvcc -optf opts -c $'\xfe.cpp'; test -f $'\xfe.o'"#);
}

#[test]
fn options_of_a_newer_nvcc_get_through() {
    let lab = Lab::with("cu132");
    lab.script(
        "nvcc",
        r#"case $* in
            --version) echo "Cuda compilation tools, release 14.0, V14.0.1" ;;
            -fnew-mode) echo "nvcc fatal   : argument expected after '-fnew-mode'" >&2 ;;
            --help) $CUDA/bin/nvcc --help; echo "--tile-size <n>     (-tile-size)" ;;
            *) exec $CUDA/bin/nvcc "$@" ;;
        esac"#,
    );
    let plan = lab.prints("gpushim explain nvcc -fnew-mode -Os -tile-size -Og -fPIC -lm -c kernel.cu");
    assert_has(&plan, &["nvcc -fnew-mode -Os -tile-size -Og -Xcompiler -fPIC -lm -c"]);
}

#[test]
fn faulty_options_files_and_variables_are_named() {
    let lab = Lab::with("cu132");
    lab.fails("nvcc -optf gone.txt -c kernel.cu", &["gone.txt", "No such file", "fix: "]);
    lab.fails("echo '-optf b' >a; echo '@a' >b; nvcc -optf a -c kernel.cu", &["a includes itself"]);
    lab.fails("NVCC_APPEND_FLAGS='-DA=\"x' nvcc -c kernel.cu", &["NVCC_APPEND_FLAGS", "quote"]);
    lab.fails("nvcc -c kernel.cu -o", &["argument expected after '-o'"]);
}
