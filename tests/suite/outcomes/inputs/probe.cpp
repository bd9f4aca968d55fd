// Records what the compiler saw, as lines of text in the object. It is compiled as C++, CUDA and HIP.

#include <elf.h>
#include <which.h>

#include "local.h"
#ifndef __CUDA_ARCH__
#include "host_only.h"
#endif

#ifdef WARN
#warning PLANTED
#endif
#ifdef FAIL
#error PLANTED
#endif

#define QUOTED(...) #__VA_ARGS__
#define TEXT(...) QUOTED(__VA_ARGS__)
// A macro that is not defined shows as its own name.
#define MACRO(name) "MARK macro " #name "=" TEXT(name) "\n"
#define HEADER(name) "MARK header " #name "=" TEXT(name) "\n"

extern "C" {
extern const char marks[];
const char marks[] = "\n"
    MACRO(A) MACRO(B) MACRO(C) MACRO(NDEBUG) MACRO(SOURCE_EDIT)
    MACRO(__cplusplus) MACRO(__STRICT_ANSI__) MACRO(__OPTIMIZE__) MACRO(__OPTIMIZE_SIZE__) MACRO(__FAST_MATH__)
    MACRO(__PIC__) MACRO(__PIE__) MACRO(_REENTRANT) MACRO(_OPENMP) MACRO(__AVX2__) MACRO(__EXCEPTIONS) MACRO(__CET__)
    MACRO(__CUDACC__) MACRO(__CUDACC_RDC__) MACRO(__CUDACC_VER_MINOR__) MACRO(CUDA_API_PER_THREAD_DEFAULT_STREAM)
    MACRO(__HIP__) MACRO(__HIP_PLATFORM_AMD__)
    HEADER(WHICH) HEADER(STAGED_ELF) HEADER(LOCAL) HEADER(HOST_ONLY) HEADER(FORCED)
    "MARK compiler " __VERSION__ " " TEXT(WRAPPER) "\n"
    "MARK targets " TEXT(__CUDA_ARCH_LIST__) "\n"
    "MARK date " __DATE__ "\n"
    "MARK file " __FILE__ "\n";

int host_function(int a, int b) { return a * 7 + b / 3; }

#if defined(__CUDACC__) || defined(__HIP__)
// The sizes carry the device pass's macros into the PTX.
__global__ void kernel(float* x) { x[0] = x[1] / x[2] + sizeof(TEXT(A)) + 100 * sizeof(TEXT(WHICH)); }
#endif
}
