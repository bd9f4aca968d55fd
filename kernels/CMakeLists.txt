# cmake -S kernels -B build --toolchain "$PWD/cmake/gpushim.cmake" [-DGPU_LANGUAGE=HIP]
cmake_minimum_required(VERSION 3.22)
set(GPU_LANGUAGE CUDA CACHE STRING "CUDA or HIP")
project(gpushim_kernels LANGUAGES CXX ${GPU_LANGUAGE})
enable_testing()

set(CMAKE_${GPU_LANGUAGE}_STANDARD 17)

function(add_kernel name)
  add_executable(${name} ${name}.cu ${ARGN})
  set_source_files_properties(${name}.cu ${ARGN} PROPERTIES LANGUAGE ${GPU_LANGUAGE})
  add_test(NAME ${name}_host COMMAND ${name})
  set_tests_properties(${name}_host PROPERTIES ENVIRONMENT "CUDA_VISIBLE_DEVICES=-1;HIP_VISIBLE_DEVICES=-1")
  add_test(NAME ${name}_gpu COMMAND ${name})
  set_tests_properties(${name}_gpu PROPERTIES SKIP_REGULAR_EXPRESSION SKIPPED)
endfunction()

add_kernel(saxpy)
add_kernel(reduction)
add_kernel(matmul)
add_kernel(distance square.cu)

if(GPU_LANGUAGE STREQUAL "CUDA")
  add_kernel(scan)
  set_target_properties(distance PROPERTIES CUDA_SEPARABLE_COMPILATION ON)
else()
  target_compile_options(distance PRIVATE -fgpu-rdc)
  target_link_options(distance PRIVATE -fgpu-rdc --hip-link)
endif()
