//! Host compilers that are named with a launcher, with arguments, or through an MPI wrapper.

use super::chosen;
use crate::support::*;

#[test]
fn a_launcher_before_the_compiler_means_that_compiler() {
    let lab = Lab::with("cu129");
    lab.write("conf/gpushim.toml", "host = 'ccache /usr/bin/g++-12'");
    for (variables, arguments) in [
        ("", "-ccbin 'ccache g++-12'"),
        ("NVCC_CCBIN='/usr/bin/sccache /usr/bin/g++-12'", ""),
        ("GPUSHIM_HOST='ccache distcc g++-12'", ""),
        ("GPUSHIM_CONFIG=conf/gpushim.toml", ""),
        ("CUDAHOSTCXX='ccache g++-12'", "-ccbin /usr/bin/ccache"),
    ] {
        // Strict mode refuses any replacement.
        assert_eq!(
            chosen(&lab, &format!("GPUSHIM_STRICT=1 GPUSHIM_ARCH=80 {variables}"), arguments),
            "/usr/bin/g++-12"
        );
    }
}

#[test]
fn arguments_after_the_compiler_reach_it_as_text() {
    let lab = Lab::with("cu129");
    lab.write("say.cpp", "#include <cstdio>\nint main() { std::puts(TEXT); delete new int; }\n");
    let lab = lab.var("CUDAHOSTCXX", r#"ccache gcc '-DTEXT="$(a); b"'"#);
    assert_eq!(lab.prints("nvcc -nodlink say.cpp -o app; ./app"), "$(a); b");
}

const MPI_FLAGS: &str = "-I$HOME/mpi -L$HOME/mpi -lmpi";

/// CUDA 12.9, which refuses GCC 15, and a small MPI that only a wrapper's flags lead to.
fn with_mpi() -> Lab {
    let lab = Lab::with("cu129");
    lab.write("mpi/mpi.h", "extern \"C\" int MPI_Init();\n");
    lab.write("mpi.cpp", "#include <mpi.h>\nint main() { return MPI_Init() + (__GNUC__ == 15); }\n");
    lab.ok("echo 'int MPI_Init() { return 0; }' | gcc -xc -c - -o mpi.o; ar rc mpi/libmpi.a mpi.o");
    lab
}

#[track_caller]
fn assert_keeps_mpi(lab: &Lab, wrapper: &str) {
    let output = lab.ok(&format!("nvcc -ccbin {wrapper} -nodlink mpi.cpp -o app; ./app"));
    assert_eq!(output.err.lines().count(), 1, "{}", output.err);
    assert_has(&output.err, &["with the wrapper's flags", "GCC 15"]);
}

#[test]
fn a_wrapper_around_a_gcc_too_new_gets_another_through_its_variable() {
    let lab = with_mpi();
    lab.script("site-cxx", &format!(r#"exec ${{MPICH_CXX:-{}}} "$@" {MPI_FLAGS}"#, gcc15()));
    assert_keeps_mpi(&lab, "site-cxx");
}

#[test]
fn a_wrapper_with_no_variable_gives_up_its_flags_or_is_kept() {
    let lab = with_mpi();
    let compile = format!(r#"exec {} "$@" {MPI_FLAGS}"#, gcc15());
    lab.script("CC", &format!("[ \"$1\" != --cray-print-opts=all ] || exec echo {MPI_FLAGS}\n{compile}"));
    assert_keeps_mpi(&lab, "CC");

    lab.script("mpicxx", &compile);
    assert_has(&lab.ok("nvcc -ccbin mpicxx -c mpi.cpp").err, &["kept as asked", "it is a wrapper"]);
}
