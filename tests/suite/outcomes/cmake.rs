//! Small CMake projects, bare against `gpushim run` and the toolchain file.

use super::case::{Case, Circumstance, Step, write_lines};
use super::facets;
use super::harness;
use super::random::Random;
use crate::support::Lab;

/// CMake cannot use the wheels without gpushim, so they would leave nothing to compare.
const TOOLKITS: &[&str] = &["cu124", "cu129", "cu132"];

const TARGET_LISTS: &[&str] = &["80", "86-real", "75-real;90-virtual", "90a"];

const TARGET_SETTINGS: &[&str] = &[
    "target_compile_definitions(probe PRIVATE A=1 \"C=two words\")",
    "target_include_directories(probe PRIVATE first)",
    "target_include_directories(probe SYSTEM PRIVATE stage/sysroot/usr/include)",
    "target_compile_options(probe PRIVATE $<$<COMPILE_LANGUAGE:CUDA>:-use_fast_math -Xcompiler=-mavx2,-DB=2>)",
    "target_compile_options(probe PRIVATE -fno-exceptions -pthread)",
    "set_target_properties(probe PROPERTIES POSITION_INDEPENDENT_CODE ON CUDA_STANDARD 20 CXX_STANDARD 20)",
    "set_target_properties(app PROPERTIES BUILD_RPATH /opt/own)",
    "target_link_options(app PRIVATE $<HOST_LINK:LINKER:--no-as-needed>)",
    "target_link_libraries(app PRIVATE ${CMAKE_SOURCE_DIR}/first/libtwo.so)",
];

const CUDA_SETTINGS: &[&str] = &[
    "set(CMAKE_CUDA_RUNTIME_LIBRARY Static)",
    "set(CMAKE_CUDA_RUNTIME_LIBRARY Shared)",
    "set(CMAKE_CUDA_SEPARABLE_COMPILATION ON)",
];

/// Enables the CUDA language, with the targets given in one of the ways that projects give them.
fn enable_cuda(random: &mut Random, lines: &mut Vec<String>, arguments: &mut Vec<String>) {
    let list = random.pick(TARGET_LISTS);
    let set_list = format!("set(CMAKE_CUDA_ARCHITECTURES {list})");
    let enable = "enable_language(CUDA)".to_owned();
    match random.between(1, 4) {
        1 => lines.extend([set_list, enable]),
        2 => lines.extend([enable, set_list]),
        3 => lines.extend(["if(NOT DEFINED CMAKE_CUDA_ARCHITECTURES)".into(), set_list, "endif()".into(), enable]),
        _ => {
            arguments.push(format!("'-DCMAKE_CUDA_ARCHITECTURES={list}'"));
            lines.push(enable);
        }
    }
    lines.push(random.pick(CUDA_SETTINGS).to_owned());
}

fn generate(random: &mut Random) -> Case {
    let mut lines = vec!["cmake_minimum_required(VERSION 3.22)".to_owned(), "project(app CXX)".to_owned()];
    let mut arguments = vec![random.pick(&["-GNinja", "'-GUnix Makefiles'"]).to_owned()];
    arguments.push(format!("-DCMAKE_BUILD_TYPE={}", random.pick(&["Release", "Debug", "None"])));

    let library_type = random.pick(&["STATIC", "OBJECT"]);
    if random.percent(60) {
        enable_cuda(random, &mut lines, &mut arguments);
        lines.push(format!("add_library(probe {library_type} probe.cu)"));
    } else {
        lines.push("find_package(CUDAToolkit REQUIRED)".to_owned());
        lines.push(format!("add_library(probe {library_type} probe.cpp)"));
        let runtime = random.pick(&["cudart", "cudart_static"]);
        lines.push(format!("target_link_libraries(probe PUBLIC CUDA::{runtime})"));
    }
    lines.push("add_executable(app app.cpp)".to_owned());
    lines.push("target_link_libraries(app PRIVATE probe)".to_owned());
    lines.extend(random.several(1, 4, TARGET_SETTINGS).into_iter().map(String::from));
    lines.push("target_include_directories(probe SYSTEM PRIVATE fallback)".to_owned());

    let configure = format!("cmake -B out {}", arguments.join(" "));
    let build = "cmake --build out";
    let shim_command = if random.percent(50) {
        format!("gpushim run -- {configure}; gpushim run -- {build}")
    } else {
        format!(r#"{configure} --toolchain "$REPO/cmake/gpushim.cmake"; {build}"#)
    };
    let step = Step {
        setup: vec![write_lines("CMakeLists.txt", &lines)],
        command: format!("{configure}; {build}"),
        shim_command: Some(shim_command),
        output: "out/app".into(),
        facets: facets::OF_PROJECT.into(),
        circumstances: vec![Circumstance::InRoot],
        ..Step::default()
    };
    Case { toolkit: Some(random.pick(TOOLKITS)), steps: vec![step] }
}

#[test]
fn nvcc() {
    // The lab has a cache directory of its own, since the program is tried without it.
    harness::compare(Lab::bare().cold(), 120, generate);
}
