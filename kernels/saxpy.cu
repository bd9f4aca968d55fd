// out = alpha * x + y
#include "check.h"

extern "C" __global__ void saxpy(int n, float alpha, const float* x, const float* y, float* out) {
  const int i = blockIdx.x * blockDim.x + threadIdx.x;
  if (i < n) out[i] = alpha * x[i] + y[i];
}

static Values reference(int n, const Values& x, const Values& y) {
  Values out(n);
  for (int i = 0; i < n; ++i) out[i] = kAlpha * x[i] + y[i];
  return out;
}

int main(int argc, char** argv) { return check({"saxpy", saxpy, 1000, 1000, 4, reference, 7994}, argc, argv); }
