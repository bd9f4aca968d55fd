#pragma once

#include "gpu.h"

__host__ __device__ float square(float value);
