//! Lasting toolkit roots.

use crate::support::*;

#[test]
fn a_root_serves_gxx_and_stands_for_its_toolkit() {
    for (name, version) in [("wheel13", "13.5"), ("cu129", "12.9")] {
        let lab = Lab::with(name);
        lab.write("host.cpp", "#include <cuda_runtime.h>\n#include <cuda.h>\n#include <nvToolsExt.h>\n#include <thrust/version.h>\nint main() { cudaGetLastError(); }");
        lab.ok("gpushim install 'my root'; r='my root'; test -f \"$r/nvvm/libdevice/libdevice.10.bc\" -a -f \"$r/targets/x86_64-linux/lib/libcudart_static.a\"
            g++ host.cpp -I\"$r/include\" -L\"$r/lib64\" -L\"$r/lib64/stubs\" -lcudart -lcurand -lnvToolsExt -lcuda");
        let lab = lab.var("CUDA_HOME", toolkit("cu124"));
        assert_has(
            &lab.prints("env -i PATH=/usr/bin:/bin 'my root/bin/nvcc' -v program.cu 2>said; ./a.out"),
            &[version],
        );
        assert_has(&lab.prints("cat said"), &["my root/bin/.."]);
        assert_has(&lab.prints("CUDA_HOME='my root' nvcc --version"), &[version]);
    }
}

#[test]
fn installing_again_changes_only_what_differs_and_keeps_settings() {
    let lab = Lab::with("cu132");
    let inode = || lab.prints("stat -c %i root");
    lab.ok("GPUSHIM_ARCH=86 gpushim install root");
    let first = inode();
    assert_has(&lab.prints("gpushim install root/"), &["already"]);
    assert_eq!((inode(), lab.prints("root/bin/gpushim arch --format cmake")), (first, "86".into()));
    lab.write("root/bin/gpushim.toml", "arch = 89");
    lab.ok(&format!(
        "mkdir -p .root.gpushim-new/left; GPUSHIM_NVCC={} gpushim install root; test ! -e .root.gpushim-new",
        toolkit("cu124")
    ));
    assert_has(&lab.prints("root/bin/nvcc -V; root/bin/gpushim arch"), &["release 12.4", "sm_89"]);
}

#[test]
fn other_peoples_files_are_refused_and_never_removed() {
    let lab = Lab::with("cu132");
    lab.fails("mkdir -p taken/bin; gpushim install taken", &["not gpushim's"]);
    lab.fails("gpushim uninstall taken", &["not a root"]);
    lab.ok("gpushim install root; echo mine >root/include/mine.h; rm root/bin/ptxas; echo mine >root/bin/ptxas");
    lab.fails("gpushim install root", &["include/mine.h", "bin/ptxas"]);
    assert_eq!(
        lab.prints("gpushim uninstall root >/dev/null; find root ! -type d | sort | xargs"),
        "root/bin/ptxas root/include/mine.h"
    );
    lab.ok("gpushim install clean; gpushim uninstall clean; test ! -e clean -a -f $CUDA/nvvm/bin/cicc");
}

#[test]
fn a_root_says_when_its_toolkit_is_gone_or_its_format_is_newer() {
    let lab = Lab::with("cu132");
    lab.script("nvcc", "exec $CUDA/bin/nvcc \"$@\"");
    lab.fails(
        "gpushim install root; rm bin/nvcc; root/bin/nvcc -V",
        &["was made from", "bin/nvcc, which is gone", "gpushim install"],
    );
    lab.fails(
        "sed -i 's/\"format\": 1/\"format\": 2/' root/gpushim-root.json; root/bin/nvcc -V",
        &["format 2", "upgrade"],
    );
    lab.fails("gpushim install root", &["format 2"]);
}

#[test]
fn format_1_stays_readable() {
    let lab = Lab::bare();
    let record = r#"{"format": 1, "nvcc": "NVCC", "hipcc": null, "settings": null, "entries": {"bin/nvcc": "link"}}"#;
    lab.write("root/gpushim-root.json", record.replace("NVCC", &format!("{}/bin/nvcc", toolkit("cu124"))));
    assert_has(&lab.prints("mkdir root/bin; cp -P shim/nvcc root/bin; root/bin/nvcc -V"), &["release 12.4"]);
    lab.ok("gpushim uninstall root; test ! -e root");
}

#[test]
fn an_update_that_is_killed_leaves_a_whole_root() {
    let lab = Lab::with("cu132").var("OTHER", toolkit("cu124"));
    lab.ok("gpushim install root; GPUSHIM_NVCC=$OTHER gpushim install root
        for ms in $(seq 10 3 70); do
            GPUSHIM_NVCC=$( ((ms % 2)) && echo $OTHER || echo $CUDA ) timeout -s KILL 0.0$ms gpushim install root || true
            top=$(dirname $(dirname $(readlink root/bin/ptxas))); grep -q $top/bin/nvcc root/gpushim-root.json; test -f root/nvvm/bin/cicc
        done
        gpushim install root; test ! -e .root.gpushim-new");
}
