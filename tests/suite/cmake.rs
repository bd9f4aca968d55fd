//! CMake 3.22 and 4.4, through the toolchain file and through `CMAKE_CUDA_COMPILER`.

use crate::support::*;

const TOOLCHAIN: &str = "--toolchain $REPO/cmake/gpushim.cmake";
const SHIM: &str = "-DCMAKE_CUDA_COMPILER=$HOME/shim/nvcc";

const PROJECT: &str = "project(app CXX CUDA)
find_package(CUDAToolkit REQUIRED)
add_library(kernels STATIC kernel.cu)
set_target_properties(kernels PROPERTIES CUDA_SEPARABLE_COMPILATION ON CUDA_RESOLVE_DEVICE_SYMBOLS ON)
add_executable(app main.cpp)
target_link_libraries(app kernels CUDA::cudart)";

fn new(toolkit: &str) -> Lab {
    Lab::with(toolkit).tools("cmake ctest ninja")
}

fn old(toolkit: &str) -> Lab {
    Lab::with(toolkit).tools("ninja").on_path(&(toolchain("cmake322") + "/bin"))
}

/// Configures, builds and runs `project`, and returns the code in its library.
fn build(lab: &Lab, project: &str, options: &str) -> String {
    lab.write("CMakeLists.txt", format!("cmake_minimum_required(VERSION 3.22)\n{project}"));
    lab.ok(&format!("rm -rf out; cmake -B out {options}; cmake --build out; out/app"));
    lab.code("out/libkernels.a")
}

#[test]
fn the_shim_alone_serves_as_the_compiler() {
    assert_eq!(build(&new("wheel13").gpus("8.9"), PROJECT, SHIM), "89 / 89");
    assert_eq!(build(&old("wheel13").gpus("8.9"), PROJECT, &format!("-GNinja {SHIM}")), "89 / 89");
    assert_eq!(build(&new("cu129").var("GPUSHIM_ARCH", "100f"), PROJECT, SHIM), "100 / 100");
}

#[test]
fn old_cmake_gets_native_expanded_and_its_list_repaired() {
    let lab = old("cu132").gpus("8.6 9.0");
    assert_eq!(build(&lab, PROJECT, &format!("{TOOLCHAIN} '-DCMAKE_CUDA_ARCHITECTURES=52;80'")), "80 / 80");
    assert_eq!(build(&lab, &format!("set(CMAKE_CUDA_ARCHITECTURES native)\n{PROJECT}"), TOOLCHAIN), "86 90 / 90");
}

#[test]
fn a_hard_coded_list_and_try_compile_work_from_an_installed_root() {
    let lab = new("cu132");
    let project = format!(
        "{PROJECT}\nset_target_properties(kernels PROPERTIES CUDA_ARCHITECTURES \"35;61;86\")
        include(CheckSourceCompiles)\ncheck_source_compiles(CUDA \"int main() {{ return CHAINED; }}\" works)
        if(NOT works)\nmessage(FATAL_ERROR no)\nendif()"
    );
    lab.write("chain.cmake", "set(CMAKE_CUDA_FLAGS_INIT -DCHAINED=0)");
    lab.ok("gpushim install 'a root'; rm shim/*");
    let lab = lab.var("CUDA_HOME", toolkit("cu124"));
    assert_eq!(
        build(
            &lab,
            &project,
            "-GNinja --toolchain \"$PWD/a root/cmake/gpushim.cmake\" -DGPUSHIM_CHAIN_TOOLCHAIN=chain.cmake"
        ),
        "86 / 86"
    );
}

#[test]
fn the_final_link_works_when_the_host_compiler_is_not_cxx() {
    for lab in [old("cu129"), new("cu129")] {
        let lab = lab.activated();
        build(
            &lab,
            PROJECT,
            &format!("{TOOLCHAIN} -DCMAKE_CXX_COMPILER=/usr/bin/g++ -DCMAKE_CUDA_HOST_COMPILER=$(command -v $CXX)"),
        );
        assert_has(&lab.prints("grep CMAKE_CUDA_HOST_COMPILER: out/CMakeCache.txt"), &["conda-linux-gnu-c++"]);
    }
}

#[test]
fn legacy_find_cuda_goes_through_the_shim() {
    let project =
        "project(app CXX)\nfind_package(CUDA REQUIRED)\ncuda_add_library(kernels kernel.cu OPTIONS -arch=sm_52)
        add_executable(app main.cpp)\ntarget_link_libraries(app kernels)";
    assert_eq!(build(&old("wheel13"), project, TOOLCHAIN), "75 / 75");
    assert_eq!(build(&new("cu132"), project, SHIM), "75 / 75");
}

#[test]
fn a_missing_toolkit_stops_only_projects_that_need_it() {
    let lab = Lab::bare().tools("cmake").isolated();
    lab.write("CMakeLists.txt", "cmake_minimum_required(VERSION 3.22)\nproject(app ${LANGUAGE})");
    lab.ok(&format!("cmake -B cxx -DLANGUAGE=CXX {TOOLCHAIN}"));
    lab.fails(&format!("cmake -B cuda -DLANGUAGE=CUDA {TOOLCHAIN}"), &["no CUDA toolkit found", "gpushim setup cuda"]);
}

#[test]
fn the_example_project_passes_its_tests() {
    let report = new("wheel13")
        .prints(&format!("cmake -S $REPO/kernels -B out -GNinja {TOOLCHAIN}; ninja -C out; ctest --test-dir out"));
    assert_has(&report, &["gpushim: no GPU found", "100% tests passed", "distance_gpu (Skipped)"]);
}

#[test]
fn the_example_project_builds_as_hip_debian() {
    let lab = new("cu132").var("GPUSHIM_HIP_ARCH", "gfx1030");
    let report = lab.prints(&format!(
        "cmake -S $REPO/kernels -B out -GNinja -DGPU_LANGUAGE=HIP {TOOLCHAIN}; ninja -C out; ctest --test-dir out"
    ));
    assert_has(&report, &["100% tests passed", "distance_gpu (Skipped)"]);
    assert_eq!(
        ["saxpy", "reduction", "matmul", "distance"].map(|kernel| lab.amd_code(&format!("out/{kernel}"))),
        ["gfx1030"; 4]
    );
}
