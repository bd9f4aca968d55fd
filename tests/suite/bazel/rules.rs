//! Shared libraries, the workspace's flags, files of device code, device links, warnings and clang.
//!
//! The `check_` functions are for the slow tests, which use them with local and hermetic toolkits.

use super::workspace::{PROJECT, Workspace};
use crate::support::*;

/// `runtime` is what `cudaRuntimeGetVersion` gives.
pub fn check_shared_libraries(bazel: &Workspace, runtime: &str) {
    bazel.ok("bazel build //shared:{program,lower,upper,rdc,rdc_implicit,liblinkshared.so}");
    assert_eq!(bazel.prints("bazel-bin/shared/program"), runtime);
    let load = |name: &str| format!("ctypes.CDLL('bazel-bin/shared/lib{name}.so', os.RTLD_NOW)");
    for call in [
        load("lower") + ".from_linkopts()",
        load("linkshared") + ".from_linkopts()",
        load("upper") + ".checked_version()",
    ] {
        assert_eq!(bazel.prints(&format!("python3 -c \"import ctypes, os; {}; print({call})\"", load("rdc"))), runtime);
    }
    bazel.ok(&format!("python3 -c \"import ctypes, os; {}\"", load("rdc_implicit")));
}

/// `cuda_13` is the flag that chooses such a toolkit.
pub fn check_legacy(bazel: &Workspace, cuda_13: &str) {
    bazel.fails(&format!("bazel build {cuda_13} :properties"), &["clockRate"]);
    let legacy = format!("{cuda_13} --@gpushim//:legacy --cuda_archs=70-real");
    assert_eq!(bazel.prints(&format!("bazel run {legacy} :clock_rate")), "1234 1");
    assert_eq!(bazel.lab.code("one/bazel-bin/_objs/properties/properties.cu.o"), "75 / 75");
    let settings = bazel.prints("cat bazel-bin/external/gpushim*/bazel/cuda_settings/gpushim.toml");
    assert_has(&settings, &["-static-global-template-stub=false"]);
}

pub fn check_switches(bazel: &Workspace) {
    let off = "--@gpushim//:cuda=false --@gpushim//:hip=false";
    assert_eq!(bazel.prints(&format!("bazel build {off} //...; bazel-bin/mixed/either")), "no hip");
    bazel.ok("test ! -e bazel-bin/mixed/only_with_cuda -a ! -e bazel-bin/mixed/test");
    bazel.fails(&format!("bazel build {off} //mixed:hip"), &["incompatible", "hip_switched_on"]);
    assert_eq!(bazel.fetched(), "toolkits");

    assert_eq!(
        bazel.prints("bazel build --@gpushim//:hip=false //mixed:all; bazel-bin/mixed/either"),
        "cuda 42\nno hip"
    );
    assert_eq!(bazel.fetched(), "local local_cuda toolkits");
}

pub fn check_device_code(bazel: &Workspace) {
    let flags = "--cuda_archs='8.6+PTX;8.0' --@gpushim//:cuda_copts='-DFROM_WORKSPACE=named -DUNUSED=1,2'";
    bazel.ok(&format!("bazel build {flags} :kernel_ptx :kernel.cubin :kernel_fatbin"));
    let ptx = bazel.prints("cat bazel-bin/kernel_ptx.ptx");
    assert_has(&ptx, &[".target sm_80\n", ".entry fill(", ".entry named("]);
    assert_eq!(bazel.lab.code("one/bazel-bin/kernel.cubin"), "90 /");
    assert_eq!(bazel.lab.code("one/bazel-bin/kernel_fatbin.fatbin"), "80 86 / 86");
    bazel.fails(&format!("bazel build {flags} :cubin_for_the_flag"), &["the targets are 80, 86", "`archs`"]);

    let debug = "--@gpushim//:device_debug --@gpushim//:cuda_host_copts=-DFROM_WORKSPACE=by_host";
    let ptx = bazel.prints(&format!("bazel build {debug} :kernel_ptx; cat bazel-bin/kernel_ptx.ptx"));
    assert_has(&ptx, &[".target sm_80, debug", ".entry by_host("]);
    bazel.fails("bazel build --@gpushim//:cuda_copts=-arch=sm_90 :kernel_ptx", &["use --cuda_archs"]);
}

/// The database serves a CUDA source and a C++ source, each with a toolkit's header that only Bazel knows of.
pub fn check_compile_commands(bazel: &Workspace) {
    bazel
        .ok("gpushim compile-commands -o compile_commands.json --bazel :kernel_ptx :versions //mixed:all -//mixed:hip");
    for source in ["device_code.cu", "versions.cc"] {
        bazel.ok(&format!("{}/bin/clangd --check={source} --check-lines=1", toolchain("clangd")));
    }
    assert_has(&bazel.prints("cat compile_commands.json"), &["-DFROM_CC=7", "--cuda-gpu-arch=sm_80", "answer.cu"]);
}

