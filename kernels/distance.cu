// Squared distances, through a device function in another file.
#include "check.h"
#include "square.h"

extern "C" __global__ void distance(int n, float, const float* x, const float* y, float* out) {
  const int i = blockIdx.x * blockDim.x + threadIdx.x;
  if (i < n) out[i] = square(x[i] - y[i]);
}

static Values reference(int n, const Values& x, const Values& y) {
  Values out(n);
  for (int i = 0; i < n; ++i) out[i] = square(x[i] - y[i]);
  return out;
}

int main(int argc, char** argv) { return check({"distance", distance, 1000, 1000, 4, reference, 6979}, argc, argv); }
