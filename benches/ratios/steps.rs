//! What nvcc's steps gain when they run side by side or come from the store, beside what sccache gains.

use super::support::*;
use super::{median_times, median_times_after, nine_targets, print_ratio, shell};

const SOURCES: [&str; 7] = ["sort", "scan", "saxpy", "reduction", "matmul", "distance", "square"];
const COMPILERS: [&str; 3] = ["$CUDA/bin/nvcc", "nvcc", "sccache $CUDA/bin/nvcc"];
const EMPTY_THE_STORE: &str = "rm -rf .cache/gpushim/results-*";

const THRUST_SORT: &str = r#"
#include <thrust/device_vector.h>
#include <thrust/sort.h>
#include "gpu.h"
__global__ void fill(int* numbers) {
    numbers[threadIdx.x] = -threadIdx.x;
}
int main() {
    thrust::device_vector<int> numbers(1000);
    fill<<<1, 1000>>>(numbers.data().get());
    thrust::sort(numbers.begin(), numbers.end());
    return numbers[0];
}"#;

/// The sources, with a store and an sccache of their own.
struct Bench(Lab);

impl Bench {
    fn new() -> Self {
        let lab = Lab::with("cu132").cold().gpus("8.9").tools("sccache");
        let socket = format!("{}/sccache.sock", lab.home());
        let lab = lab.var("SCCACHE_SERVER_UDS", socket);
        lab.write("sort.cu", THRUST_SORT);
        lab.ok("cp $REPO/kernels/*.cu $REPO/kernels/*.h .; nvcc -c kernel.cu; sccache $CUDA/bin/nvcc -c kernel.cu");
        Self(lab)
    }

    /// Prints and returns the gains of gpushim and of sccache. `prepare` is a script, with the round in `$round`.
    fn gains(&self, what: &str, rounds: usize, prepare: &str, script: impl Fn(&str) -> String) -> [f64; 2] {
        let prepare = |round: usize| drop(self.0.ok(&format!("round={round}; {prepare}")));
        let [bare, shim, sccache] =
            median_times_after(prepare, rounds, COMPILERS.map(|it| shell(&self.0, &script(it))));
        print_ratio(&format!("{what}: bare nvcc / gpushim"), [bare, shim]);
        print_ratio(&format!("{what}: bare nvcc / sccache"), [bare, sccache]);
        [bare / shim, bare / sccache]
    }
}

impl Drop for Bench {
    fn drop(&mut self) {
        self.0.run("sccache --stop-server");
    }
}

fn arguments(source: &str) -> String {
    // These two call each other's device functions.
    let mode = if ["distance", "square"].contains(&source) { "-rdc=true" } else { "" };
    format!("-O2 -arch=sm_80 {mode} -c {source}.cu -o {source}.o")
}

fn rounds(source: &str) -> usize {
    if ["scan", "sort"].contains(&source) { 3 } else { 5 }
}

fn geometric_mean(ratios: Vec<f64>) -> f64 {
    ratios.iter().product::<f64>().powf(1.0 / ratios.len() as f64)
}

fn print_means(what: &str, gains: &[[f64; 2]]) {
    let mean = |side: usize| geometric_mean(gains.iter().map(|gain| gain[side]).collect());
    println!("{what}, geometric mean: gpushim {:.2}x, sccache {:.2}x", mean(0), mean(1));
}

/// Virtual cores often share more than memory. No overlap of steps can gain more than this.
pub fn second_core() {
    let lab = Lab::with("cu132");
    let [one, other] = ["a", "b"].map(|name| format!("$CUDA/bin/nvcc -arch=sm_80 -c program.cu -o {name}.o"));
    let scripts = [format!("{one}; {other}"), format!("{one} & {other}; wait")];
    print_ratio("two bare compiles: in turn / at once", median_times(9, scripts.map(|it| shell(&lab, &it))));
}

