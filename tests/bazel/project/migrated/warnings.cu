// Clean code, of which nvcc makes text that a host compiler finds fault with.
#include <cuda_fp16.h>

__host__ __device__ int sum(int value);
__host__ __device__ int sum(int value) {
#pragma unroll
  for (int step = 0; step < 2; step++) value++;
  switch (value) {
    case 1:
      value++;
      // fall through
    default:
      return value + 1;
  }
}

template <class T>
__global__ void kernel(T* value) { *value = sum(*value); }

void launch(int* value);
void launch(int* value) {
  kernel<<<1, 1>>>(value);
#ifdef FAULTY
  for (int value = 0; value < 1; value++) sum(value);
#endif
}
