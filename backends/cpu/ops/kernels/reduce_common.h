/* What the families of reduction kernels share. */
#ifndef EPICYCLE_CPU_OPS_KERNELS_REDUCE_COMMON_H
#define EPICYCLE_CPU_OPS_KERNELS_REDUCE_COMMON_H

#include "cpu/ops/kernels/lanes.h"
#include "cpu/ops/kernels/reduce.h"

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

#define PLUS(a, b) ((a) + (b))

INLINE vec sum_to_pair(const vec chain[CHAINS])
{
    vec all = (chain[0] + chain[1]) + (chain[2] + chain[3]);
    FOLD_TO_PAIR(all, PLUS);
    return all;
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
