//! What a user of rules_cuda expects: device links with no `device_link`, its attributes, and clang.
//!
//! These take too long for `tests/run`. `tests/bazel/slow` runs them.

use super::hermetic::{lab_without_cuda, mirror_with};
use super::workspace::{PROJECT, REAL_MODULES, Workspace};
use crate::support::*;

/// The programs of the project's package `rdc`, and how many device links, kernels and variables each registers.
const PROGRAMS: [(&str, [u32; 3]); 14] = [
    ("chain", [1, 1, 1]),
    ("closed_diamond", [1, 2, 1]),
    ("common_targets", [1, 3, 0]),
    ("completed_above", [1, 1, 1]),
    ("dynamic", [1, 2, 1]),
    ("follows_its_library", [1, 1, 0]),
    ("gpu_diamond", [1, 3, 1]),
    ("gpu_objects", [1, 2, 1]),
    ("gpu_prebuilt", [1, 1, 1]),
    ("gpu_shared_variable", [1, 2, 2]),
    ("independent", [2, 2, 1]),
    ("objects", [2, 2, 1]),
    ("over_linked", [2, 2, 1]),
    ("over_prebuilt", [1, 1, 1]),
];

fn clang() -> String {
    format!("--@gpushim//:cuda_compiler=clang --repo_env=CUDA_CLANG_PATH={}/bin/clang++", toolchain("clang21"))
}

fn check_registrations(bazel: &Workspace, flags: &str, programs: &[(&str, [u32; 3])]) {
    let labels: Vec<_> = programs.iter().map(|(name, _)| format!("//rdc:{name}")).collect();
    bazel.ok(&format!("bazel build {flags} {}", labels.join(" ")));
    for (name, [links, kernels, variables]) in programs {
        let expected = format!("{links} links, {kernels} kernels, {variables} variables");
        assert_eq!(bazel.prints(&format!("bazel-bin/rdc/{name}")), expected, "{name} with {flags}");
    }
}

fn check_device_links(bazel: &Workspace, flags: &str) {
    check_registrations(bazel, flags, &PROGRAMS);
    let cubin = bazel.prints("$CUDA/bin/cuobjdump -elf bazel-bin/rdc/common_targets");
    assert_has(&cubin, &["arch = sm_90", ".text._Z12from_outsidePi"]);
    bazel.ok(&format!("bazel build {flags} //rdc:shared_chain"));
    bazel.ok("python3 -c \"import ctypes, os; ctypes.CDLL('bazel-bin/rdc/libshared_chain.so', os.RTLD_NOW)\"");
    for (name, said) in [
        ("open_diamond", &["device_link_of_rdc_base", "put_both_under_one_cuda_library"][..]),
        ("shared_variable", &["device_variable_counter"]),
        ("never_completed", &["device code of cuda_library //rdc:loose does not link", "_Z4nexti"]),
        ("shared_local", &["device_variable__ZZ5countvE5calls"]),
        ("over_options", &["--no-such-option"]),
        ("both_forms", &["both with `rdc` and without"]),
        ("archs_over_objects", &["does not reach the cuda_objects"]),
        ("targets_in_linkopts", &["device_linkopts", "use `archs`"]),
        ("split", &["__fatbinwrap"]),
        ("mixed_targets", &["cuda_binary //rdc:mixed_targets is for sm_80", "alone.cu.o has sm_90"]),
    ] {
        bazel.fails(&format!("bazel build {flags} //rdc:{name}"), said);
    }
}

fn check_attributes(bazel: &Workspace, flags: &str) {
    assert_has(&bazel.ok(&format!("bazel build {flags} //migrated:main")).err, &["ptxas info"]);
    assert_eq!(bazel.prints("bazel-bin/migrated/main"), "a, b|a, b|1");
    assert_eq!(bazel.lab.code("one/bazel-bin/migrated/main"), "90 /");
    assert_has(&bazel.prints(&format!("bazel test {flags} //migrated:version_test")), &["PASSED"]);
    let said = "`archs` of cuda_binary //migrated:wrong_archs: `ninety`";
    bazel.fails(&format!("bazel build {flags} //migrated:wrong_archs"), &[said]);
}

#[test]
#[ignore = "slow"]
fn each_module_is_registered_once_or_the_build_fails_and_rules_cudas_attributes_work() {
    // Only the real rules_cc has C++ rules for Bazel 9.
    let majors = if std::env::var_os(REAL_MODULES).is_some() { &[7, 8, 9][..] } else { &[7, 8] };
    for major in majors {
        let bazel = Workspace::new(Lab::with("cu132").var("GPUSHIM_ARCH", "80"), *major, PROJECT);
        check_device_links(&bazel, "");
        check_attributes(&bazel, "");
        if *major == 7 {
            check_device_links(&bazel, "--linkopt=-fuse-ld=bfd --linkopt=-Wl,--gc-sections");
        }
        for (rule, attribute) in [("cuda_library", "hdr"), ("cuda_test", "hdr"), ("hip_binary", "ptxasopts")] {
            let build = format!("load('@gpushim//bazel:defs.bzl', '{rule}')\n{rule}(name = 'a', {attribute} = [])\n");
            bazel.lab.write("one/misspelt/BUILD", build);
            bazel.fails("bazel build //misspelt:a", &[&format!("no such attribute '{attribute}' in '{rule}' rule")]);
        }
    }
}

