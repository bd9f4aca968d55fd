//! When nothing names a host compiler, the one that nvcc would use comes first.

use crate::support::*;

/// A toolkit of links at `cuda`, with a profile that can be edited. `./cuda/bin/nvcc` is the bare compiler.
fn own_toolkit() -> Lab {
    let lab = Lab::bare().var("CUDA_HOME", "cuda");
    let wheel = toolkit("wheel13");
    lab.ok(&format!(
        "mkdir -p cuda/bin
        ln -s {wheel}/{{include,lib,nvvm}} cuda/
        ln -s {wheel}/bin/* cuda/bin/
        cp --remove-destination {wheel}/bin/nvcc.profile cuda/bin/"
    ));
    lab.write("which.cpp", "#include <cstdio>\nint main() { std::puts(WHICH); delete new int; }\n");
    lab
}

/// Puts the system's `driver` in `dir`, changed to define `WHICH` as `mark`.
fn marked_driver(lab: &Lab, dir: &str, driver: &str, mark: &str) {
    lab.script("new", &format!(r#"exec /usr/bin/{driver} '-DWHICH="{mark}"' "$@""#));
    lab.ok(&format!("mkdir -p {dir}; mv bin/new {dir}/{driver}"));
}

/// Bare and through the shim, a compile and a compile with a link all use the compiler with this mark.
#[track_caller]
fn assert_uses(lab: &Lab, mark: &str) {
    for nvcc in ["cuda/bin/nvcc", "nvcc"] {
        let output = lab.ok(&format!("{nvcc} -E which.cpp | tail -1; {nvcc} -nodlink which.cpp -o app; ./app"));
        assert_has(&output.out, &[&format!("(\"{mark}\")"), &format!("\n{mark}\n")]);
        assert!(output.notices().is_empty(), "{}", output.err);
    }
}

#[test]
fn the_profile_comes_before_the_toolkits_bin_and_that_before_path() {
    let lab = own_toolkit();
    for dir in ["bin", "cuda/bin", "site"] {
        marked_driver(&lab, dir, "gcc", dir);
        marked_driver(&lab, dir, "g++", dir);
        if dir == "site" {
            lab.ok("echo 'compiler-bindir = $(TOP)/../site' >>cuda/bin/nvcc.profile");
        }
        assert_uses(&lab, dir);
    }
}

#[test]
fn where_gcc_and_gxx_differ_gcc_compiles() {
    let lab = own_toolkit();
    marked_driver(&lab, "bin", "g++", "g++");
    marked_driver(&lab, "cuda/bin", "gcc", "gcc");
    assert_uses(&lab, "gcc");
}

#[test]
fn a_compiler_in_the_toolkits_bin_is_never_replaced_in_silence() {
    let lab = own_toolkit();
    lab.script("g++", "echo 'cc1plus is missing' >&2; exit 1");
    lab.ok("cp bin/g++ cuda/bin/gcc; mv bin/g++ cuda/bin/g++");
    assert_has(&lab.ok("nvcc -c main.cpp").err, &["in place of", "cuda/bin/g++ (the toolkit's default)"]);
}
