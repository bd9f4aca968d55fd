//! Times gpushim beside the bare compiler and prints ratios. Run `cargo bench` on an idle machine;
//! add a word, as in `cargo bench -- overhead`, for one part.

mod steps;
#[allow(dead_code)]
#[path = "../../tests/support/mod.rs"]
mod support;

use std::process::{Command, Stdio};
use std::time::Instant;

use support::*;

const NINE_TARGETS: [u32; 9] = [75, 80, 86, 87, 89, 90, 100, 103, 120];

/// An nvcc that is the real one to gpushim's probes, and otherwise exits at once, so that only the shim is timed.
const INSTANT_NVCC: &str = r#"
#include <stdlib.h>
#include <unistd.h>
int main(int argc, char** argv) {
    if (getenv("GPUSHIM_PROBING")) {
        argv[0] = NVCC;
        execv(NVCC, argv);
    }
}"#;

/// Runs a command and prints its peak memory in MiB. A child's peak starts at the size of its parent, so the parent
/// has to be as small as this.
const PEAK_MEMORY: &str = r#"
#include <stdio.h>
#include <sys/resource.h>
#include <sys/wait.h>
#include <unistd.h>
int main(int argc, char** argv) {
    struct rusage usage;
    if (fork() == 0) execvp(argv[1], argv + 1);
    wait3(0, 0, &usage);
    printf("%.1f", usage.ru_maxrss / 1024.0);
}"#;

fn main() {
    let parts: [(&str, fn()); 11] = [
        ("overhead", overhead),
        ("lists", lists),
        ("cold", cold),
        ("cores", steps::second_core),
        ("first", steps::first_compile),
        ("edit", steps::after_an_edit),
        ("make", steps::saturated_make),
        ("targets", steps::nine_targets_at_once),
        ("hip", hip),
        ("caches", caches),
        ("commands", commands),
    ];
    let wanted = std::env::args().skip(1).find(|word| !word.starts_with('-'));
    println!("{} cores, CUDA 13.2; medians of alternating runs", std::thread::available_parallelism().unwrap());
    for (name, measure) in parts {
        if wanted.is_none() || wanted.as_deref() == Some(name) {
            measure();
        }
    }
}

/// The median time of each command, in seconds. They take turns, so that a change in the machine's load affects all.
fn median_times<const N: usize>(rounds: usize, commands: [Command; N]) -> [f64; N] {
    median_times_after(|_| {}, rounds, commands)
}

/// `prepare` runs before each round, with the round's number, and is not timed.
fn median_times_after<const N: usize>(prepare: impl Fn(usize), rounds: usize, mut commands: [Command; N]) -> [f64; N] {
    let mut times = [const { Vec::new() }; N];
    for round in 0..rounds {
        prepare(round);
        for (command, times) in commands.iter_mut().zip(&mut times) {
            let start = Instant::now();
            assert!(command.stdout(Stdio::null()).stderr(Stdio::null()).status().unwrap().success(), "{command:?}");
            times.push(start.elapsed().as_secs_f64());
        }
    }
    times.map(|mut times| {
        times.sort_by(f64::total_cmp);
        times[rounds / 2]
    })
}

fn print_ratio(what: &str, [over, under]: [f64; 2]) {
    println!("{what:62} {:7.2}x  ({:.2} ms / {:.2} ms)", over / under, over * 1e3, under * 1e3);
}

/// A command that starts with no shell and no search of PATH, which would be timed with it.
fn command(lab: &Lab, line: &str) -> Command {
    let mut words = line.split_whitespace();
    let mut command = lab.command(lab.prints(&format!("command -v {}", words.next().unwrap())));
    command.args(words);
    command
}

fn shell(lab: &Lab, script: &str) -> Command {
    let mut command = lab.command("/bin/sh");
    command.args(["-ec", script]);
    command
}

fn nine_targets() -> String {
    NINE_TARGETS.map(|arch| format!("-gencode arch=compute_{arch},code=sm_{arch}")).join(" ")
}

/// A compile's arguments, filled up to `count` with the kinds of flags that large builds have.
fn arguments(count: usize) -> String {
    let mut words = Vec::from(["-arch=sm_89", "-c", "kernel.cu", "-o", "kernel.o"].map(String::from));
    for n in words.len()..count {
        words.push(match n % 4 {
            0 => format!("-I/some/include/dir{n}"),
            1 => format!("-DMACRO_{n}=1"),
            2 => format!("-Wno-thing{n}"),
            _ => "-Xcompiler=-fPIC".into(),
        });
    }
    words.join(" ")
}

