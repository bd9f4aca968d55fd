//! A compiler's steps, run side by side or taken from the store.

mod offload_driver;
mod reuse;
mod same_result;

use crate::support::*;

const TWO: &str = "-gencode arch=compute_80,code=sm_80 -gencode arch=compute_90,code=[sm_90,compute_90]";

/// `$HOME/starts` gets a line for each start of the real nvcc: `dry` or `whole`.
///
/// The shim is started as `gpushim nvcc`, since the library takes any program named nvcc for the real one.
fn lab_with(toolkit: &str) -> Lab {
    let lab = Lab::with(toolkit).var("GPUSHIM_THREADS", "2").var("TWO", TWO);
    lab.ok("gcc -shared -fPIC steps/pin.c -o pin.so");
    let home = lab.home();
    lab.var("LD_PRELOAD", format!("{home}/pin.so")).var("NVCC_STARTS", format!("{home}/starts"))
}

/// A host compiler that runs `hook` with its arguments in `$*`, outside gpushim's probes.
fn hooked_host_compiler(lab: &Lab, hook: &str) {
    lab.script("hooked-g++", &format!("if [ -z \"$GPUSHIM_PROBING\" ]; then\n{hook}\nfi\nexec g++ \"$@\""));
}

#[test]
fn the_host_half_does_not_wait_for_the_device_half() {
    let lab = lab_with("cu132");
    // In nvcc's own order the device half's first step would wait here in vain.
    hooked_host_compiler(
        &lab,
        r#"case "$*" in
             *cudafe1.cpp*) touch host-half-started ;;
             *cpp1.ii*) timeout 60 sh -c 'until [ -e host-half-started ]; do sleep 0.02; done' || exit 9 ;;
           esac"#,
    );
    lab.ok("gpushim nvcc -ccbin hooked-g++ -arch=sm_80 -c kernel.cu");
    assert_eq!((lab.code("kernel.o").as_str(), lab.prints("cat starts; ls tmp").as_str()), ("80 / 80", "dry"));
}

#[test]
fn no_more_steps_run_than_there_are_cores() {
    let lab = lab_with("cu132");
    // Each preprocessor counts those that are running with it.
    let hook = r#"case "$*" in *.ii*) touch running.$$; sleep 0.3; ls running.* | wc -l >>counts; rm running.$$; esac"#;
    hooked_host_compiler(&lab, hook);
    lab.ok("gpushim nvcc -ccbin hooked-g++ $TWO -gencode arch=compute_86,code=sm_86 -c kernel.cu");
    assert_eq!(lab.prints("wc -l <counts; sort -n counts | tail -1"), "4\n2");
}

#[test]
fn a_module_id_that_was_guessed_wrong_is_remembered_and_still_checked() {
    let lab = lab_with("cu132");
    // The host half is held back until cicc has started, so that cicc always has to guess.
    let wait = r#"case "$*" in *cpp4.ii*) [ -z "$CICC_STARTS" ] || timeout 60 sh -c 'until [ -s ciccs ]; do sleep 0.02; done'; esac"#;
    hooked_host_compiler(&lab, wait);
    let runs_of_cicc = |edit: &str| {
        lab.prints(&format!(
            "{edit}; rm -f ciccs
             compile='gpushim nvcc -ccbin hooked-g++ -arch=sm_80 -dc a.cu'
             GPUSHIM_THREADS=1 $compile; mv a.o serial.o
             CICC_STARTS=$HOME/ciccs $compile; cmp a.o serial.o >&2; wc -l <ciccs"
        ))
    };
    assert_eq!(runs_of_cicc("cp steps/host_symbol_first.cu a.cu"), "2");
    assert_eq!(runs_of_cicc("sed -i s/counter++/counter--/ a.cu"), "1");
    // This edit changes the id.
    assert_eq!(runs_of_cicc("sed -i s/only_for_host/renamed/ a.cu"), "2");
    assert_eq!(runs_of_cicc("true"), "1");
}

