//! Runs the kernels on a GPU, as programs and through cudarc. Without a GPU these are reported as ignored.

use std::process::Command;
use std::sync::LazyLock;

use libtest_mimic::{Arguments, Trial};

static REPORT: LazyLock<String> = LazyLock::new(|| {
    let toolchains = Command::new("python3")
        .args([concat!(env!("CARGO_MANIFEST_DIR"), "/tests/toolchains.py"), "cu129"])
        .output()
        .unwrap();
    let nvcc = format!("{}/cu129/bin/nvcc", String::from_utf8_lossy(&toolchains.stdout).trim());
    let output =
        Command::new(env!("CARGO_BIN_EXE_gpushim")).arg("selftest").env("GPUSHIM_NVCC", nvcc).output().unwrap();
    String::from_utf8_lossy(&[output.stdout, output.stderr].concat()).into_owned()
});

fn main() {
    let has_gpu = Command::new("nvidia-smi").arg("-L").output().is_ok_and(|output| output.stdout.starts_with(b"GPU "));
    let trial = |kernel: &'static str, way: &'static str| {
        let passed = move || {
            REPORT
                .lines()
                .any(|line| line.starts_with("ok") && line.ends_with(&format!("{kernel}: run on the GPU {way}")))
        };
        Trial::test(format!("{kernel} {way}"), move || if passed() { Ok(()) } else { Err(REPORT.as_str().into()) })
            .with_ignored_flag(!has_gpu)
    };
    let kernels = ["saxpy", "reduction", "matmul", "scan", "distance"];
    let trials =
        kernels.into_iter().flat_map(|kernel| ["as a program", "through cudarc"].map(|way| trial(kernel, way)));
    libtest_mimic::run(&Arguments::from_args(), trials.collect()).exit();
}
