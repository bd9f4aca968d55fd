// The product of two n-by-n matrices, a tile at a time.
#include "check.h"

constexpr int kTile = 16;

extern "C" __global__ void matmul(int n, float, const float* x, const float* y, float* out) {
  __shared__ float left[kTile][kTile], right[kTile][kTile];
  const int tiles = (n + kTile - 1) / kTile, r = threadIdx.x / kTile, c = threadIdx.x % kTile;
  const int row = blockIdx.x / tiles * kTile + r, column = blockIdx.x % tiles * kTile + c;
  float sum = 0;
  for (int start = 0; start < n; start += kTile) {
    left[r][c] = row < n && start + c < n ? x[row * n + start + c] : 0;
    right[r][c] = column < n && start + r < n ? y[(start + r) * n + column] : 0;
    __syncthreads();
    for (int k = 0; k < kTile; ++k) sum += left[r][k] * right[k][c];
    __syncthreads();
  }
  if (row < n && column < n) out[row * n + column] = sum;
}

static Values reference(int n, const Values& x, const Values& y) {
  Values out(n * n);
  for (int i = 0; i < n * n; ++i)
    for (int k = 0; k < n; ++k) out[i] += x[i / n * n + k] * y[k * n + i % n];
  return out;
}

int main(int argc, char** argv) { return check({"matmul", matmul, 41, 41 * 41, 9, reference, 413030}, argc, argv); }
