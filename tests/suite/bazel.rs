//! The Bazel module, under real Bazel. A server takes seconds to start, so each test asks one several things.
//!
//! These tests look at each feature once and compile little, to keep `tests/run` short. The thorough ones are in `slow`.

mod hermetic;
mod rules;
#[path = "../bazel/servers.rs"]
mod servers;
mod slow;
mod slow_migration;
mod slow_toolkits;
#[path = "../bazel/workspace.rs"]
mod workspace;

use workspace::{EXAMPLE, PROJECT, Workspace};

use crate::support::*;

/// What the project's `attributes.cu` prints if every attribute reached the compiler unchanged.
const ATTRIBUTES: &str = "announced 1\na, b $HOME `id` \\|c,  d|7 8 2020\nprotected";

#[test]
fn one_test_of_the_example_passes_as_cuda_and_as_debians_hip_and_a_null_build_does_nothing() {
    let bazel = Workspace::new(Lab::with("wheel13").gpus("8.9"), 8, EXAMPLE);
    let arguments = "--hip_archs=gfx1030 //:cuda_saxpy //:hip_distance";
    assert_has(&bazel.prints(&format!("bazel test {arguments}")), &["2 tests pass"]);
    assert_eq!(bazel.lab.code("one/bazel-bin/cuda_saxpy"), "89 / 89");
    assert_eq!(bazel.lab.amd_code("one/bazel-bin/hip_distance"), "gfx1030");
    assert_eq!(bazel.spawns(arguments).len(), 0);
}

#[test]
fn the_rules_feel_like_cc_library_and_name_what_is_wrong() {
    let bazel = Workspace::new(Lab::with("cu129").var("GPUSHIM_ARCH", "80"), 7, PROJECT);
    let build = bazel
        .ok("bazel build :cuda_attributes :cuda_rdc :cuda_rdc_implicit :libraries :driver //migrated:version_test");
    assert!(!build.err.contains("warning"), "{}", build.err);
    assert_eq!(
        bazel.prints(
            "cd bazel-bin; ./cuda_rdc; ./cuda_rdc_implicit; migrated/version_test; ./libraries; ./cuda_attributes"
        ),
        ATTRIBUTES
    );
    let driver = bazel.prints("readelf -d bazel-bin/driver");
    assert!(driver.contains("[libcuda.so.1]") && !driver.contains("stubs"), "{driver}");
    for (arguments, said) in [
        ("//migrated:wrong_defines", "in defines attribute of cuda_binary rule //migrated:wrong_defines: "),
        (":rdc_with_own_targets", "use --cuda_archs"),
        ("--@gpushim//:cuda_copts=-rdc=true :compiler_version", "set `rdc = True`"),
        ("@gpushim//:cublas", "has no libcublas.so"),
        ("--cuda_archs='80;ninety' :cuda_callee", "--cuda_archs: `ninety` is not a GPU target"),
        ("--cuda_archs=35-real :cuda_callee", "error: --cuda_archs: "),
        ("--nvcc=/gone/bin/nvcc :cuda_callee", "--nvcc: /gone/bin/nvcc is not a CUDA compiler"),
        ("--nvcc=bin/nvcc :cuda_callee", "--nvcc: \"bin/nvcc\" is not an absolute path"),
        ("--repo_env=GPUSHIM=/gone :cuda_callee", "--repo_env=GPUSHIM: there is no program at /gone"),
    ] {
        bazel.fails(&format!("bazel build {arguments}"), &[said]);
    }
}

