__global__ void alone() {}
