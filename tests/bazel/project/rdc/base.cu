__device__ int total;
__device__ int next(int value) { return total += value; }
