//! Input past a stated limit is refused under a memory cap, and input within it works.

use crate::support::*;

const CAPPED: &str = "ulimit -v 400000; timeout 60";

#[test]
fn options_files() {
    let lab = Lab::with("cu132");
    lab.fails(&format!("{CAPPED} nvcc -optf <(yes -- -g) -c kernel.cu"), &["limit of 4 MiB"]);
    lab.ok("for n in {1..15}; do echo \"-optf f$((n + 1))\" >f$n; done; echo -g >f16; gpushim explain nvcc -optf f2 -c kernel.cu");
    lab.fails("nvcc -optf f1 -c kernel.cu", &["limit of 15 levels"]);
    let doubling = "for n in {1..14}; do f=f$((n + 1)); echo \"-optf $f,$f,$f,$f\" >f$n; done; : >f15";
    lab.fails(&format!("{doubling}; {CAPPED} nvcc -optf f1 -c kernel.cu"), &["10000 files"]);
    lab.fails(&format!("head -n 1000000 <(yes a) >many; {CAPPED} nvcc -optf many"), &["limit of 200000 words"]);
    lab.ok("seq -f -DM%g 5000 >many; nvcc -optf many -c main.cpp");
}

#[test]
fn lists_and_settings_files() {
    let lab = Lab::with("cu132");
    lab.fails(
        &format!("GPUSHIM_ARCH=$(printf '80;%.0s' {{1..1025}}); export GPUSHIM_ARCH; {CAPPED} nvcc -c kernel.cu"),
        &["limit of 1024"],
    );
    lab.fails(&format!("{CAPPED} env GPUSHIM_CONFIG=/dev/zero nvcc -c kernel.cu"), &["larger than 1 MiB"]);
}