/// Every flag is given at once, since each new set of flags compiles everything again.
#[test]
#[ignore = "slow"]
fn switches_shared_libraries_device_code_legacy_and_clangd_each_work_once() {
    let bazel = Workspace::new(Lab::with("cu132").var("GPUSHIM_ARCH", "80"), 8, PROJECT);
    let off = "--@gpushim//:cuda=false --@gpushim//:hip=false";
    assert_eq!(bazel.prints(&format!("bazel build {off} //mixed:all; bazel-bin/mixed/either")), "no hip");
    assert_eq!(bazel.fetched(), "toolkits");

    let flags = "--@gpushim//:legacy --@gpushim//:device_debug --@gpushim//:cuda_copts=-DFROM_WORKSPACE=named";
    bazel.ok(&format!("bazel build {flags} :kernel_ptx :clock_rate //shared:lower"));
    assert_has(&bazel.prints("cat bazel-bin/kernel_ptx.ptx"), &[".target sm_80, debug", ".entry named("]);
    assert_eq!(bazel.prints("bazel-bin/clock_rate"), "1234 1");
    let call = "ctypes.CDLL('bazel-bin/shared/liblower.so', os.RTLD_NOW).from_linkopts()";
    assert_eq!(bazel.prints(&format!("python3 -c \"import ctypes, os; print({call})\"")), "13020");

    let targets = format!("{flags} --repo_env=GPUSHIM_HIPCC=/gone :kernel_ptx //mixed:hip");
    let said = bazel.ok(&format!("gpushim compile-commands -o compile_commands.json --bazel {targets}")).err;
    assert_has(&said, &["could not analyse are left out"]);
    bazel.ok(&format!("{}/bin/clangd --check=device_code.cu --check-lines=1", toolchain("clangd")));
}

#[test]
fn a_device_link_optimizes_takes_a_prebuilt_archive_and_loses_no_target() {
    let lab = Lab::with("cu132").var("GPUSHIM_ARCH", "80-real");
    let link = "gpushim bazel device-link --vendor cuda --target //:app --output linked.o";
    lab.ok(&format!(
        "cp $REPO/{PROJECT}/rdc/*.cu .
         for name in base left; do
             gpushim bazel compile --vendor cuda --rdc --copt=-dlto --source $name.cu --output $name.o
         done
         ar rcs libbase.a base.o; {link} --prebuilt libbase.a left.o"
    ));
    let listing = lab.prints(&format!("{}/bin/cuobjdump -elf linked.o", toolkit("cu132")));
    assert!(listing.contains(".text._Z4leftPi") && !listing.contains(".text._Z4nexti"), "{listing}");
    lab.fails(&format!("{link} --archs 75 base.o"), &["//:app is for sm_75", "base.o has lto_80"]);

    // A link that may never be used fails only the program that uses it.
    lab.fails(&format!("{link} left.o"), &["Undefined reference"]);
    lab.fails(&format!("{link} --implicit left.o; g++ -shared left.o linked.o"), &["//:app does not link"]);
}

#[test]
fn host_code_gets_the_toolchains_warnings_but_for_those_of_nvccs_own_text() {
    let lab = Lab::with("cu132").var("GPUSHIM_ARCH", "80-real");
    lab.ok("gpushim bazel settings --vendor cuda --cxx g++ --output settings.toml --host host");
    let compile = format!(
        "GPUSHIM_CONFIG=settings.toml gpushim bazel compile --vendor cuda --compilers host/compilers.json \
         --cxx-flag=-W{{all,extra,pedantic,old-style-cast,shadow,error}} \
         --source $REPO/{PROJECT}/migrated/warnings.cu --output a.o"
    );
    assert_eq!(lab.ok(&compile).err, "");
    lab.fails(&format!("{compile} --cxx-flag=-DFAULTY"), &["-Werror=shadow"]);
}

#[test]
fn clang_is_tried_with_the_toolkit_before_it_compiles() {
    let settings = |name: &str, clang: &str| {
        let include = format!("{}/targets/x86_64-linux/include", toolkit(name));
        format!(
            "gpushim bazel settings --vendor cuda --cxx g++ --clang {clang} --include {include} --output s --host host"
        )
    };
    let clang = toolchain("clang21") + "/bin/clang++";
    let lab = Lab::with("cu124").var("GPUSHIM_ARCH", "80");
    lab.fails(&settings("cu124", "/usr/bin/gcc"), &["/usr/bin/gcc, is not clang"]);
    assert_has(&lab.prints(&format!("{}; ls host/clang", settings("cu124", &clang))), &["libLLVM", "-include"]);
    Lab::with("cu132").var("GPUSHIM_ARCH", "80").fails(&settings("cu132", &clang), &["cannot compile with CUDA 13.2"]);
}
