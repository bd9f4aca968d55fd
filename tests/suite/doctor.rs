//! Each finding: the broken state is built, the finding is seen, its fix is applied, and it is gone.

use crate::support::*;

/// Runs the script `before`, then doctor in the same shell, and returns what it found.
fn findings(lab: &Lab, before: &str) -> Vec<serde_json::Value> {
    let output = lab.run(&format!("{before}\ngpushim doctor --json >report.json"));
    let report: serde_json::Value =
        serde_json::from_slice(&std::fs::read(lab.path("report.json")).expect(&output.err)).expect(&output.err);
    assert_eq!(output.code == Some(0), report["ok"] == true, "{}", output.err);
    report["findings"].as_array().unwrap().clone()
}

/// Returns the finding's fix.
#[track_caller]
fn sees(lab: &Lab, broken: &str, code: &str) -> String {
    let found = findings(lab, broken);
    let Some(finding) = found.iter().find(|finding| finding["code"] == code) else {
        panic!("no {code} in {found:#?}");
    };
    finding["fix"].as_str().unwrap().into()
}

#[track_caller]
fn is_gone(lab: &Lab, script: &str, code: &str) {
    let found = findings(lab, script);
    assert!(found.iter().all(|finding| finding["code"] != code), "{found:#?}");
}

/// The script `broken` brings on the finding, and running its fix afterwards makes it go away.
#[track_caller]
fn mends(lab: &Lab, broken: &str, code: &str) {
    is_gone(lab, &format!("{broken}\n{}", sees(lab, broken, code)), code);
}

/// For a fix that installs a toolkit: that half is checked as text, and the test's own copy is chosen in its place.
#[track_caller]
fn mends_by_switching(lab: &Lab, broken: &str, code: &str, toolkit_name: &str) {
    let fix = sees(lab, broken, code);
    let (install, switch) = fix.split_once(" && ").unwrap();
    assert!(install.starts_with("gpushim setup cuda "), "{fix}");
    is_gone(lab, &format!("{broken}\nPATH=$PATH:{}/bin; {switch}", toolkit(toolkit_name)), code);
}

const SITE: &str = "venv/lib/python3.12/site-packages";

#[test]
fn a_healthy_machine_with_no_gpu_is_not_an_error() {
    let lab = Lab::with("cu132").isolated();
    let report = lab.prints("gpushim doctor");
    assert_has(
        &report,
        &["CUDA 13.2", "Host compiler: GCC", "NVIDIA GPUs: none", "note[cudnn-missing]", "Nothing is broken"],
    );
    assert!(!report.contains('\x1b') && lab.prints("CLICOLOR_FORCE=1 gpushim doctor").contains('\x1b'));
    assert_has(&lab.prints("gpushim doctor --macros"), &["#define __CUDACC_VER_MAJOR__ 13"]);
}

#[test]
fn variables_and_settings() {
    let lab = Lab::with("cu129").isolated();
    mends(&lab, &format!("export CUDA_HOME={}", toolkit("cu124")), "toolkits-disagree");
    mends(&lab, "export CUDA_PATH=/gone", "stale-variable");
    mends(&lab, &format!("export CUDAHOSTCXX={}", gcc15()), "host-replaced");
    for setting in [
        "GPUSHIM_NVCC=/gone",
        "TORCH_CUDA_ARCH_LIST=8,6",
        "GPUSHIM_LAUNCHER=gone",
        "GPUSHIM_DISABLE=x",
        "GPUSHIM_HIPCC=/gone",
        "NVCC_APPEND_FLAGS='\"'",
    ] {
        mends(&lab, &format!("export {setting}"), "bad-setting");
    }
    mends(&lab, "[ -e shim/gpushim.toml ] || echo 'Force-Arch = \"x\"' >shim/gpushim.toml", "bad-setting");
    mends(&Lab::with("cu129").activated(), "", "conda-ccbin");
}

