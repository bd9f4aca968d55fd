// The runtime's header, in a source that the C++ compiler builds.
#ifdef __HIP_PLATFORM_AMD__
#include <hip/hip_runtime_api.h>
#else
#include <cuda_runtime_api.h>
#endif

void launch(float* value);
void (*volatile kept)(float*) = launch;

int main() {}
