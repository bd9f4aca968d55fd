// Prints what the program registers with the runtime when it starts, which needs no GPU. The linker wraps these calls.
#include <cstdio>

static int links, kernels, variables;

extern "C" {
void __wrap___cudaRegisterFatBinaryEnd() { links++; }
void __wrap___cudaRegisterFunction() { kernels++; }
void __wrap___cudaRegisterVar() { variables++; }
}

int main() { std::printf("%d links, %d kernels, %d variables\n", links, kernels, variables); }
