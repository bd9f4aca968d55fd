//! `gpushim setup`: both routes for real, and failures with a stand-in for pip.

use crate::support::*;

const INSTALLS: &str = "ls .local/share/gpushim/installs";

#[test]
fn conda_installs_a_version_that_is_then_found_and_can_be_removed() {
    let lab = Lab::bare().isolated().networked();
    let Some(client) = ["micromamba", "mamba", "conda"].iter().find_map(|name| which::which(name).ok()) else {
        lab.fails("gpushim setup cuda 12.9 --via conda", &["--via pip"]);
        return assert!(std::env::var_os("CI").is_none(), "CI needs a conda client");
    };
    let lab = lab
        .on_path(client.parent().unwrap().to_str().unwrap())
        .var("MAMBA_ROOT_PREFIX", toolchain("cu129") + "/../mamba");
    lab.fails("gpushim setup cuda 7", &["has no CUDA 7; it has: ", "12.9"]);
    assert_has(
        &lab.prints("gpushim setup cuda v12.9 --full --dry-run; test ! -e .local"),
        &["cuda-version=12.9", "cuda-libraries-dev", "nsight-compute"],
    );
    assert_has(&lab.ok("gpushim setup cuda 12.9").err, &["License Agreement"]);
    assert_has(&lab.prints("nvcc program.cu -o app; ./app"), &["cuda 12.9"]);
    assert_has(&lab.prints(&format!("CUDA_HOME={} GPUSHIM_NVCC=12.9 nvcc -V", toolkit("cu132"))), &["release 12.9"]);
    lab.fails("gpushim setup cuda 12 --remove; nvcc -V", &["no CUDA toolkit"]);
}

#[test]
fn a_failed_install_is_retried_then_leaves_earlier_ones_whole() {
    let lab = Lab::bare().isolated();
    lab.fake_pip();
    lab.ok("gpushim setup cuda 13.0");
    lab.fails(
        "PIP_THEN='echo >>tries; exit 1' gpushim setup cuda 13.5",
        &["trying again (3 of 3)", "CUDA 13.5.0 was not installed"],
    );
    lab.fails("PIP_THEN='rm $target/nvidia/cu13/nvvm' gpushim setup cuda 13.5", &["libdevice is missing"]);
    lab.fails("gpushim setup cuda 12.9", &["it has: 13.0.2 13.5.0", "--via conda"]);
    assert_eq!(lab.prints(&format!("wc -l <tries; {INSTALLS}")), "3\ncuda-13.0.2-pip");
    lab.fails("gpushim setup cuda 13.5; gpushim setup cuda 13 --remove", &["could mean 13.5.0 or 13.0.2"]);
    assert_has(&lab.prints("GPUSHIM_NVCC=13.0.2 gpushim explain nvcc"), &["cuda-13.0.2-pip"]);
}

#[test]
fn an_interrupted_install_is_never_picked_and_the_next_clears_it() {
    let lab = Lab::bare().isolated();
    lab.fake_pip();
    let stop = |signal| {
        lab.prints(&format!("rm -f stalled; PIP_THEN='touch stalled; exec sleep 600' gpushim setup cuda & until [ -e stalled ]; do sleep 0.05; done; kill -{signal} $!; wait $! || echo $?; {INSTALLS}"))
    };
    assert_eq!(stop("TERM"), "143");
    assert_has(&stop("KILL"), &["137", "cuda-13.5.0-pip"]);
    lab.fails("nvcc -V", &["no CUDA toolkit"]);
    assert_eq!(lab.prints(&format!("gpushim --setup nvcc -c kernel.cu; {INSTALLS}")), "cuda-13.5.0-pip");
}

#[test]
fn format_1_stays_readable() {
    let lab = Lab::bare().isolated();
    let record = r#"{"format": 1, "product": "cuda", "version": "12.4.1", "cuda_major": 12, "top": "top"}"#;
    lab.write(".local/share/gpushim/installs/cuda-12.4.1-conda/gpushim-install.json", record);
    assert_has(
        &lab.prints(&format!(
            "ln -s {} .local/share/gpushim/installs/cuda-12.4.1-conda/top; GPUSHIM_NVCC=12.4.1 nvcc -V",
            toolkit("cu124")
        )),
        &["release 12.4"],
    );
}
