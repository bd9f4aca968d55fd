//! Toolkits that Bazel fetches, from a loopback mirror that is made of a real toolkit's files.

use super::servers::Server;
use super::workspace::{PROJECT, Workspace};
use crate::support::*;

/// A machine with no toolkit, and no variable to replace the mirror that a tag names.
pub fn lab_without_cuda() -> Lab {
    Lab::bare().var("GPUSHIM_NVCC", "/gone").var("GPUSHIM_MIRROR", "")
}

/// The directory of the mirror, which then has this toolkit as this release.
pub fn mirror_with(name: &str, release: &str) -> String {
    let prefix = toolchain(name);
    let dir = format!("{}/mirror", prefix.rsplit_once('/').unwrap().0);
    Lab::bare().ok(&format!("python3 $REPO/tests/redist_mirror.py build '{prefix}' {release} '{dir}'"));
    dir
}

/// The arguments of a tag for a release that `server` has in `dir`.
pub fn pinned_tag(server: &Server, dir: &str, release: &str) -> String {
    let sha256 = Lab::bare().prints(&format!("sha256sum '{dir}/redistrib_{release}.json' | cut -c-64"));
    format!("version = '{release}', mirror = '{}/', sha256 = '{sha256}'", server.url)
}

/// Each error names its cause. The manifests are small files, so that nothing large is fetched.
fn check_errors(bazel: &Workspace, tag: &str) {
    let archive = |name: &str| {
        format!(r#""{name}": {{"linux-x86_64": {{"relative_path": "{name}.tar.xz", "sha256": "{}"}}}}"#, "0".repeat(64))
    };
    let components = ["cuda_nvcc", "cuda_cudart", "libcufft"].map(archive).join(",");
    bazel.lab.write("small/redistrib_1.0.0.json", format!(r#"{{"release_date": "2025-01-01", {components}}}"#));
    bazel.lab.write("small/redistrib_2.0.0.json", "<html>");
    bazel.lab.write("small/cuda_nvcc.tar.xz", "damaged");
    let small = |arguments: &str| format!("mirror = '{}/small', {arguments}", bazel.lab.home());
    let (unpinned, _) = tag.split_once(", sha256").unwrap();
    for (tag, said) in [
        (small("version = '1.0.0'"), &["cuda_nvcc.tar.xz", "Checksum was", "to pin CUDA 1.0.0, add sha256"][..]),
        (small("version = '1.0.0', components = ['cublass']"), &["no component \"cublass\"", "cudart, cufft, nvcc"]),
        (small("version = '1.0.0', components = ['cuDNN']"), &["extra_archives"]),
        (small("version = '1.0.0', sha256 = 'abc'"), &["\"abc\", given for CUDA 1.0.0, is not a SHA-256"]),
        (small("version = '1.0.0', extra_archives = {'a.tar.xz': ''}"), &["\"a.tar.xz\" is neither a URL nor"]),
        (small("version = '2.0.0'"), &["redistrib_2.0.0.json is not one of NVIDIA's manifests"]),
        (small("version = '3.0.0'"), &["there is no CUDA 3.0.0 there"]),
        (small("version = '12.4'"), &["\"12.4\"", "three numbers"]),
        (format!("{unpinned}, sha256 = '{}'", "1".repeat(64)), &["redistrib_12.4.1.json", "Checksum was"]),
        (unpinned.into(), &["plain http", "sha256"]),
        // The checksum is that of a manifest in Bazel's cache, which must not stand in for this version's.
        (tag.replace("'12.4.1'", "'12.4.7'"), &["redistrib_12.4.7.json", "404"]),
    ] {
        bazel.declare(&[&tag]);
        bazel.fails("bazel build :compiler_version", said);
    }
}

#[test]
fn a_declared_toolkit_is_fetched_when_needed_and_its_actions_name_no_path_of_this_machine() {
    let (lab, dir) = (lab_without_cuda(), mirror_with("cu124", "12.4.1"));
    let mirror = Server::mirror(&lab, &dir);
    let bazel = Workspace::new(lab, 7, PROJECT);
    let tag = pinned_tag(&mirror, &dir, "12.4.1");
    bazel.declare(&[&tag, &format!("version = '12.0.0', mirror = '{}'", mirror.url)]);
    bazel.ok("bazel build :plain --lockfile_mode=update");
    assert_eq!((bazel.fetched(), bazel.prints("cat ~/requests")), ("toolkits".into(), "".into()));

    let spawns = bazel.spawns("--cuda_archs=80 --@gpushim//:cuda_runtime=shared --lockfile_mode=update :versions");
    assert!(spawns.iter().all(|spawn| spawn.is_cacheable), "{spawns:?}");
    assert_eq!(bazel.prints("bazel-bin/versions"), "12040 12040 12040");
    assert_eq!(bazel.prints("ls bazel-bin/versions.runfiles/_main/_solib*/*/"), "libcudart.so.12");
    assert_eq!(bazel.fetched(), "cuda_12.4.1 local toolkits");
    assert!(!bazel.prints("cat MODULE.bazel.lock").contains("toolkits"));

    // The C++ toolchain is this machine's, and PATH is the same everywhere.
    let actions = "bazel aquery --cuda_archs=80 'mnemonic(\"Cuda.*\", deps(:cuda_rdc))' | grep -v 'Execution platform'";
    let absolute_paths = bazel.prints(&format!(r"{actions} | grep -oP '[ =\[]\K/\w[\w/:.]*' | sort -u | xargs"));
    assert_eq!(absolute_paths, "/bin:/usr/bin:/usr/local/bin /usr/bin/gcc");

    bazel.fails("bazel build --cuda_version=12 :versions", &["12 could be any of: 12.4.1, 12.0.0"]);
    bazel.fails("bazel build --cuda_version=13 :versions", &["declares no CUDA 13", "12.4.1, 12.0.0, local"]);
    bazel.ok("bazel build --cuda_version=13 :plain");
    bazel.fails("bazel build --cuda_version=local :versions", &["/gone is not a CUDA compiler"]);
    bazel.fails("bazel build --nvcc=/named :versions", &["--nvcc: /named is not a CUDA compiler"]);
    bazel.fails("bazel build @gpushim//:cublas_lt", &["12.4.1 has no libcublasLt.so: add \"cublas\""]);
    bazel.fails("bazel build @gpushim//:nvtx", &["12.4.1 has no nvtx3/nvToolsExt.h: add \"nvtx\""]);
    check_errors(&bazel, &tag);
}
