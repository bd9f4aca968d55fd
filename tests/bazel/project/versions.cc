// Prints the versions of the compiler, the headers and the runtime library.
#include <cuda_runtime_api.h>

#include <cstdio>

int compiler_version();

int main() {
  int runtime = 0;
  cudaRuntimeGetVersion(&runtime);
  std::printf("%d %d %d\n", compiler_version(), CUDART_VERSION, runtime);
}
