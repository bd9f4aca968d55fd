inline __device__ int counter;
__global__ void KERNEL() { counter++; }
