/* Masks, partly filled vectors, and work across a vector's lanes. */
#ifndef EPICYCLE_CPU_OPS_KERNELS_LANES_H
#define EPICYCLE_CPU_OPS_KERNELS_LANES_H

#include "cpu/vector.h"

/* INTRINSIC(max) is _mm256_max_ps, or its like for the variant. */
#if defined(__AVX2__)
#include <immintrin.h>
#define INTRINSIC(name) JOIN(JOIN(JOIN(_mm, VECTOR_BITS), _##name), SCALAR_SUFFIX)
#if VECTOR_BYTES == 32
#define VECTOR_BITS 256
#else
#define VECTOR_BITS 512
#endif
#if PRECISION == 32
#define SCALAR_SUFFIX _ps
#else
#define SCALAR_SUFFIX _pd
#endif
#endif

#define MINUS_PLUS(l) ((l) % 2 ? 1 : -1)

typedef JOIN(JOIN(int, PRECISION), _t) lane_mask __attribute__((vector_size(VECTOR_BYTES)));

/* Fewer scalars than a vector holds, and `filler` after them. */
INLINE vec load_rest(const real *from, int64_t count, real filler)
{
    vec padded = broadcast(filler);
    UNROLLED for (int i = 0; i < LANES - 1; i++) if (i < count) padded[i] = from[i];
    return padded;
}

INLINE void store_rest(real *to, int64_t count, vec value)
{
    UNROLLED for (int i = 0; i < LANES - 1; i++) if (i < count) to[i] = value[i];
}

/* a b + c, rounded the same way in every place. The compiler would choose anew in each. */
INLINE vec multiply_add(vec a, vec b, vec c)
{
#if defined(INTRINSIC)
    return INTRINSIC(fmadd)(a, b, c);
#elif defined(__FP_FAST_FMA) || defined(__aarch64__)
#define FUSED(l)                                                                                   \
    (PRECISION == 32 ? __builtin_fmaf(a[l], b[l], c[l]) : (real)__builtin_fma(a[l], b[l], c[l]))
    return (vec){EACH_LANE(FUSED)};
#else
    return a * b + c;
#endif
}

INLINE lane_mask nan_lanes(vec x)
{
    return x != x; /* NOLINT(misc-redundant-expression) */
}

INLINE vec magnitudes(vec x)
{
    return (vec)((lane_mask)x & ~(lane_mask)broadcast((real)-0.0));
}

INLINE vec blend(lane_mask takes_first, vec first, vec second)
{
    return (vec)(((lane_mask)first & takes_first) | ((lane_mask)second & ~takes_first));
}

/* Combines the lanes of `v` by `join`, and leaves the result of the even ones in lane 0, and that
 * of the odd ones in lane 1. */
#define ACROSS(l) ((l) ^ LANES / 2)
#define ACROSS_HALF(l) ((l) ^ LANES / 4)
#define ACROSS_QUARTER(l) ((l) ^ LANES / 8)
#define FOLD_TO_PAIR(v, join)                                                                      \
    do {                                                                                           \
        if (LANES >= 4) (v) = join(v, SHUFFLE(v, v, ACROSS));                                      \
        if (LANES >= 8) (v) = join(v, SHUFFLE(v, v, ACROSS_HALF));                                 \
        if (LANES >= 16) (v) = join(v, SHUFFLE(v, v, ACROSS_QUARTER));                             \
    } while (0)

INLINE bool any_lane(lane_mask mask)
{
#if defined(__AVX2__) && VECTOR_BYTES == 32
    return _mm256_movemask_ps((__m256)mask);
#elif defined(__AVX2__) && VECTOR_BYTES == 64
    return _mm512_movepi32_mask((__m512i)mask);
#else
#define EITHER(a, b) ((a) | (b))
    FOLD_TO_PAIR(mask, EITHER);
    return mask[0] | mask[1];
#endif
}

#endif
