#include <curand.h>

int main() {
  int version = 0;
  curandGetVersion(&version);
  return version != CURAND_VERSION;
}
