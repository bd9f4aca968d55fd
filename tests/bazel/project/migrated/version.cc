#include <cuda_runtime_api.h>

int version() {
  int found = 0;
  cudaRuntimeGetVersion(&found);
  return found;
}
