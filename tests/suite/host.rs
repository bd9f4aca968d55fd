//! Choosing and repairing the host compiler.

mod default;
mod wrappers;

use crate::support::*;

/// Makes `gxx`, and the `gcc` beside it, the machine's default compiler.
pub fn make_default(lab: &Lab, gxx: &str) {
    lab.script("g++", &format!("exec {gxx} \"$@\""));
    lab.script("gcc", &format!("exec {} \"$@\"", gxx.replace("g++", "gcc")));
}

/// The compiler that the built program names, and the number of notices.
fn built_by(lab: &Lab, command: &str) -> (String, usize) {
    let output = lab.ok(&format!("{command} -arch=sm_80 program.cu -o app; ./app"));
    assert!(!output.err.contains("redefinition"), "{}", output.err);
    (output.out.split(',').next().unwrap().into(), output.notices().len())
}

/// The only `-ccbin` in the plan.
fn chosen(lab: &Lab, variables: &str, arguments: &str) -> String {
    let plan = lab.json(&format!("{variables} gpushim explain --json nvcc {arguments} -c kernel.cu"));
    let words: Vec<_> = plan["arguments"].as_array().unwrap().iter().map(|word| word.as_str().unwrap()).collect();
    assert_eq!(words.iter().filter(|word| word.starts_with("-ccbin")).count(), 1, "{words:?}");
    words[words.iter().position(|word| *word == "-ccbin").unwrap() + 1].into()
}

#[test]
fn condas_compiler_is_a_candidate_and_no_more() {
    for toolkit in ["cu124", "cu129"] {
        let lab = Lab::with(toolkit).activated();
        assert!(chosen(&lab, "", "").ends_with("/x86_64-conda-linux-gnu-c++"));
        assert_eq!(chosen(&lab, "", "-ccbin /usr/bin"), "/usr/bin/g++");
        for variable in [
            "NVCC_CCBIN=g++",
            "GPUSHIM_HOST=g++",
            "CUDAHOSTCXX=g++",
            "NVCC_PREPEND_FLAGS=\"-ccbin g++ $NVCC_PREPEND_FLAGS\"",
        ] {
            assert_eq!(chosen(&lab, variable, ""), "/usr/bin/g++", "{variable}");
        }
    }
    assert_eq!(
        chosen(&Lab::with("wheel13"), "NVCC_PREPEND_FLAGS=-ccbin=x86_64-conda-linux-gnu-c++", ""),
        "/usr/bin/g++"
    );
}

#[test]
fn a_default_that_is_too_new_is_replaced_in_silence_and_a_named_one_aloud() {
    let lab = Lab::with("cu129");
    // Conda's GCC 14 shares GCC 15's target and C library, which the system's does not.
    assert_eq!(built_by(&lab, &format!("nvcc -ccbin {}", gcc15())), ("gcc 14".into(), 1));
    make_default(&lab, &gcc15());
    assert_eq!(built_by(&lab, "nvcc"), ("gcc 14".into(), 0));
    assert_has(&lab.ok("nvcc -ccbin g++-4.9 -c main.cpp").err, &["in place of g++-4.9", "not found"]);
}

#[test]
fn clang_stays_clang() {
    let clang = toolchain("clang21") + "/bin/clang";
    assert_eq!(built_by(&Lab::with("cu129"), &format!("nvcc -ccbin {clang}++")), ("clang 21".into(), 0));
    assert_eq!(built_by(&Lab::with("cu132"), &format!("nvcc -ccbin {clang}")), ("clang 21".into(), 0));
}

#[test]
fn libcxx_is_replaced_unless_it_was_asked_for_debian() {
    let lab = Lab::with("cu129");
    lab.script("clang++", "exec /usr/bin/clang++-16 -stdlib=libc++ \"$@\"");
    assert_eq!(built_by(&lab, "nvcc -ccbin clang++"), ("clang 16".into(), 0));
    lab.fails("nvcc -ccbin clang++-16 -stdlib=libc++ -c kernel.cu", &["gpushim: ", "kept as asked"]);
}

#[test]
fn a_compiler_that_the_user_vouches_for_is_kept() {
    let lab = Lab::with("cu129");
    lab.fails(
        &format!("nvcc -ccbin {} -allow-unsupported-compiler -c program.cu", gcc15()),
        &["kept as asked", "GCC 15"],
    );
}

#[test]
fn a_newer_c_library_gets_private_headers_behind_the_builds_own() {
    let lab = Lab::with("cu129");
    lab.script("g++-new", "exec /usr/bin/g++ -isystem $HOME/newer-libc \"$@\"");
    lab.write("mine/cuComplex.h", "#define MINE\n");
    lab.ok(
        r"printf '#include <cuComplex.h>\n#if !defined(MINE) || !defined(NEWER_LIBC)\n#error\n#endif\n' >>program.cu",
    );
    assert_eq!(built_by(&lab, "nvcc -ccbin g++-new -Imine -I$CUDA/targets/x86_64-linux/include").1, 0);
}

#[test]
fn a_cross_compiler_is_never_replaced_by_a_native_one() {
    let lab = Lab::with("cu129");
    lab.fails("nvcc -ccbin aarch64-linux-gnu-g++-99 -c kernel.cu", &["no usable host compiler", "not aarch64"]);
}

#[test]
fn no_usable_compiler_names_each_and_the_fix() {
    let lab = Lab::with("wheel13").isolated();
    for name in ["gcc", "g++"] {
        lab.script(name, "echo 'cc1plus is missing' >&2; exit 1");
    }
    lab.write("system/etc/os-release", "ID=fedora\n");
    lab.fails(
        "rm usr-bin/*++; nvcc -c kernel.cu",
        &["no usable host compiler", "cc1plus is missing", "fix: sudo dnf install gcc16-c++"],
    );
}
