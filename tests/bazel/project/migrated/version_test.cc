#include <cuda_runtime_api.h>

int version();

int main() { return version() == CUDART_VERSION ? 0 : 1; }
