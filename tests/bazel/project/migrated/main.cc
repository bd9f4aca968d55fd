#include <cstdio>

#if defined(LOCAL) || defined(FROM_PRIVATE)
#error
#endif

const char* text();
extern "C" const char* from_linkopts();

int main() {
  int included =
#include "migrated/text.def"
      ;
  std::printf("%s|%s|%d\n", TEXT, from_linkopts(), included);
  return text() == from_linkopts() ? 0 : 1;
}
