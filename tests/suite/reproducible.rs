//! `GPUSHIM_REPRODUCIBLE`.

use crate::support::*;

/// Its object holds the module id, in the names of its local symbols, and the source's path.
const LOCAL_SYMBOLS: &str = "namespace { __device__ int count; __global__ void k() { ++count; } }
const char* f() { k<<<1, 1>>>(); return __FILE__; }";

/// With no external symbol, nvcc takes the module id from the seed.
const NO_EXTERNAL_SYMBOL: &str = r#"#include "local.h"
static __global__ void k() {}
static int started = (k<<<1, 1>>>(), 0);"#;

fn reproducible(toolkit: &str) -> Lab {
    Lab::with(toolkit).var("GPUSHIM_REPRODUCIBLE", "1").var("GPUSHIM_ARCH", "80")
}

/// Builds in two directories, and returns the notices if the objects are the same.
fn twice(toolkit: &str, flags: &str) -> Option<Vec<String>> {
    let lab = reproducible(toolkit);
    lab.write("local.cu", LOCAL_SYMBOLS);
    let built = lab.ok(&format!(
        r#"for dir in one 'and another'; do
            mkdir -p "$dir/out"
            cp local.cu "$dir"
            (cd "$dir/out"; nvcc {flags} "${{PWD%/*}}/local.cu" -o "$PWD/k.o")
        done"#
    ));
    if lab.run("cmp */out/k.o").code != Some(0) {
        return None;
    }
    Some(built.notices().into_iter().map(String::from).collect())
}

#[test]
fn objects_are_the_same_in_every_directory() {
    for (toolkit, flags) in [("cu129", "-c"), ("cu132", "-dc -g"), ("wheel13", "-c -O2"), ("cu132", "-dc -g -MD")] {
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

#[test]
fn the_depfile_is_what_nvcc_writes() {
    let lab = reproducible("cu132");
    lab.write("src/a.cu", "#include \"a.h\"");
    lab.write("src/a.h", "");
    lab.ok("mkdir out
        for flags in \"-MMD -MP -o $PWD/out/a.o\" '-MD -odir out'; do
            $CUDA/bin/nvcc -arch=sm_80 -c $PWD/src/a.cu $flags -MF bare.d
            nvcc -c $PWD/src/a.cu $flags -MF shim.d
            diff bare.d shim.d
        done");
}

#[test]
fn objects_of_one_name_link_together_and_repeat_in_another_checkout() {
    let lab = reproducible("cu132");
    for dir in ["plain", "macro", "header", "checkout"] {
        lab.write(&format!("{dir}/register.cu"), NO_EXTERNAL_SYMBOL);
        lab.write(&format!("{dir}/local.h"), if dir == "header" { "#define KIND 2" } else { "" });
    }
    lab.ok(r#"for dir in plain header checkout; do (cd $dir; nvcc -dc register.cu -DTOP="\"$PWD\""); done
        (cd macro; nvcc -dc register.cu -DKIND=1)
        cmp plain/register.o checkout/register.o
        echo 'int main() {}' | g++ -xc++ -c - -o main.o
        nvcc main.o {plain,macro,header}/register.o -o app"#);
}

#[test]
fn parallel_compiles_of_one_source_share_no_temporary_file() {
    let lab = reproducible("cu132");
    lab.ok("mkdir a b");
    for outputs in [["-odir a", "-odir b"], ["-MD -odir a", "-MD -odir b"], ["-o /dev/null"; 2]] {
        let [first, second] = outputs.map(|output| {
            lab.prints(&format!(r#"nvcc --dryrun -c kernel.cu {output} 2>&1 | grep -o '"[^"]*cpp1.ii"' | sort -u"#))
        });
        assert_ne!(first, second, "{outputs:?}");
    }
}

#[test]
fn a_host_compile_leaves_nothing_beside_its_object() {
    let lab = reproducible("cu132");
    assert_eq!(lab.prints("mkdir out; cd out; nvcc -MD -c ../main.cpp; ls"), "main.d\nmain.o");
}