/// One source and one target, with nothing in the store.
pub fn first_compile() {
    let bench = Bench::new();
    let (mut gains, mut limits) = (Vec::new(), Vec::new());
    for source in SOURCES {
        // The bare compile records its steps' times. sccache would not cache a command with that option.
        let script = |nvcc: &str| {
            let timing = if nvcc == COMPILERS[0] { format!("--time {source}.csv") } else { String::new() };
            format!("SCCACHE_RECACHE=1 {nvcc} {timing} {}", arguments(source))
        };
        gains.push(bench.gains(&format!("first compile, {source}.cu"), rounds(source), EMPTY_THE_STORE, script));
        limits.push(limit_on_two_cores(&bench.0.prints(&format!("cat {source}.csv"))));
    }
    print_means("first compile", &gains);
    println!("first compile, the limit from nvcc's own times: {:.2}x", geometric_mean(limits));
}

/// The most that two cores can gain, from the rows of nvcc's `--time`.
///
/// The host's preprocessor, cudafe++ and the host compiler each need the whole output of the one before. And two cores
/// need at least half the time of all steps together.
fn limit_on_two_cores(times: &str) -> f64 {
    let (mut all, mut chain) = (0.0, 0.0);
    for row in times.lines().map(|line| line.split(',').map(str::trim).collect::<Vec<_>>()) {
        let Some(time) = row.get(6).and_then(|time| time.parse::<f64>().ok()) else { continue };
        all += time;
        if ["(preprocessing 4)", "cudafe++", "(compiling)"].iter().any(|step| row[1].ends_with(step)) {
            chain += time;
        }
    }
    all / f64::max(chain, all / 2.0)
}

/// A line is added to a kernel, which moves all that follows it. `square.cu` has no kernel.
pub fn after_an_edit() {
    let bench = Bench::new();
    let mut gains = Vec::new();
    for source in SOURCES.into_iter().filter(|source| *source != "square") {
        let script = |nvcc: &str| format!("{nvcc} {}", arguments(source));
        bench.0.ok(&format!("{}; {}", script(COMPILERS[1]), script(COMPILERS[2])));
        let edit = format!("sed -i \"/__global__/a if (threadIdx.y == $round + 1) __threadfence();\" {source}.cu");
        gains.push(bench.gains(&format!("kernel edit, {source}.cu"), rounds(source), &edit, script));
    }
    print_means("kernel edit", &gains);
}

/// make keeps every core busy with all the sources, whose kernels call a function in a header.
pub fn saturated_make() {
    let bench = Bench::new();
    let rule = |source: &str| format!("all: {source}.o\n{source}.o:\n\t+$(NVCC) {}\n", arguments(source));
    bench.0.write("Makefile", SOURCES.map(rule).concat());
    bench.0.ok("printf '__device__ inline void shared() {\\n}\\n' >>gpu.h; sed -i '/__global__/a shared();' *.cu");
    let script = |nvcc: &str| format!("make -rB -j$(nproc) NVCC=\"{nvcc}\"");
    bench.gains("saturated make, clean", 3, EMPTY_THE_STORE, |nvcc| format!("SCCACHE_RECACHE=1 {}", script(nvcc)));
    let edit = "sed -i \"/void shared/a if (threadIdx.y == $round + 1) __threadfence();\" gpu.h";
    bench.gains("saturated make, header edit", 3, edit, script);
}

pub fn nine_targets_at_once() {
    let bench = Bench::new();
    let lab = &bench.0;
    let arguments = format!("{} -c program.cu -o program.o", nine_targets());
    bench.gains("nine targets", 5, EMPTY_THE_STORE, |nvcc| format!("SCCACHE_RECACHE=1 {nvcc} {arguments}"));
    let scripts =
        [COMPILERS[0], "GPUSHIM_FORCE_ARCH=native nvcc"].map(|nvcc| shell(lab, &format!("{nvcc} {arguments}")));
    let times = median_times_after(|_| drop(lab.ok(EMPTY_THE_STORE)), 3, scripts);
    print_ratio("nine targets: bare nvcc / GPUSHIM_FORCE_ARCH=native", times);

    // A reaped step's memory counts towards its parent's peak, so the shim's own is read from /proc while it runs.
    for (what, arguments) in [("nine targets", arguments.as_str()), ("a Thrust sort", "-c sort.cu")] {
        let watch = "while grep VmHWM /proc/$!/status 2>/dev/null; do sleep 0.01; done | tail -1 | tr -cd 0-9; wait";
        let kilobytes: f64 = lab.prints(&format!("nvcc {arguments} & {watch}")).parse().unwrap();
        println!("peak memory, running the steps of {what}: {:.1} MiB", kilobytes / 1024.0);
    }
}