#[test]
fn a_missing_toolkit_or_host_compiler() {
    let empty = Lab::bare().isolated();
    empty.fake_pip();
    mends(&empty, "", "no-toolkit");
    let lab = Lab::with("wheel13").isolated();
    lab.write("system/etc/os-release", "ID=linuxmint\nID_LIKE=\"ubuntu debian\"\n");
    lab.script("sudo", "[ \"$*\" = 'apt-get install -y g++-12' ] && ln -s /usr/bin/g++ bin/g++-12");
    mends(&lab, "rm -f usr-bin/*++ usr-bin/gcc", "no-host-compiler");
}

#[test]
fn the_driver() {
    let lab = Lab::with("cu129").isolated().gpus("8.6");
    mends(&lab, "export LD_LIBRARY_PATH=$CUDA/targets/x86_64-linux/lib/stubs:no-driver", "driver-stub");
    lab.script("nvidia-smi", "echo 'Failed to initialize NVML: Driver/library version mismatch'; exit 18");
    sees(&lab, "", "driver-failing");
    lab.write("system/sys/bus/pci/devices/0/vendor", "0x10de\n");
    lab.write("system/sys/bus/pci/devices/0/class", "0x030200\n");
    lab.write("system/etc/os-release", "ID=ubuntu\n");
    assert_eq!(sees(&lab, "", "driver-missing"), "sudo ubuntu-drivers install && sudo reboot");
    let lab = lab.gpus("8.6");
    is_gone(&lab, "", "driver-missing");
    is_gone(&lab, "", "driver-failing");
}

#[test]
fn a_toolkit_that_does_not_suit_the_gpu_or_driver() {
    mends_by_switching(&Lab::with("cu132").gpus("6.1"), "", "gpu-too-old", "cu129");
    mends_by_switching(&Lab::with("cu124").gpus("12.0"), "", "gpu-too-new", "cu129");
    let old_driver = "mkdir -p driver
        [ -e driver/libcuda.so.1 ] || gcc -shared driver.c -o driver/libcuda.so.1
        export LD_LIBRARY_PATH=driver";
    mends_by_switching(&Lab::with("cu132"), old_driver, "driver-too-old", "cu124");
    mends_by_switching(&Lab::with("cu129"), old_driver, "driver-older", "cu124");
}

