__global__ void from_outside(int* value) { *value = 1; }
__global__ void from_inside(int* value) { *value = 2; }
void launch() { from_inside<<<1, 1>>>(nullptr); }
