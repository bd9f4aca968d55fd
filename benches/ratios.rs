//! Times gpushim beside the bare compiler and prints ratios. Run `cargo bench` on an idle machine;
//! add a word, as in `cargo bench -- overhead`, for one part.

#[allow(dead_code)]
#[path = "../tests/support/mod.rs"]
mod support;

use std::process::{Command, Stdio};
use std::time::Instant;

use support::*;

const NINE: &str = "75 80 86 87 89 90 100 103 120";

fn main() {
    let parts: [(&str, fn()); 5] =
        [("overhead", overhead), ("cold", cold), ("threads", threads), ("caches", caches), ("commands", commands)];
    let wanted = std::env::args().skip(1).find(|word| !word.starts_with('-'));
    println!("{} cores, CUDA 13.2; medians of alternating runs", std::thread::available_parallelism().unwrap());
    parts.iter().filter(|(name, _)| wanted.as_ref().is_none_or(|wanted| wanted == name)).for_each(|(_, part)| part());
}

/// The median seconds of each command. They take turns, so that drift falls on all alike.
fn race<const N: usize>(rounds: usize, mut commands: [Command; N]) -> [f64; N] {
    let mut times = [const { Vec::new() }; N];
    for _ in 0..rounds {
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

fn row(what: &str, [over, under]: [f64; 2]) {
    println!("{what:62} {:7.2}x  ({:.2} ms / {:.2} ms)", over / under, over * 1e3, under * 1e3);
}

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
    NINE.split(' ').map(|arch| format!(" -gencode arch=compute_{arch},code=sm_{arch}")).collect()
}

fn overhead() {
    let lab = Lab::with("cu132").gpus("8.9");
    // It is the real nvcc to gpushim's probes, and otherwise exits at once.
    let source = "#include <stdlib.h>\n#include <unistd.h>\nint main(int n, char** v) { if (getenv(\"GPUSHIM_PROBING\")) execv(v[0] = NVCC, v); }";
    lab.write("quick.c", source);
    lab.ok("gcc quick.c -DNVCC=\\\"$CUDA/bin/nvcc\\\" -o bin/nvcc");
    lab.script("wrapper", &format!("exec {}/bin/nvcc \"$@\"", lab.home()));
    let line = |count: usize| {
        let flag = |n: usize| {
            [
                format!("-I/some/include/dir{n}"),
                format!("-DMACRO_{n}=1"),
                format!("-Wno-thing{n}"),
                "-Xcompiler=-fPIC".into(),
            ][n % 4]
                .clone()
        };
        format!("-arch=sm_89 -c kernel.cu -o kernel.o {}", (5..count).map(flag).collect::<Vec<_>>().join(" "))
    };
    let pair = |count| {
        lab.ok("nvcc -c kernel.cu");
        race(301, ["nvcc", "wrapper"].map(|program| command(&lab, &format!("{program} {}", line(count)))))
    };
    row("warm call / sh wrapper, 126 arguments", pair(126));
    let times = race(101, [10, 1250, 5000].map(|count| command(&lab, &format!("nvcc {}", line(count)))));
    row("cost of 1,000 arguments at 5,000 / at 1,250", [(times[2] - times[0]) / 4.99, (times[1] - times[0]) / 1.24]);
    for count in [126, 5000] {
        // A child's peak starts at its parent's size, so the parent is a tiny program.
        lab.write("peak.c", "#include <stdio.h>\n#include <sys/resource.h>\n#include <sys/wait.h>\n#include <unistd.h>\n\
            int main(int n, char** v) { struct rusage r; if (!fork()) execvp(v[1], v + 1); wait3(0, 0, &r); printf(\"%.1f\", r.ru_maxrss / 1024.0); }");
        println!(
            "peak memory, {count} arguments: {} MiB",
            lab.prints(&format!("gcc peak.c -o peak; ./peak nvcc {}", line(count)))
        );
    }
}

fn cold() {
    let lab = Lab::with("cu132").cold();
    let [cold, warm] = race(7, [shell(&lab, "rm -rf .cache; nvcc -c kernel.cu"), shell(&lab, "nvcc -c kernel.cu")]);
    row("what a cold first call adds / a small compile", [cold - warm, warm]);
}

fn threads() {
    let lab = Lab::with("cu132").gpus("8.9");
    let compile = format!("nvcc {} -c program.cu", nine_targets());
    lab.ok("nvcc -c kernel.cu");
    let [bare, shim, forced] = race(
        3,
        [format!("$CUDA/bin/{compile}"), compile.clone(), format!("GPUSHIM_FORCE_ARCH=native {compile}")]
            .map(|script| shell(&lab, &script)),
    );
    row("nine targets: bare nvcc / gpushim", [bare, shim]);
    row("nine targets: bare nvcc / GPUSHIM_FORCE_ARCH=native", [bare, forced]);
    let targets = "-gencode arch=compute_80,code=sm_80 -gencode arch=compute_90,code=sm_90";
    lab.write("Makefile", format!("all: $(addsuffix .o,1 2 3 4 5 6)\n%.o:\n\t+$(NVCC) {targets} -c kernel.cu -o $@\n"));
    row(
        "saturated make -j: gpushim / bare nvcc",
        race(5, ["nvcc", "$CUDA/bin/nvcc"].map(|nvcc| shell(&lab, &format!("make -rB -j$(nproc) NVCC={nvcc}")))),
    );
}

fn caches() {
    let lab = Lab::with("cu132").tools("ccache sccache");
    let socket = format!("{}/sccache.sock", lab.home());
    let lab = lab.var("SCCACHE_SERVER_UDS", socket);
    let compile = format!("nvcc {} -c program.cu -o program.o", nine_targets());
    let [bare] = race(1, [command(&lab, &format!("{}/bin/{compile}", toolkit("cu132")))]);
    for launcher in ["ccache", "sccache"] {
        lab.ok(&format!("GPUSHIM_LAUNCHER={launcher} {compile}"));
        let mut hit = command(&lab, &compile);
        hit.env("GPUSHIM_LAUNCHER", launcher);
        row(&format!("nine targets: bare nvcc / a hit in {launcher}"), [bare, race(9, [hit])[0]]);
    }
    lab.ok("sccache --stop-server");
}

fn commands() {
    let lab = Lab::with("cu132");
    lab.ok("gpushim env; gpushim doctor");
    let [install, env, doctor] = race(
        21,
        [
            shell(&lab, "rm -rf root; gpushim install root"),
            command(&lab, "gpushim env"),
            command(&lab, "gpushim doctor"),
        ],
    );
    println!("install {:.1} ms, warm env {:.1} ms, warm doctor {:.1} ms", install * 1e3, env * 1e3, doctor * 1e3);
}
