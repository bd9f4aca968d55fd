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

fn new_cmake(toolkit: &str) -> Lab {
    Lab::with(toolkit).tools("cmake ctest ninja")
}

fn old_cmake(toolkit: &str) -> Lab {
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
    assert_eq!(build(&new_cmake("wheel13").gpus("8.9"), PROJECT, SHIM), "89 / 89");
    assert_eq!(build(&old_cmake("wheel13").gpus("8.9"), PROJECT, &format!("-GNinja {SHIM}")), "89 / 89");
    assert_eq!(build(&new_cmake("cu129").var("GPUSHIM_ARCH", "100f"), PROJECT, SHIM), "100 / 100");
}

#[test]
fn old_cmake_gets_native_expanded_and_its_list_repaired() {
    let lab = old_cmake("cu132").gpus("8.6 9.0");
    assert_eq!(build(&lab, PROJECT, &format!("{TOOLCHAIN} '-DCMAKE_CUDA_ARCHITECTURES=52;80'")), "75 80 / 80");
    assert_eq!(build(&lab, &format!("set(CMAKE_CUDA_ARCHITECTURES native)\n{PROJECT}"), TOOLCHAIN), "86 90 / 90");
}

/// Configures a project twice, and returns the list of targets that it ends up with both times.
fn configured_list(lab: &Lab, language: &str, project: &str) -> String {
    let report = format!("file(WRITE ${{CMAKE_BINARY_DIR}}/list \"${{CMAKE_{language}_ARCHITECTURES}}\")");
    lab.write("CMakeLists.txt", format!("cmake_minimum_required(VERSION 3.22)\n{project}\n{report}"));
    // The trial builds take most of a configure's time, and have no say in the list.
    let skip_trials = format!("-DCMAKE_{language}_COMPILER_FORCED=ON -DCMAKE_{language}_ABI_COMPILED=ON");
    let first = lab.prints(&format!("rm -rf out; cmake -B out -GNinja {TOOLCHAIN} {skip_trials} >&2; cat out/list"));
    assert_eq!(lab.prints("cmake out >&2; cat out/list"), first, "{project}");
    first
}

#[test]
fn a_projects_own_default_list_is_kept() {
    let before_project = "if(NOT DEFINED CMAKE_CUDA_ARCHITECTURES)
        set(CMAKE_CUDA_ARCHITECTURES 70-real 90)
        endif()
        project(app CUDA)";
    let cached = "project(app NONE)
        set(CMAKE_CUDA_ARCHITECTURES 80 CACHE STRING targets)
        enable_language(CUDA)";
    let old_policy = "cmake_policy(SET CMP0104 OLD)
        project(app CUDA)
        if(NOT CMAKE_CUDA_ARCHITECTURES)
        set(CMAKE_CUDA_ARCHITECTURES 89)
        endif()";
    let lab = old_cmake("cu132");
    assert_eq!(configured_list(&lab, "CUDA", before_project), "75-real;90");
    assert_eq!(configured_list(&lab.var("CUDAARCHS", "60-real;86"), "CUDA", "project(app CUDA)"), "86");
    let lab = new_cmake("cu132");
    assert_eq!(configured_list(&lab, "CUDA", cached), "80");
    assert_eq!(configured_list(&lab, "CUDA", old_policy), "89");
    assert_eq!(configured_list(&lab.var("GPUSHIM_ARCH", "90a"), "CUDA", "project(app CUDA)"), "90a");
}

#[test]
fn a_projects_own_default_list_is_kept_for_hip_debian() {
    let project = "project(app NONE)
        set(CMAKE_HIP_ARCHITECTURES gfx906 gfx942 CACHE STRING targets)
        enable_language(HIP)";
    assert_eq!(configured_list(&Lab::bare().tools("cmake ninja"), "HIP", project), "gfx906");
}

#[test]
fn a_check_for_a_target_gets_the_true_answer() {
    let project = r#"project(app CUDA)
        include(CheckCompilerFlag)
        check_compiler_flag(CUDA "-gencode=arch=compute_70,code=sm_70" has_volta)
        if(has_volta)
        message(FATAL_ERROR "CUDA 13 has no sm_70")
        endif()"#;
    assert_eq!(configured_list(&new_cmake("cu132"), "CUDA", project), "75");
}

