namespace {
__global__ void k(int* __restrict__ p) {
  *p = 1;
}
}  // namespace

int launch() {
  asm volatile("nop");
  k<<<1, 1>>>(0);
  return 2;
}
