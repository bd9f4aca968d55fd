__device__ int next(int value);
__global__ void right(int* value) { *value = next(*value); }
