//! `gpushim check`, against files that the real compilers made.

use crate::support::*;

/// The exit code, and all that was printed.
fn verdict(lab: &Lab, arguments: &str) -> (Option<i32>, String) {
    let output = lab.run(&format!("gpushim check {arguments}"));
    (output.code, output.out + &output.err)
}

#[test]
fn every_kind_of_file_shows_what_cuobjdump_shows() {
    for toolkit in ["cu124", "wheel13"] {
        let lab = Lab::with(toolkit).var("GPUSHIM_ARCH", "80-real;90a");
        lab.ok("nvcc -c -fPIC kernel.cu; ar rc libk.a kernel.o; ar rcT thin.a kernel.o
            nvcc -shared kernel.o -o libk.so; nvcc main.cpp kernel.o -o app
            nvcc -fatbin kernel.cu; nvcc -cubin kernel.cu; nvcc -ptx kernel.cu");
        assert_eq!(lab.code("kernel.o"), "80 90a / 90a");
        for file in ["kernel.o", "libk.a", "thin.a", "libk.so", "app", "kernel.fatbin"] {
            assert!(verdict(&lab, file).1.starts_with("Machine code: sm_80 sm_90a\nPTX: compute_90a\n"), "{file}");
        }
        assert!(verdict(&lab, "kernel.cubin").1.starts_with("Machine code: sm_80\n"));
        assert_eq!(lab.json("gpushim check --json kernel.ptx")["ptx"][0], "compute_80");
    }
}

#[test]
fn it_says_whether_and_why() {
    let lab = Lab::with("cu132").gpus("8.9");
    lab.ok("nvcc -arch=sm_80 kernel.cu main.cpp -o app
        echo '__global__ void other() {}' >b.cu; nvcc -arch=sm_90 -c b.cu
        nvcc -c kernel.cu; ar rc mixed.a b.o kernel.o");
    for (arguments, code, said) in [
        ("app", 0, "Runs on sm_89: it uses sm_80"),
        ("app --target 12.0", 0, "compiles the PTX"),
        ("app --target sm_75", 1, "no kernel image is available"),
        ("app --driver 12.4", 1, "needs a driver for CUDA 13.0"),
        ("app --target 90 --driver 13.0", 1, "needs a driver for CUDA 13.2"),
        ("mixed.a", 1, "1 of 2 source files"),
        ("/bin/sh", 1, "No GPU code"),
        ("main.cpp", 1, "not an object"),
        ("gone", 1, "No such file"),
    ] {
        let (actual, text) = verdict(&lab, arguments);
        assert!(actual == Some(code) && text.contains(said), "{arguments}: {text}");
    }
    lab.fails("head -c 3000 app >cut; gpushim check cut", &["cut short"]);
}

#[test]
fn padding_costs_next_to_no_time_or_memory() {
    let lab = Lab::with("cu132");
    lab.ok("nvcc -arch=sm_80 -fatbin kernel.cu -o one
        cp one padded; truncate -s 40M padded; nvcc -arch=sm_90 -fatbin kernel.cu -o two; cat two >>padded
        gcc -xc -c /dev/null -o empty.o; objcopy --add-section .nv_fatbin=padded empty.o padded.o
        ar rc padded.a padded.o
        printf __CLANG_OFFLOAD_BUNDLE__ >bundle; truncate -s 200M bundle");
    let within_limits = |file| lab.prints(&format!("ulimit -v 100000 -t 2; gpushim check {file}"));
    for file in ["padded", "padded.o", "padded.a"] {
        assert_has(&within_limits(file), &["Machine code: sm_80 sm_90"]);
    }
    assert_has(&within_limits("bundle"), &["No GPU code"]);
}

#[test]
fn a_link_that_names_no_target_takes_its_objects() {
    let lab = Lab::with("cu124");
    assert_eq!(lab.ok("nvcc -gencode arch=compute_86,code=sm_86 -dc kernel.cu; nvcc kernel.o main.cpp -o app").err, "");
    assert_has(&lab.prints("gpushim check app --target 86"), &["it uses sm_86"]);
}

#[test]
fn hip_code_objects_debian() {
    let lab = Lab::bare().var("GPUSHIM_HIP_ARCH", "gfx90a:xnack+;gfx1030");
    lab.ok("hipcc kernel.hip $REPO/kernels/saxpy.cu -o app
        hipcc -fgpu-rdc -c kernel.hip; hipcc --genco kernel.hip -o kernel.co");
    for file in ["app", "kernel.o", "kernel.co"] {
        assert_has(
            &lab.prints(&format!("gpushim check {file} --target gfx90a")),
            &["HIP code objects: gfx1030 gfx90a:xnack+", "Runs on gfx90a"],
        );
    }
    assert_eq!(verdict(&lab, "app --target gfx1100").0, Some(1));
}
