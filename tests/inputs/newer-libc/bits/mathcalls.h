/* The declarations that glibc 2.41 to 2.43 added. */
#include_next <bits/mathcalls.h>
#ifndef NEWER_LIBC
#define NEWER_LIBC
extern double sinpi(double) __THROW;
extern double cospi(double) __THROW;
extern double rsqrt(double) __THROW;
extern float sinpif(float) __THROW;
extern float cospif(float) __THROW;
extern float rsqrtf(float) __THROW;
#endif
