#ifdef __HIP__
#include <hip/hip_runtime.h>
#endif

static __device__ float factor = 2;
__device__ float twice(float value) { return factor * value; }
