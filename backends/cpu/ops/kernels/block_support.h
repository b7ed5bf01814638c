/* What the generated block kernels call, and the table in which they are found. */
#ifndef EPICYCLE_CPU_OPS_KERNELS_BLOCK_SUPPORT_H
#define EPICYCLE_CPU_OPS_KERNELS_BLOCK_SUPPORT_H

#include "cpu/ops/kernels/blocks.h"
#include "cpu/variant.h"

#include <math.h>

/* An output is an input or clear of it, so no pass of a loop depends on another. */
#ifdef __clang__
#define INDEPENDENT _Pragma("clang loop vectorize(assume_safety)")
#else
#define INDEPENDENT _Pragma("GCC ivdep")
#endif

#if defined(__FMA__) || defined(__aarch64__)
#define multiply_add fma
#define multiply_addf fmaf
#else
#define multiply_add(a, b, c) ((a) * (b) + (c))
#define multiply_addf multiply_add
#endif

#define BITCAST(from, to, value)                                                                   \
    ((union {                                                                                      \
         from before;                                                                              \
         to after;                                                                                 \
     }){value}                                                                                     \
         .after)
#define as_uint(x) BITCAST(float, uint32_t, x)
#define as_float(x) BITCAST(uint32_t, float, x)
#define as_ulong(x) BITCAST(double, uint64_t, x)
#define as_double(x) BITCAST(uint64_t, double, x)
#define low_word(x) (uint32_t) as_ulong(x)
#define high_word(x) (uint32_t)(as_ulong(x) >> 32)
#define make_double(low, high) as_double((uint64_t)(high) << 32 | (low))
#define mul_hi(a, b) (uint32_t)((uint64_t)(a) * (b) >> 32)

#define BLOCK_KEY(op, first, second, out) ((op) << 15 | (first) << 10 | (second) << 5 | (out))

#endif
