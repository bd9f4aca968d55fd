#ifdef __HIP__
#include <hip/hip_runtime.h>
#endif

__device__ float twice(float value);
__global__ void kernel(float* value) { *value = twice(*value); }
void launch(float* value) { kernel<<<1, 1>>>(value); }
