// A dot product, reduced in shared memory.
#include "check.h"

extern "C" __global__ void reduction(int n, float, const float* x, const float* y, float* out) {
  __shared__ float sums[kBlockSize];
  const int lane = threadIdx.x, i = blockIdx.x * blockDim.x + lane;
  sums[lane] = i < n ? x[i] * y[i] : 0;
  for (int half = kBlockSize / 2; half > 0; half /= 2) {
    __syncthreads();
    if (lane < half) sums[lane] += sums[lane + half];
  }
  if (lane == 0) atomicAdd(out, sums[0]);
}

static Values reference(int, const Values& x, const Values& y) {
  return {std::inner_product(x.begin(), x.end(), y.begin(), 0.0f)};
}

int main(int argc, char** argv) { return check({"reduction", reduction, 1000, 1000, 4, reference, 5999}, argc, argv); }
