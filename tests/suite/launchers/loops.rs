//! No arrangement of the shim, a cache and their links starts processes without end.

use super::with_ccache;
use crate::support::*;

/// Runs the script in a process namespace with a time limit, so that a runaway ends with the test.
fn confined(script: &str) -> String {
    let script = shlex::try_quote(script).unwrap();
    format!("timeout -s KILL 60 unshare -rpf --mount-proc --kill-child bash -ec {script}")
}

/// `host-links` has ccache under the names of GCC, as Fedora's default PATH does. `nvcc-link` has it as nvcc.
fn with_links() -> Lab {
    let lab = with_ccache();
    lab.ok("mkdir host-links nvcc-link
        ln -s ../bin/ccache host-links/gcc
        ln -s ../bin/ccache host-links/g++
        ln -s ../bin/ccache nvcc-link/nvcc");
    lab
}

#[test]
fn ccaches_links_and_variables_never_lead_back_to_the_shim() {
    let lab = with_links().var("GPUSHIM_LAUNCHER", "ccache").var("CCACHE_RECACHE", "1");
    lab.script("to-the-shim", r#"shift; exec nvcc "$@""#);
    for nvcc in [
        "nvcc",
        "ccache nvcc",
        "PATH=$PWD/nvcc-link:$PATH nvcc",
        "PATH=$PWD/shim:$PWD/nvcc-link:$PATH nvcc",
        "CCACHE_COMPILER=$PWD/shim/nvcc nvcc",
        "CCACHE_COMPILER=$PWD/shim/nvcc ccache nvcc",
        "CCACHE_PREFIX=env nvcc",
    ] {
        lab.ok(&confined(&format!("PATH=$PWD/host-links:$PATH; {nvcc} -c main.cpp; rm main.o")));
    }
    lab.ok(&confined("CCACHE_PREFIX=to-the-shim nvcc -c main.cpp; rm main.o"));
}

#[test]
fn a_script_that_leads_back_to_the_shim_ends_in_an_error() {
    let lab = Lab::with("cu132");
    // Both scripts behave while gpushim examines them.
    lab.script("launcher", r#"[ "$2" = --version ] && exec "$@"; shift; exec nvcc "$@""#);
    lab.script("site-nvcc", r#"case $* in *main.cpp*) exec nvcc "$@" ;; esac; exec $CUDA/bin/nvcc "$@""#);
    for setting in ["GPUSHIM_LAUNCHER=launcher", "GPUSHIM_NVCC=site-nvcc"] {
        lab.fails(&confined(&format!("{setting} nvcc -c main.cpp")), &["8 levels deep", "leads back", "fix: "]);
    }
}

#[test]
fn a_program_under_nvcc_run_may_compile() {
    let lab = with_ccache().var("GPUSHIM_LAUNCHER", "ccache");
    lab.write("build.cpp", "#include <cstdlib>\nint main() { return std::system(\"nvcc -c main.cpp\") != 0; }");
    lab.ok(&confined("nvcc -nodlink -run build.cpp; test -f main.o"));
}
