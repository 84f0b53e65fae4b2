/* SIMD for loops that are written once.
 *
 * Mark a hot function VECTORISED and its inner loops `#pragma omp simd`. The compiler clones it for
 * AVX-512, AVX2 and baseline x86-64, and the dynamic loader selects a clone. Functions that it
 * calls must be ALWAYS_INLINE, or they are compiled for the baseline only. In those loops, the
 * functions declared below become calls to glibc's libmvec, which is accurate to 4 ulp. */
#pragma once

#include <math.h>

#define ALWAYS_INLINE static inline __attribute__((always_inline))

/* The loader's ifunc resolvers run before ThreadSanitizer is initialised. */
#if defined(__x86_64__) && !defined(__clang__) && !defined(__SANITIZE_THREAD__)

#define VECTORISED __attribute__((target_clones("arch=x86-64-v4", "arch=x86-64-v3", "default")))

/* glibc declares these SIMD variants only under -ffast-math, which would also assume no NaN. */
#define FROM_LIBMVEC(function) __attribute__((simd("notinbranch"))) __typeof__(function) function
FROM_LIBMVEC(exp);
FROM_LIBMVEC(expf);
FROM_LIBMVEC(log);
FROM_LIBMVEC(logf);
FROM_LIBMVEC(log10);
FROM_LIBMVEC(log1p);
FROM_LIBMVEC(log1pf);
FROM_LIBMVEC(sin);
FROM_LIBMVEC(sinf);
FROM_LIBMVEC(cos);
FROM_LIBMVEC(cosf);
FROM_LIBMVEC(erfc);
FROM_LIBMVEC(erfcf);

#else
#define VECTORISED
#endif
