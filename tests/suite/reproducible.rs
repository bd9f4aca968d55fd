//! `GPUSHIM_REPRODUCIBLE`.

use crate::support::*;

/// Builds in two directories, and returns the notices if the objects are the same.
fn twice(toolkit: &str, flags: &str) -> Option<Vec<String>> {
    let lab = Lab::with(toolkit).var("GPUSHIM_REPRODUCIBLE", "1").var("GPUSHIM_ARCH", "80");
    lab.write("local.cu", "namespace { __device__ int count; __global__ void k() { ++count; } }\nconst char* f() { k<<<1, 1>>>(); return __FILE__; }");
    let built = lab.ok(&format!("for d in one 'and another'; do mkdir -p \"$d/out\"; cp local.cu \"$d\"; (cd \"$d/out\"; nvcc {flags} \"${{PWD%/*}}/local.cu\" -o \"$PWD/k.o\"); done"));
    (lab.run("cmp */out/k.o").code == Some(0)).then(|| built.notices().into_iter().map(Into::into).collect())
}

#[test]
fn objects_are_the_same_in_every_directory() {
    for (toolkit, flags) in [("cu129", "-c"), ("cu132", "-dc -g"), ("wheel13", "-c -O2")] {
        assert_eq!(twice(toolkit, flags), Some(Vec::new()), "{toolkit} {flags}");
    }
}

#[test]
fn where_they_cannot_be_a_notice_says_so() {
    for (toolkit, flags, why) in [
        ("cu124", "-dc", "--frandom-seed"),
        ("cu132", "-c -lineinfo", "-lineinfo"),
        ("cu132", "-rdc=true -dlink -g", "device link"),
    ] {
        let lab = Lab::with(toolkit).var("GPUSHIM_REPRODUCIBLE", "1");
        assert_has(&lab.ok(&format!("nvcc {flags} kernel.cu")).err, &["may not be reproducible", why]);
    }
}