/// Compiling on 9 takes the real rules_cc, which is not to be had offline.
#[test]
fn on_9_the_shim_is_built_with_cargo_and_the_toolchain_follows_the_flag() {
    let lab = Lab::with("cu129");
    // A release build would take minutes, so this cargo notes its arguments and delivers the tested executable.
    let cargo = format!("echo \"$@\" >{}/cargo-arguments; mkdir bin; cp '{GPUSHIM}' bin/gpushim", lab.home());
    lab.ok("rm shim/gpushim");
    let bazel = Workspace::new(lab, 9, EXAMPLE);
    assert_has(
        &bazel.prints("bazel query 'kind(\"cuda_library|hip_test\", //...)'"),
        &["//:cuda_square", "//:hip_saxpy.gpu"],
    );
    let build = "bazel build @gpushim//bazel:current_cuda_toolchain";
    if bazel.lab.run("command -v cargo").code != Some(0) {
        bazel.fails(build, &["neither gpushim nor cargo is on PATH", "--repo_env=GPUSHIM"]);
    }
    bazel.lab.script("cargo", &cargo);
    let record = |flags: &str| bazel.prints(&format!("{build} {flags}; cat bazel-bin/external/*/cuda/toolkit.toml"));
    assert_eq!(record(""), format!("nvcc = \"{}/bin/nvcc\"", toolkit("cu129")));
    assert_has(&bazel.prints("cat ~/cargo-arguments"), &["install --locked"]);
    assert_eq!(record(&format!("--nvcc={}", toolkit("cu132"))), format!("nvcc = \"{}/bin/nvcc\"", toolkit("cu132")));
    bazel.fails(&format!("{build} --nvcc=/gone"), &["--nvcc: /gone is not a CUDA compiler"]);
}

