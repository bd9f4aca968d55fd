// Compiled apart from its caller, so the two need a device link.
#include "square.h"

__host__ __device__ float square(float value) { return value * value; }
