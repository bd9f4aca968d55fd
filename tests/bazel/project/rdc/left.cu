__device__ int next(int value);
__global__ void left(int* value) { *value = next(*value); }
