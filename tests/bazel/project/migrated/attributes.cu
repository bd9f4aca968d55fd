#include "migrated/private.h"

static_assert(PRIVATE_HEADER + LOCAL + FROM_PRIVATE == 3, "");

__global__ void kernel() {}

const char* text() { return TEXT; }
