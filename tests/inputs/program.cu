// Prints what compiled it. Needs the C++ library, and no GPU.
#include <cmath>
#include <iostream>
#include <mutex>
#include <string>

__global__ void wave(float* values) { values[threadIdx.x] = sinpif(values[threadIdx.x]); }

int main() {
  int devices = 0;
  cudaGetDeviceCount(&devices);
#ifdef __clang__
  std::cout << "clang " << __clang_major__;
#else
  std::cout << "gcc " << __GNUC__;
#endif
  std::cout << ", cuda " << __CUDACC_VER_MAJOR__ << "." << __CUDACC_VER_MINOR__ << "\n";
}