#[test]
fn explain_says_which_way_a_command_goes() {
    let lab = lab_with("cu132");
    lab.ok("mkfifo pipe.cu");
    let cases = [
        ("", "-c kernel.cu", true, "2 cores are free"),
        ("", "kernel.cu main.cpp", true, "2 cores are free"),
        ("GPUSHIM_THREADS=1", "-c kernel.cu", false, "the `threads` setting is 1"),
        ("GPUSHIM_THREADS=auto taskset -c 0", "-c kernel.cu", false, "no second core is free"),
        ("GPUSHIM_DISABLE=steps", "-c kernel.cu", false, "`steps` is disabled"),
        ("GPUSHIM_DISABLE=threads", "-c kernel.cu", false, "`threads` is disabled"),
        ("", "-c kernel.cu --keep", false, "`--keep`"),
        ("", "-c kernel.cu --threads 3", false, "`--threads 3`"),
        ("", "-c kernel.cu -MD -MF=-", false, "`-MF=-`"),
        ("", "-c kernel.cu -Xcompiler -MMD", false, "the host compiler is asked for a depfile"),
        ("", "-c kernel.cu $'-DA=1\\n2'", false, "line break"),
        ("", "-c kernel.cu -Xcudafe --list=listing", false, "`-Xcudafe --list=listing`"),
        ("", "-c pipe.cu", false, "it reads from a pipe"),
        ("", "-c missing.cu", false, "missing.cu is not a file"),
        ("", "-lib kernel.cu -o k.a", false, "a line that gpushim does not know"),
        ("", "-fatbin kernel.cu", false, "makes no object"),
        ("", "-c main.cpp", false, "no object or program from a GPU source"),
    ];
    for (prefix, arguments, side_by_side, reason) in cases {
        let way = &lab.json(&format!("{prefix} gpushim explain --json nvcc -arch=sm_80 {arguments}"))["steps"];
        assert_eq!(way["side_by_side"], side_by_side, "{prefix} {arguments}: {way}");
        assert_has(way["reason"].as_str().unwrap(), &[reason]);
    }
    assert_has(&lab.prints("gpushim explain nvcc -c kernel.cu"), &["\nsteps: 2 cores are free"]);
    assert_eq!(lab.prints("ls tmp; find . -name '*.o'"), "");
}

#[test]
fn a_wrapped_nvcc_runs_itself() {
    let lab = lab_with("cu132");
    lab.script("nvcc", "$CUDA/bin/nvcc \"$@\" && [ -z \"$GPUSHIM_PROBING\" ] && echo wrapped; true");
    assert_eq!(lab.prints("gpushim nvcc -arch=sm_80 -c kernel.cu"), "wrapped");
}

#[test]
fn nvcc_runs_after_all_when_a_step_is_killed() {
    let lab = lab_with("cu132");
    hooked_host_compiler(&lab, r#"case "$*" in *cudafe1.cpp*) mkdir once 2>/dev/null && kill -KILL $$; esac"#);
    let output = lab.ok("gpushim nvcc -ccbin hooked-g++ -arch=sm_80 -c steps/warns.cu");
    assert_eq!(lab.prints("cat starts; ls tmp"), "dry\nwhole");
    assert_eq!(output.err, lab.ok("$CUDA/bin/nvcc -arch=sm_80 -c steps/warns.cu").err);
}

#[test]
fn nvcc_writes_a_depfile_whose_names_it_would_change() {
    let lab = lab_with("cu132");
    lab.write("back\\slash.h", "");
    lab.write("odd.cu", "#include \"back\\slash.h\"\n");
    lab.ok("gpushim nvcc -arch=sm_80 -MMD -c odd.cu");
    assert_eq!(lab.prints("cat starts; tail -1 odd.d"), "dry\nwhole\n    back/slash.h");
}

#[test]
fn a_signal_ends_it_as_it_ends_nvcc_and_leaves_nothing() {
    let lab = lab_with("cu132");
    // The signal comes while one step runs, and the host compiler waits for the device code.
    hooked_host_compiler(
        &lab,
        r#"case "$*" in
             *cudafe1.cpp*) echo $$ >host ;;
             *cpp1.ii*) echo $$ >device; exec sleep 600 ;;
           esac"#,
    );
    // `set -m` gives the job a process group. `env` restores the signals that `nohup` or a shell's `&` would ignore.
    let interrupt = |nvcc: &str, signal: &str, started: &str| {
        lab.prints(&format!(
            "rm -f host device; set -m; ulimit -c 0
             env --default-signal {nvcc} -ccbin hooked-g++ -arch=sm_80 -c kernel.cu &
             for file in {started}; do until [ -s $file ]; do sleep 0.02; done; done
             kill -{signal} -- -$!; wait $! || echo $?
             for pid in $(cat {started}); do timeout 20 sh -c \"while grep -qs 'State:.[RSD]' /proc/$pid/status; do sleep 0.02; done\"; done"
        ))
    };
    for signal in ["TERM", "INT", "QUIT", "HUP"] {
        let bare = interrupt("$CUDA/bin/nvcc", signal, "device");
        lab.ok("rm -f tmp/*");
        assert_eq!(interrupt("gpushim nvcc", signal, "host device"), bare, "{signal}");
        assert_eq!(lab.prints("ls tmp; find . -name '*.o'"), "", "{signal}");
    }
    // Nothing can be removed after SIGKILL, but no step lives on, and none finishes without its device code.
    assert_eq!(interrupt("gpushim nvcc", "KILL", "host device"), "137");
    assert_eq!(lab.prints("find . -name '*.o'"), "");
}