#[test]
fn a_hard_coded_list_and_try_compile_work_from_an_installed_root() {
    let lab = new_cmake("cu132");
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
        "75 86 / 75 86"
    );
}

#[test]
fn the_final_link_works_when_the_host_compiler_is_not_cxx() {
    for lab in [old_cmake("cu129"), new_cmake("cu129")] {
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
fn cudacxx_with_arguments_a_wrappers_library_and_a_launcher_mean_what_they_do_bare() {
    let lab = new_cmake("cu129").tools("ccache").var("OTHER", toolkit("cu132"));
    lab.write(
        "CMakeLists.txt",
        "cmake_minimum_required(VERSION 3.24)\nproject(p CXX CUDA)\nadd_executable(p a.cpp b.cu)",
    );
    lab.write("a.cpp", "int main() {}\n");
    lab.write("b.cu", "static_assert(MINE == 1 && __CUDACC_VER_MAJOR__ == 13);\n");
    lab.script("mpicxx", "exec /usr/bin/g++ \"$@\" -L$HOME/mpi -lmympi");
    lab.ok("mkdir mpi; echo 'int mpi;' | gcc -shared -xc - -o mpi/libmympi.so");
    let options = "-DCMAKE_CUDA_HOST_COMPILER=$HOME/bin/mpicxx -DCMAKE_CUDA_COMPILER_LAUNCHER=ccache";
    lab.ok(&format!("CUDACXX=\"$OTHER/bin/nvcc -DMINE=1\" cmake -B out -GNinja {TOOLCHAIN} {options}"));
    let commands = lab.prints("cmake --build out --verbose");
    assert!(commands.contains("ccache ") && !commands.contains("GPUSHIM_LAUNCHER"), "{commands}");
}

#[test]
fn the_environments_toolkit_root_picks_the_toolkit() {
    let lab = new_cmake("cu129").var("CUDAToolkit_ROOT", toolkit("cu132"));
    let project = "cmake_minimum_required(VERSION 3.24)\nproject(p CXX)\nfind_package(CUDAToolkit REQUIRED)";
    lab.write("CMakeLists.txt", project);
    assert_has(&lab.prints(&format!("env -u GPUSHIM_NVCC cmake -B out {TOOLCHAIN}")), &["version \"13.2"]);
}

#[test]
fn legacy_find_cuda_goes_through_the_shim() {
    let project =
        "project(app CXX)\nfind_package(CUDA REQUIRED)\ncuda_add_library(kernels kernel.cu OPTIONS -arch=sm_52)
        add_executable(app main.cpp)\ntarget_link_libraries(app kernels)";
    assert_eq!(build(&old_cmake("wheel13"), project, TOOLCHAIN), "75 / 75");
    assert_eq!(build(&new_cmake("cu132"), project, SHIM), "75 / 75");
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
    let report = new_cmake("wheel13")
        .prints(&format!("cmake -S $REPO/kernels -B out -GNinja {TOOLCHAIN}; ninja -C out; ctest --test-dir out"));
    assert_has(&report, &["gpushim: no GPU found", "100% tests passed", "distance_gpu (Skipped)"]);
}

#[test]
fn the_example_project_builds_as_hip_debian() {
    let lab = new_cmake("cu132").var("GPUSHIM_HIP_ARCH", "gfx1030");
    let report = lab.prints(&format!(
        "cmake -S $REPO/kernels -B out -GNinja -DGPU_LANGUAGE=HIP {TOOLCHAIN}; ninja -C out; ctest --test-dir out"
    ));
    assert_has(&report, &["100% tests passed", "distance_gpu (Skipped)"]);
    assert_eq!(
        ["saxpy", "reduction", "matmul", "distance"].map(|kernel| lab.amd_code(&format!("out/{kernel}"))),
        ["gfx1030"; 4]
    );
}
