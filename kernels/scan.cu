// Running sums of each row of an n-by-n matrix, with Thrust.
#include <thrust/execution_policy.h>
#include <thrust/scan.h>

#include "check.h"

extern "C" __global__ void scan(int n, float, const float* x, const float*, float* out) {
  const int row = blockIdx.x * blockDim.x + threadIdx.x;
  if (row < n) thrust::inclusive_scan(thrust::seq, x + row * n, x + (row + 1) * n, out + row * n);
}

static Values reference(int n, const Values& x, const Values&) {
  Values out(n * n);
  for (int i = 0; i < n * n; ++i) out[i] = x[i] + (i % n == 0 ? 0 : out[i - 1]);
  return out;
}

int main(int argc, char** argv) { return check({"scan", scan, 41, 41 * 41, 1, reference, 105945}, argc, argv); }