#[test]
fn rules_cudas_commands_work_from_a_root_with_its_settings_beside_the_shim() {
    for name in ["cu129", "wheel13"] {
        let lab = Lab::with(name).gpus("8.6");
        assert_eq!(lab.prints("gpushim arch --format bazel"), "compute_86:sm_86,compute_86");
        lab.ok(r#"GPUSHIM_FORCE_ARCH=90-real gpushim install root; "$REPO/tests/bazel/replay-rules-cuda" ~/root"#);
        assert_eq!(lab.code("execroot/program"), "90 /");
    }
}

#[test]
fn the_list_for_rules_cuda_leaves_out_what_it_would_refuse() {
    let lab = Lab::with("cu132");
    assert_eq!(lab.prints("GPUSHIM_ARCH=88-real gpushim arch --format cmake"), "88-real");
    assert_eq!(lab.prints("GPUSHIM_ARCH='8.0 8.8' gpushim arch --format bazel").matches("88").count(), 0);
}

#[test]
fn a_bad_setting_of_the_machines_does_not_stop_a_hermetic_build() {
    let lab = Lab::with("cu132").var("GPUSHIM_THREADS", "many");
    let discover = "gpushim bazel discover --protocol $(cat $REPO/src/commands/bazel/protocol.txt)";
    lab.ok(&format!("{discover} --copy copy; test -x copy"));
    lab.fails(&format!("{discover} --vendor cuda"), &["GPUSHIM_THREADS"]);
}

#[test]
fn a_module_of_another_version_and_a_name_that_nvcc_would_expand_are_refused() {
    let lab = Lab::with("cu132");
    lab.ok("gpushim bazel discover --protocol $(cat $REPO/src/commands/bazel/protocol.txt) --copy copy");
    lab.fails("gpushim bazel discover --protocol 1000 --copy copy", &["different versions"]);
    lab.fails("gpushim bazel discover --protocol 1 --copy copy", &["different versions"]);
    lab.fails("gpushim bazel compile --vendor cuda --source '$a.cu' --output '$a.cu.o'", &["would expand", "$a.cu"]);
}

/// The start of a compile action that is run directly, with each word of `cxx_flags` as a flag of the C++ toolchain.
fn compile_action(vendor: &str, cxx_flags: &str) -> String {
    let flags: Vec<_> = cxx_flags.split(' ').map(|word| format!("--cxx-flag={word}")).collect();
    format!("gpushim bazel compile --vendor {vendor} --source use.cu --output use.o {}", flags.join(" "))
}

#[test]
fn flags_that_look_like_others_reach_nvccs_host_compiler_whole() {
    let lab = Lab::with("cu129").var("GPUSHIM_ARCH", "80");
    let action = compile_action("cuda", "-include-pch all.pch -Xpreprocessor -DINNER -xc++ --std=c++20");
    // nvcc's dry run starts the host compiler once, and GCC would refuse clang's `-include-pch`.
    lab.script("g++", r#"exec /usr/bin/g++ $(echo "$@" | sed 's/-include-pch all.pch//')"#);
    lab.write("use.cu", "");
    let steps = lab.ok(&format!("{action} --copt=--dryrun")).err;
    assert_has(&steps, &["-include-pch all.pch -Xpreprocessor -DINNER", "-std=c++20"]);
    assert!(!steps.contains("-xc++") && !steps.contains("\"-pch"), "{steps}");
}

#[test]
fn a_file_of_device_code_is_for_the_gpu_that_is_named_or_is_not_made() {
    let lab = Lab::with("cu129").var("GPUSHIM_ARCH", "80;86");
    lab.write("use.cu", "__global__ void kernel() {}\n");
    let action = compile_action("cuda", "-O2");
    for (arguments, code) in [("--archs=compute_80", "80 /"), ("--copt=-arch=sm_89", "89 /")] {
        lab.ok(&format!("{action} --emit=cubin {arguments}"));
        assert_eq!(lab.code("use.o"), code);
    }
    assert_has(&lab.prints(&format!("{action} --emit=ptx --archs=9.0a+PTX; cat use.o")), &[".target sm_90a\n"]);
    lab.fails(&format!("{action} --emit=cubin --archs=90,90a"), &["the targets are 90, 90a"]);
    lab.fails(&format!("{action} --emit=cubin --archs=35"), &["cannot stand in", "sm_35"]);

    // This would compile for nvcc's default target.
    lab.write("use.cu", "#if __CUDA_ARCH__ >= 800\nint value = misspelt;\n#endif\n");
    for kind in ["ptx", "cubin", "fatbin"] {
        lab.fails(&format!("{action} --emit={kind} --archs=90"), &["misspelt"]);
    }
}

#[test]
fn a_targets_dialect_replaces_the_workspaces_and_the_toolchains() {
    let lab = Lab::with("cu129").var("GPUSHIM_ARCH", "80");
    lab.write("use.cu", "static_assert(__cplusplus == 201703L);\n");
    let copts = "--copt=-std --copt=c++20 --copt=-std=c++17";
    assert_eq!(lab.ok(&format!("{} --emit=ptx {copts}", compile_action("cuda", "-std=c++14"))).err, "");
}

#[test]
fn flags_with_separate_values_keep_their_meaning_in_debians_hip() {
    let lab = Lab::bare().var("GPUSHIM_HIP_ARCH", "gfx90a");
    lab.write("pedantic.h", "#define FROM_FILE\n");
    lab.write(
        "use.cu",
        "#if !defined(__HIP__) || !defined(FROM_FILE) || defined(ON_HOST) == defined(__HIP_DEVICE_COMPILE__)
         #error
         #endif",
    );
    let action = compile_action("hip", "-xc++ -Xclang -Wall -Xclang -include -Xclang pedantic.h");
    lab.ok(&format!("{action} --host-copt=-D --host-copt=ON_HOST"));
}

#[test]
fn device_debugging_gives_debians_hip_unoptimized_device_code_with_debug_information() {
    let lab = Lab::bare().var("GPUSHIM_HIP_ARCH", "gfx90a");
    lab.write("use.cu", "#if defined(__HIP_DEVICE_COMPILE__) == defined(__OPTIMIZE__)\n#error\n#endif\nint used;\n");
    let action = compile_action("hip", "-O2");
    lab.fails(&action, &["#error"]);
    assert_has(&lab.prints(&format!("{action} --device-debug; readelf -S use.o")), &[".debug_info"]);
}

#[test]
fn a_hermetic_toolkit_gets_no_host_compiler_but_the_cxx_toolchains() {
    let lab = Lab::with("cu124").var("GPUSHIM_ARCH", "80");
    let step = format!("gpushim bazel settings --vendor cuda --cxx {} --output settings.toml --host host", gcc15());
    assert_has(&lab.ok(&step).err, &["in place of"]);
    lab.fails(&format!("{step} --hermetic"), &["does not work with this CUDA", &gcc15(), "--repo_env=CC="]);
}