#[test]
#[ignore = "slow"]
fn the_device_link_optimizes_for_each_target_and_host_code_gets_the_toolchains_warnings() {
    let bazel = Workspace::new(Lab::with("cu132").var("GPUSHIM_ARCH", "80"), 7, PROJECT);
    let cuobjdump = format!("{}/bin/cuobjdump", toolkit("cu132"));
    let functions = |name: &str| {
        bazel.prints(&format!(r"{cuobjdump} -elf bazel-bin/rdc/{name} | grep -oP '\.text\.\K_Z4\w+' | sort -u | xargs"))
    };
    assert_has(&bazel.ok("bazel build //rdc:optimized //rdc:chain").err, &["#$ nvlink", "ptxas info"]);
    assert_eq!([functions("optimized"), functions("chain")], ["_Z4leftPi", "_Z4leftPi _Z4nexti"]);
    assert_has(&bazel.lab.code("one/bazel-bin/rdc/optimized"), &["80 90"]);
    check_registrations(&bazel, "--cuda_archs=lto_80", &PROGRAMS[..1]);
    assert_eq!(functions("chain"), "_Z4leftPi");

    let strict = "--copt=-W{all,extra,pedantic,shadow,old-style-cast,conversion,error}";
    for compiler in ["", "--repo_env=CC=clang-16"] {
        bazel.ok(&format!("bazel build {compiler} {strict} //migrated:clean"));
        bazel.fails(&format!("bazel build {compiler} {strict} //migrated:faulty"), &["shadow"]);
    }
    let lenient = bazel.ok(&format!("bazel build {strict} --@gpushim//:cuda_host_copts=-Wno-error //migrated:faulty"));
    assert_has(&lenient.err, &["[-Wshadow]"]);
}

#[test]
#[ignore = "slow"]
fn clang_compiles_with_the_machines_toolkit_and_is_part_of_the_keys() {
    let bazel = Workspace::new(Lab::with("cu129").var("GPUSHIM_ARCH", "80"), 7, PROJECT);
    let clang = clang();
    check_registrations(&bazel, &clang, &PROGRAMS[..8]);
    assert_has(&bazel.prints("strings -a bazel-bin/rdc/chain"), &["clang version 21"]);
    check_attributes(&bazel, &clang);
    bazel.ok(&format!("bazel build {clang} :kernel_ptx :kernel.cubin"));
    assert_has(&bazel.prints("cat bazel-bin/kernel_ptx.ptx"), &["LLVM NVPTX", ".target sm_80"]);
    assert_eq!(bazel.lab.code("one/bazel-bin/kernel.cubin"), "90 /");
    for (arguments, said) in [
        (format!("{clang} //rdc:optimized"), "clang cannot make code for -dlto"),
        (format!("{clang} :kernel_fatbin"), "clang cannot make the file of a cuda_fatbin"),
        (format!("{clang} --nvcc={} //rdc:alone", toolkit("cu132")), "cannot compile with CUDA 13.2"),
        (format!("{clang} --repo_env=CUDA_CLANG_PATH=/gone //rdc:alone"), "there is no program at /gone"),
        ("--@gpushim//:cuda_compiler=clang //rdc:alone".into(), "the C++ toolchain's compiler, /usr/bin/gcc, is not"),
    ] {
        bazel.fails(&format!("bazel build {arguments}"), &[said]);
    }

    let wrapper = format!(r#"exec {}/bin/clang++ "$@""#, toolchain("clang21"));
    let build = format!("{clang} --spawn_strategy=local --repo_env=CUDA_CLANG_PATH=$HOME/bin/my-clang //rdc:alone");
    for version in ["", " # upgraded"] {
        bazel.lab.script("my-clang", &format!("{wrapper}{version}"));
        assert_eq!([bazel.compiles(&build), bazel.compiles(&build)], [1, 0]);
    }
}

#[test]
#[ignore = "slow"]
fn a_hermetic_toolkit_serves_clang_implicit_links_and_a_dynamic_test() {
    let lab = lab_without_cuda().var("GPUSHIM_MIRROR", mirror_with("cu124", "12.4.1"));
    let bazel = Workspace::new(lab, 7, PROJECT);
    bazel.declare(&["version = '12.4.1'"]);
    let toolchains = format!("--@gpushim//:cuda_compiler=clang --repo_env=CC={}/bin/clang", toolchain("clang21"));
    for flags in [String::new(), clang(), toolchains] {
        check_registrations(&bazel, &format!("--cuda_archs=80 {flags}"), &PROGRAMS[..1]);
        assert_eq!(bazel.prints("strings -a bazel-bin/rdc/libbase.a").contains("clang version 21"), !flags.is_empty());
    }
    assert_has(&bazel.prints("bazel test //migrated:version_test"), &["PASSED"]);
}