#[test]
fn wheels_that_do_not_match_or_lack_cccl() {
    let lab = Lab::bare().var("VIRTUAL_ENV", "venv").networked();
    lab.ok(&format!(
        "cp -al {} venv || cp -a {0} venv
         cd venv/lib/*/site-packages
         rm -r nvidia_cuda_cccl* nvidia/cu13/include/{{cccl,nv}}",
        toolchain("wheel13")
    ));
    mends(&lab, "", "cccl-missing");
    // The files are hard links to the shared toolchain, so the record is copied before it gets an older version.
    lab.ok("cd venv/lib/*/site-packages
        cp -r nvidia_cuda_crt-*.dist-info old; rm -r nvidia_cuda_crt-*; mv old nvidia_cuda_crt-13.0.48.dist-info
        sed -i 's/^Version: .*/Version: 13.0.48/' nvidia_cuda_crt-*/METADATA
        sed -i 's/crt-[0-9.]*dist/crt-13.0.48.dist/' nvidia_cuda_crt-*/RECORD");
    mends(&lab, "", "wheel-mismatch");
    lab.ok("rm venv/lib/*/site-packages/nvidia/cu13/nvvm/bin/cicc");
    mends_by_switching(&lab, "", "toolkit-broken", "cu132");
}

#[test]
fn libdevice_is_not_where_xla_looks() {
    let lab = Lab::with("cu129").isolated();
    lab.ok("mkdir -p system/usr/local; ln -s $CUDA/nvvm/libdevice system/usr/local/cuda");
    for flags in ["--xla_gpu_cuda_data_dir=/nowhere", "--xla_gpu_cuda_data_dir=system/usr/local/cuda", ""] {
        mends(&lab, &format!("export XLA_FLAGS='{flags}'"), "xla-libdevice");
    }
}

#[test]
fn frameworks_and_cudnn() {
    let lab = Lab::with("cu132").isolated().var("VIRTUAL_ENV", "venv");
    lab.write(&format!("{SITE}/torch/version.py"), "cuda: Optional[str] = '12.4'\nhip: Optional[str] = None\n");
    mends_by_switching(&lab, "", "framework-cuda", "cu124");
    mends_by_switching(
        &lab,
        &format!("rm -rf {SITE}/torch; mkdir -p {SITE}/jax_cuda12_plugin-0.6.2.dist-info"),
        "framework-cuda",
        "cu129",
    );
    assert_eq!(sees(&lab, "", "cudnn-missing"), "gpushim setup cudnn");
    lab.ok(&format!(
        "cd {SITE}
         mkdir -p nvidia_cudnn_cu12-9.1.0.70.dist-info nvidia/cudnn/{{include,lib}}
         touch nvidia/cudnn/{{include/cudnn.h,lib/libcudnn.so.9}}"
    ));
    lab.fake_pip();
    mends(&lab, "", "cudnn-major");
    is_gone(&lab, "unset VIRTUAL_ENV", "cudnn-missing");
}

#[test]
fn links_and_caches() {
    let lab = Lab::with("cu132").isolated().tools("ccache");
    lab.ok("mkdir -p system/usr/local; ln -s cuda-9.0 system/usr/local/cuda");
    mends(&lab, "", "dangling-link");
    mends(&lab, "export CMAKE_CUDA_COMPILER_LAUNCHER=ccache", "stale-cache");
    mends(&lab, "mkdir -p masquerade; ln -sf ../bin/ccache masquerade/nvcc; PATH=$PWD/masquerade:$PATH", "stale-cache");
}

#[test]
fn rocm_debian() {
    let topology = "system/sys/class/kfd/kfd/topology/nodes/1/properties";
    let lab = Lab::with("cu132").tools("sccache").var("GPUSHIM_SYSTEM_ROOT", "system");
    mends(&lab, "export ROCM_PATH=/gone", "stale-variable");
    mends(&lab, "eval \"$(gpushim env)\"; export GPUSHIM_HIP_ARCH=gfx906", "stale-cache");
    lab.write("system/sys/bus/pci/devices/0/vendor", "0x1002\n");
    lab.write("system/sys/bus/pci/devices/0/class", "0x120000\n");
    assert_eq!(sees(&lab, "", "amd-driver-missing"), "sudo modprobe amdgpu");
    lab.write(topology, "?");
    sees(&lab, "", "amd-topology");
    lab.write(topology, "gfx_target_version 100307\n");
    is_gone(&lab, "", "amd-driver-missing");
    is_gone(&lab, "", "amd-topology");
    mends(&lab, "", "amd-gpu-unsupported");
    lab.write(&format!("{SITE}/torch/version.py"), "hip = '6.2.41133-dd7f95766'\n");
    assert_has(&sees(&lab, "export VIRTUAL_ENV=venv", "framework-hip"), &["/opt/rocm-6.2*"]);

    // These fixes are a package manager's, so a fixture gains each part in turn.
    let lab = lab.isolated().var("VIRTUAL_ENV", "venv").var("R", "system/opt/rocm");
    let wrap = |flags| format!(r#"printf '#!/bin/sh\nexec /usr/bin/clang++-15 {flags} "$@"\n' >$R/llvm/bin/clang++"#);
    for (code, install) in [
        (
            "no-rocm",
            "mkdir -p $R/{bin,include/hip,llvm/bin,lib}
             touch $R/{include/hip/hip_runtime.h,lib/libamdhip64.so}
             cp /bin/true $R/llvm/bin/clang++",
        ),
        ("rocm-broken", &wrap("-nostdinc++")),
        ("rocm-cxx-headers", &wrap("")),
        ("rocm-device-libs", "ln -s /usr/lib/x86_64-linux-gnu/amdgcn $R"),
        ("framework-hip", "echo '#define HIP_VERSION_MAJOR 6' >$R/include/hip/hip_version.h"),
    ] {
        sees(&lab, "", code);
        is_gone(&lab, install, code);
    }
}
