// Preloaded to make nvcc's output the same on every run, and to record each start of nvcc in $NVCC_STARTS
// and each of cicc in $CICC_STARTS. $COSTLY_STARTS gets those of ptxas, and of cc1plus unless it only preprocesses.
//
// nvcc names its temporary files after its process id, and cudafe++ puts its own into the module id of a source that has
// no external symbol. cicc keeps its real one, so its guess at such a module id is wrong, as it is without this library.
#define _GNU_SOURCE
#include <errno.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <sys/syscall.h>
#include <unistd.h>

static int is(const char* name) { return strcmp(program_invocation_short_name, name) == 0; }

pid_t getpid(void) {
  if (!is("nvcc") && !is("cudafe++")) return syscall(SYS_getpid);
  return getenv("PINNED_PID") ? atoi(getenv("PINNED_PID")) : 4242;
}

static void append(const char* variable, const char* line) {
  if (!getenv(variable)) return;
  FILE* log = fopen(getenv(variable), "a");
  fprintf(log, "%s\n", line);
  fclose(log);
}

__attribute__((constructor)) static void record(int argc, char** argv) {
  if (argc < 2 || getenv("GPUSHIM_PROBING")) return;
  if (is("nvcc")) append("NVCC_STARTS", strcmp(argv[1], "--dryrun") == 0 ? "dry" : "whole");
  if (is("cicc")) append("CICC_STARTS", "cicc");
  if (is("ptxas") || (is("cc1plus") && strcmp(argv[1], "-E") != 0)) append("COSTLY_STARTS", program_invocation_short_name);
}
