//! Link order, and libraries under other names.

use crate::support::*;

#[test]
fn whole_archive_wraps_its_archive_and_the_device_linker_still_sees_it() {
    let lab = Lab::with("cu132");
    lab.write("registered.cu", "#include <cstdio>\nstatic int printed = puts(\"registered\");\n__global__ void k() {}");
    lab.write("empty.cpp", "int main() {}");
    lab.ok("nvcc -dc -fPIC registered.cu; ar rc 'lib r.a' registered.o; cp 'lib r.a' libr.a");
    for libraries in [
        "-Wl,--whole-archive 'lib r.a' -Wl,--no-whole-archive",
        "-L. -Xlinker --whole-archive -lr -Xlinker --no-whole-archive",
    ] {
        assert_eq!(lab.prints(&format!("nvcc empty.cpp {libraries} -o app; ./app")), "registered");
    }
    lab.ok("nvcc -shared -fPIC -Wl,--whole-archive libr.a -Wl,--no-whole-archive -Wl,-z,defs -o libonly.so");
    assert_eq!(lab.code("libonly.so"), "75 /");
}

#[test]
fn static_and_versioned_libraries_are_the_ones_named() {
    let lab = Lab::with("cu132");
    lab.ok("echo 'void launch(float*) {}' >l.cpp; g++ -c -fPIC l.cpp; ar rc libl.a l.o; g++ -shared l.o -o libl.so; cp libl.so libv.so.1.2");
    let needed = |flags| lab.prints(&format!("nvcc main.cpp -L. {flags} -o app; readelf -d app"));
    assert!(!needed("-Wl,-Bstatic -ll -Wl,-Bdynamic").contains("libl.so"));
    assert_has(&needed("./libv.so.1.2 -z now"), &["libv.so.1.2", "BIND_NOW"]);
}

#[test]
fn shared_libraries_of_wheels_and_conda_link_and_load() {
    for toolkit in ["wheel13", "cu129"] {
        let lab = Lab::with(toolkit);
        lab.write("a.cpp", "#include <curand.h>\nint main() { int v = 0; cudaGetDeviceCount(&v); curandGetVersion(&v); return v == 0; }");
        assert_has(
            &lab.prints("nvcc a.cpp -cudart shared -lcurand -o app; ./app; readelf -d app"),
            &["libcudart.so.1", "libcurand.so.10"],
        );
    }
}

#[test]
fn the_driver_is_stubbed_at_link_time_only() {
    for toolkit in ["wheel13", "cu129"] {
        let lab = Lab::with(toolkit).isolated();
        lab.write("a.cpp", "#include <cuda.h>\nint main() { CUdeviceptr p; return cuInit(0) + cuMemAlloc(&p, 1) + cuMemcpy(p, p, 1); }");
        let dynamic = lab.prints("nvcc a.cpp -default-stream per-thread -lcuda -o app; readelf -d app");
        assert!(dynamic.contains("[libcuda.so.1]") && !dynamic.contains("stub"), "{dynamic}");
    }
}

#[test]
fn wsl_keeps_its_driver_in_a_folder_of_its_own() {
    let lab = Lab::with("wheel13").isolated();
    lab.ok("mkdir -p system/usr/lib/wsl/lib; gcc -shared -fPIC driver.c -Wl,-soname,libcuda.so.1 -o system/usr/lib/wsl/lib/libcuda.so.1");
    assert_eq!(lab.prints("gpushim arch --format cmake"), "86");
    lab.write("a.cpp", "#include <cuda.h>\nint main() { return cuInit(0); }");
    lab.ok("nvcc a.cpp -lcuda -o app; LD_LIBRARY_PATH=system/usr/lib/wsl/lib ./app");
}
