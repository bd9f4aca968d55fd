// gpushim wrote this, because clang includes it and the toolkit lacks it.
#if !defined(__CLANG_CUDA_RUNTIME_WRAPPER_H__) || __has_include_next(<curand_mtgp32_kernel.h>)
#include_next <curand_mtgp32_kernel.h>
#endif
