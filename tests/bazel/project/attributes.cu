#include <plain.h>

#include <cstdio>

#ifdef PRIVATE
#error local_defines reached a dependent
#endif

extern "C" int from_linkopts();
int (*volatile resolved_by_linkopts)() = from_linkopts;

int main() {
  std::printf("%s|%s|%d %d %ld\n", TEXT, PLAIN_TEXT, from_cc(), FROM_COPTS, __cplusplus / 100);
#ifdef __SSP_ALL__
  std::puts("protected");
#endif
#if defined(NDEBUG) && defined(__OPTIMIZE__)
  std::puts("optimized");
#endif
}
