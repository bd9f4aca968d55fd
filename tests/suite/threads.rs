//! Threads for several targets, within what the machine and the build allow.

use crate::support::*;

const THREE: &str =
    "-gencode arch=compute_75,code=sm_75 -gencode arch=compute_80,code=sm_80 -gencode arch=compute_90,code=sm_90";

/// A machine with cores of its own to claim, whose nvcc prints how many threads it got and then runs `$THEN`.
fn machine() -> Lab {
    let lab = Lab::with("cu132").var("GPUSHIM_SYSTEM_ROOT", "system").var("THREE", THREE);
    lab.write("system/dev/full", "");
    lab.script(
        "nvcc",
        r#"[ -z "$GPUSHIM_PROBING" ] || exec $CUDA/bin/nvcc "$@"
           threads=$(echo "$*" | sed -n 's/.*--threads \([0-9]*\).*/\1/p')
           echo "${threads:-1}"
           eval "$THEN""#,
    );
    lab
}

fn cores_up_to(most: usize) -> String {
    std::thread::available_parallelism().unwrap().get().min(most).to_string()
}

#[test]
fn idle_cores_are_used_unless_something_says_otherwise() {
    let lab = machine();
    assert_eq!(lab.prints("nvcc $THREE -c kernel.cu"), cores_up_to(3));
    assert_eq!(lab.prints("GPUSHIM_THREADS=8 nvcc $THREE -c kernel.cu; nvcc $THREE -c kernel.cu --threads 7"), "3\n7");
    for command in
        ["nvcc -arch=sm_80", "nvcc $THREE --dryrun", "GPUSHIM_THREADS=1 nvcc $THREE", "taskset -c 0 nvcc $THREE"]
    {
        assert_eq!(lab.prints(&format!("{command} -c kernel.cu")), "1", "{command}");
    }
}

#[test]
fn memory_limits_count() {
    let lab = machine();
    lab.write("system/proc/meminfo", "MemAvailable: 5000000 kB\n");
    assert_eq!(lab.prints("nvcc $THREE -c kernel.cu"), "1");
    lab.write("system/proc/meminfo", "MemAvailable: 500000000 kB\n");
    lab.write("system/proc/self/cgroup", "0::/outer/inner\n");
    lab.write("system/sys/fs/cgroup/outer/memory.max", "20000000000\n");
    lab.write("system/sys/fs/cgroup/outer/memory.current", "15000000000\n");
    assert_eq!(lab.prints("nvcc $THREE -c kernel.cu"), "1");
    lab.write("system/sys/fs/cgroup/outer/memory.stat", "inactive_file 14000000000\n");
    assert_eq!(lab.prints("nvcc $THREE -c kernel.cu"), cores_up_to(3));
}

#[test]
fn other_compiles_hold_their_cores_until_they_end() {
    let lab = machine();
    let script = "
        # Compiles that do not end take every core but one.
        for n in $(seq 2 $(nproc)); do
            THEN='exec sleep 600' nvcc -c kernel.cu >busy$n &
            until [ -s busy$n ]; do sleep 0.02; done
        done
        nvcc $THREE -c kernel.cu
        jobs -p | xargs -r kill; wait
        nvcc $THREE -c kernel.cu";
    assert_eq!(lab.prints(script), format!("1\n{}", cores_up_to(3)));
}

#[test]
fn jobserver_tokens_are_taken_and_given_back() {
    let lab = machine();
    lab.write(
        "Makefile",
        "one:\n\t+@nvcc $(THREE) -c kernel.cu\n\
         two: one\n\t+@nvcc $(THREE) -c kernel.cu\n\
         closed:\n\t@nvcc $(THREE) -c kernel.cu\n",
    );
    for make in ["make".into(), toolchain("tools") + "/bin/make"] {
        let output = lab.ok(&format!("{make} -j2 two; {make} -j1 one"));
        assert_eq!((output.out, output.err), (format!("{0}\n{0}\n1\n", cores_up_to(2)), "".into()));
    }
    let fifo = "mkfifo jobs; exec 7<>jobs; export MAKEFLAGS='-j2 --jobserver-auth=fifo:jobs'";
    let script = "
        # The jobserver has no token to spare.
        nvcc $THREE -c kernel.cu
        # It gets one, which has to come back from a compile that fails and from one that is killed.
        printf + >&7
        THEN='exit 3' nvcc $THREE -c kernel.cu >/dev/null || echo $?
        THEN='exec sleep 600' nvcc $THREE -c kernel.cu >busy &
        until [ -s busy ]; do sleep 0.02; done
        kill $!; wait $! || echo $?
        read -rt 5 -n 1 -u 7 token; echo $token";
    assert_eq!(lab.prints(&format!("{fifo}; {script}")), "1\n3\n143\n+");
}

#[test]
fn threads_do_not_change_the_object_or_its_dependencies() {
    for toolkit in ["cu124", "cu132"] {
        let lab = Lab::with(toolkit).var("GPUSHIM_REPRODUCIBLE", "1");
        lab.ok(&format!(
            "for n in 1 3; do
                 GPUSHIM_THREADS=$n nvcc {THREE} -MD -MF k.d -c kernel.cu -o k.o
                 cat k.o k.d >all$n
             done
             cmp all1 all3"
        ));
    }
}
