// The few runtime calls that the examples make, under one name for CUDA and HIP.
#pragma once

#if defined(__HIP__)
#include <hip/hip_runtime.h>
#define GPU(name) hip##name
#else
#include <cuda_runtime.h>
#define GPU(name) cuda##name
#endif

// Every kernel has this shape, so that one harness can run them all.
using Kernel = void (*)(int n, float alpha, const float* x, const float* y, float* out);

constexpr int kBlockSize = 256;
