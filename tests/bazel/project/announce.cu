#include <cstdio>

// Nothing refers to this, so it runs only under alwayslink.
static const int announced = std::printf("announced %d\n", PRIVATE);
