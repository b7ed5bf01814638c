/* What the families of reduction kernels share: types, and work across a vector's lanes. */
#ifndef EPICYCLE_CPU_OPS_KERNELS_REDUCE_LANES_H
#define EPICYCLE_CPU_OPS_KERNELS_REDUCE_LANES_H

#include "cpu/ops/kernels/reduce.h"
#include "cpu/vector.h"

#include <float.h>
#include <string.h>
#include <tgmath.h>

/* `wide` has the range for any sum of products of reals. A partial sum is used as it is from
 * SMALL_SUM up to LARGE_SUM: underflow cannot have harmed it, and no total of such sums overflows.
 * No product of two factors of at least SMALL_FACTOR underflows. */
#if PRECISION == 32
typedef double wide;
#define SMALL_FACTOR 0x1p-50F
#define LARGE_SUM FLT_MAX
#else
typedef long double wide;
#define SMALL_FACTOR 0x1p-450
#define LARGE_SUM 0x1p900
#endif
#define SMALL_SUM (SMALL_FACTOR * SMALL_FACTOR)

/* Independent accumulators: enough to hide the latency of an addition. */
#define CHAINS 4

/* Scalars in a partial sum. Similar terms all round the same way, so an accumulator's error grows
 * with how many it takes, which is 16 at any vector width. */
#define RUN (16 * CHAINS * LANES)

typedef JOIN(JOIN(int, PRECISION), _t) lane_mask __attribute__((vector_size(VECTOR_BYTES)));

/* Fewer scalars than a vector holds, and `filler` after them. */
INLINE vec load_rest(const real *from, int64_t count, real filler)
{
    vec padded = broadcast(filler);
    UNROLLED for (int i = 0; i < LANES - 1; i++) if (i < count) padded[i] = from[i];
    return padded;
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
#define PLUS(a, b) ((a) + (b))
#define EITHER(a, b) ((a) | (b))

INLINE vec sum_to_pair(const vec chain[CHAINS])
{
    vec all = (chain[0] + chain[1]) + (chain[2] + chain[3]);
    FOLD_TO_PAIR(all, PLUS);
    return all;
}

INLINE bool any_lane(lane_mask mask)
{
    FOLD_TO_PAIR(mask, EITHER);
    return mask[0] | mask[1];
}

/* Whether any scalar is below `limit` in magnitude, and is not zero. */
static bool has_small(const real *x, int64_t count, real limit)
{
    lane_mask found = {0};
    for (int64_t i = 0; i < count; i += LANES) {
        const vec size =
            magnitudes(i + LANES <= count ? load(x + i) : load_rest(x + i, count - i, 0));
        found |= (size < limit) & (size > 0);
    }
    return any_lane(found);
}

#endif
