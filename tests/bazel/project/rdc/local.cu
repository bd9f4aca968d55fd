inline __device__ int count() {
  static int calls;
  return calls++;
}
__global__ void KERNEL(int* value) { *value = count(); }