/// The time and memory that the shim itself takes when its cache is warm.
fn overhead() {
    let lab = Lab::with("cu132").gpus("8.9").var("GPUSHIM_THREADS", "1");
    lab.write("instant.c", INSTANT_NVCC);
    lab.ok(r#"gcc instant.c -DNVCC=\"$CUDA/bin/nvcc\" -o bin/nvcc"#);
    lab.script("wrapper", &format!("exec {}/bin/nvcc \"$@\"", lab.home()));
    lab.ok("nvcc -c kernel.cu");
    let compile = |program: &str, count: usize| command(&lab, &format!("{program} {}", arguments(count)));

    let shim_and_wrapper = median_times(3001, [compile("nvcc", 126), compile("wrapper", 126)]);
    print_ratio("warm call / sh wrapper, 126 arguments", shim_and_wrapper);

    // If the cost grows in line with the number of arguments, this ratio is 1.
    let [at_10, at_1250, at_5000] = median_times(101, [10, 1250, 5000].map(|count| compile("nvcc", count)));
    let per_thousand = |time: f64, count: f64| (time - at_10) / (count - 10.0) * 1000.0;
    let costs = [per_thousand(at_5000, 5000.0), per_thousand(at_1250, 1250.0)];
    print_ratio("cost of 1,000 arguments at 5,000 / at 1,250", costs);

    lab.write("peak.c", PEAK_MEMORY);
    lab.ok("gcc peak.c -o peak");
    for count in [126, 5000] {
        let peak = lab.prints(&format!("./peak nvcc {}", arguments(count)));
        println!("peak memory, {count} arguments: {peak} MiB");
    }

    // Errors are the costliest output, since they are both read and held back.
    let flood = "yes 'kernel.cu(1): error: no' | head -c 100000000 >&2; exit 1";
    lab.ok("rm bin/nvcc");
    lab.script("nvcc", &format!("[ -z \"$GPUSHIM_PROBING\" ] || exec $CUDA/bin/nvcc \"$@\"\n{flood}"));
    let peak = lab.prints("nvcc -c kernel.cu 2>/dev/null || ./peak nvcc -c kernel.cu 2>/dev/null");
    println!("peak memory, 100 MB of errors: {peak} MiB");
}

/// Whether long lists take time in line with their size. The ratio is then at most 4, and a quadratic cost nears 16.
fn lists() {
    let lab = Lab::with("cu132");
    lab.ok("nvcc --dryrun main.cpp");
    for (name, start, item, end, count) in [
        ("commas", "-DDATA={1", ",2", "}", 10_000),
        ("host-commas", "-Xcompiler -Wl", ",-x", "", 2_500),
        ("libraries", "", "-Ldir# -lname# -Wl,--as-needed lib#.so.1 ", "", 750),
        ("headers", "", "-Idir# -isystem usr# -std=c11 -Os ", "", 1_000),
    ] {
        let commands = [4 * count, count].map(|count| {
            let items: String = (0..count).map(|n| item.replace('#', &n.to_string())).collect();
            lab.write(&format!("{name}{count}"), format!("{start}{items}{end}"));
            command(&lab, &format!("gpushim explain nvcc -optf {name}{count} main.cpp"))
        });
        print_ratio(&format!("{name}: {} items / {count}", 4 * count), median_times(11, commands));
    }
}

/// What the probes cost when the cache is empty.
fn cold() {
    let lab = Lab::with("cu132").cold().var("GPUSHIM_THREADS", "1");
    let scripts = ["rm -rf .cache; nvcc -c kernel.cu", "nvcc -c kernel.cu"];
    let [cold, warm] = median_times(7, scripts.map(|script| shell(&lab, script)));
    print_ratio("what a cold first call adds / a small compile", [cold - warm, warm]);
}

/// What running hipcc's passes side by side gains.
fn hip() {
    let lab = Lab::bare();
    lab.ok("cp $REPO/kernels/*.cu $REPO/kernels/*.h .");
    for targets in [&["gfx1030"][..], &["gfx906", "gfx908", "gfx90a", "gfx1030"]] {
        let flags: Vec<_> = targets.iter().map(|target| format!("--offload-arch={target}")).collect();
        let compile = format!("hipcc -O2 {} -c matmul.cu", flags.join(" "));
        lab.ok(&compile);
        let times = median_times(7, [format!("/usr/bin/{compile}"), compile].map(|it| shell(&lab, &it)));
        print_ratio(&format!("{} HIP targets: bare hipcc / gpushim", targets.len()), times);
    }
}

/// What a hit in a compiler cache saves.
fn caches() {
    let lab = Lab::with("cu132").tools("ccache sccache");
    let socket = format!("{}/sccache.sock", lab.home());
    let lab = lab.var("SCCACHE_SERVER_UDS", socket);
    let compile = format!("nvcc {} -c program.cu -o program.o", nine_targets());
    let [bare] = median_times(1, [command(&lab, &format!("{}/bin/{compile}", toolkit("cu132")))]);
    for launcher in ["ccache", "sccache"] {
        lab.ok(&format!("GPUSHIM_LAUNCHER={launcher} {compile}"));
        let mut hit = command(&lab, &compile);
        hit.env("GPUSHIM_LAUNCHER", launcher);
        let [cached] = median_times(9, [hit]);
        print_ratio(&format!("nine targets: bare nvcc / a hit in {launcher}"), [bare, cached]);
    }
    lab.ok("sccache --stop-server");
}

/// The commands that a user waits for.
fn commands() {
    let lab = Lab::with("cu132");
    lab.ok("gpushim env; gpushim doctor");
    let [install, env, doctor] = median_times(
        21,
        [
            shell(&lab, "rm -rf root; gpushim install root"),
            command(&lab, "gpushim env"),
            command(&lab, "gpushim doctor"),
        ],
    );
    println!("install {:.1} ms, warm env {:.1} ms, warm doctor {:.1} ms", install * 1e3, env * 1e3, doctor * 1e3);
}