#[test]
fn a_wrapper_can_ask_at_the_terminal() {
    let lab = lab_with("cu132");
    hooked_host_compiler(&lab, r#"case "$*" in *kernel.cu*) [ -s answer ] || head -1 /dev/tty >answer ;; esac"#);
    for threads in [1, 2] {
        let compile = format!("GPUSHIM_THREADS={threads} gpushim nvcc -ccbin hooked-g++ -arch=sm_80 -c kernel.cu");
        lab.ok(&format!("rm -f answer kernel.o; echo yes | timeout 300 script -qec '{compile}' /dev/null"));
        assert_eq!([lab.prints("cat answer"), lab.code("kernel.o")], ["yes", "80 / 80"]);
    }
    // What a first start has printed is no part of the result. With an empty cache, that is a probe's.
    lab.script("late-g++", r#"g++ "$@" && stty sane </dev/tty"#);
    let preprocess = |nvcc: &str| {
        lab.prints(&format!("timeout 300 script -qec '{nvcc} -ccbin late-g++ -E main.cpp >out' /dev/null; cksum out"))
    };
    let bare = preprocess("$CUDA/bin/nvcc");
    assert_eq!([preprocess("gpushim nvcc"), preprocess("gpushim nvcc")], [bare.clone(), bare]);
}

#[test]
fn a_mend_is_made_in_steps_too() {
    let lab = lab_with("cu132");
    lab.write("old.cu", "__global__ void k() {}\nint main() { k<<<1, 1>>>(); cudaThreadSynchronize(); }\n");
    let output = lab.ok("gpushim nvcc -arch=sm_80 -MD -c old.cu; mv old.d steps.d; grep -c dry starts");
    assert_eq!((output.out.as_str(), output.err.lines().count()), ("2\n", 1));
    assert_has(&output.err, &["gpushim: using cudaDeviceSynchronize"]);
    lab.ok("mv old.o steps.o; GPUSHIM_THREADS=1 gpushim nvcc -arch=sm_80 -MD -c old.cu; cmp old.o steps.o; cmp old.d steps.d");
}

#[test]
fn a_miss_in_ccache_runs_in_steps_and_is_stored() {
    let lab = lab_with("cu132").tools("ccache").var("GPUSHIM_LAUNCHER", "ccache").var("GPUSHIM_REPRODUCIBLE", "1");
    let compile = "gpushim nvcc -arch=sm_80 -MD -MF k.d -c steps/warns.cu -o k.o 2>said; cat k.o k.d said";
    lab.ok(&format!(
        "export CCACHE_DIR=$HOME/ccache
         ({compile}) >miss; grep -q dry starts
         mv k.o miss.o; ({compile}) >hit; cmp miss.o k.o
         ccache --print-stats | grep -Eq '^(direct|preprocessed)_cache_hit[[:space:]]+1'
         (export CCACHE_RECACHE=1 GPUSHIM_THREADS=1; {compile}) >serial; cmp miss serial"
    ));
}

#[test]
fn hip_passes_give_hipccs_result_on_debian() {
    let lab = Lab::bare().var("GPUSHIM_LOG", "debug");
    lab.write("warns.hip", "#include \"kernel.hip\"\n#warning \"from each pass\"\nstatic __device__ int hidden;\nvoid* address() { return &hidden; }\n");
    lab.write("fails.hip", "#include \"kernel.hip\"\n#ifdef __gfx1030__\nint broken = not_declared;\n#endif\n");
    for (arguments, falls_back) in [
        ("-MD -c warns.hip", false),
        ("-g -fgpu-rdc -c warns.hip", false),
        ("-c fails.hip", true),
        ("-frecord-gcc-switches -c warns.hip", true),
    ] {
        let log = lab.prints(&format!(
            "for threads in 1 2; do
                 rm -rf *.o *.d tmp/*
                 GPUSHIM_THREADS=$threads hipcc --offload-arch=gfx906 --offload-arch=gfx1030 {arguments} 2>log || echo $? >>log
                 {{ grep -v '^gpushim: ' log; find . -maxdepth 1 -name '*.[od]' | sort | xargs -r cat; }} >result$threads
             done
             cmp result1 result2; cat log"
        ));
        assert_has(&log, &["steps run side by side"]);
        assert_eq!(log.contains("runs after all"), falls_back, "{log}");
        assert!(falls_back || lab.prints("ls tmp").is_empty());
    }
}
