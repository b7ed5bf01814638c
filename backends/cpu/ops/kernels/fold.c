/* Reductions of one tile of packed floats. Compiled for each precision and instruction set. */
#include "cpu/ops/kernels/fold.h"
#include "cpu/vector.h"

#include <math.h>
#include <string.h>

/* Independent accumulators: enough to hide the latency of an addition. */
#define CHAINS 4

/* Scalars that are added up before the accumulators start afresh. Similar terms all round the same
 * way, so an accumulator's error grows with how many it takes, which is 16 at any vector width. */
#define RUN (16 * CHAINS * LANES)

typedef __typeof__((vec){0} < (vec){0}) lane_mask;

/* The last scalars of a tile, fewer than a vector, and `filler` after them. */
INLINE vec load_rest(const real *from, int64_t count, real filler)
{
    real padded[LANES];
    for (int i = 0; i < LANES; i++) padded[i] = filler;
    memcpy(padded, from, (size_t)count * sizeof(real));
    return load(padded);
}

INLINE void add_up(const vec chain[CHAINS], double sums[2])
{
    vec all = (chain[0] + chain[1]) + (chain[2] + chain[3]);
#define ACROSS(l) ((l) ^ LANES / 2)
#define ACROSS_HALF(l) ((l) ^ LANES / 4)
#define ACROSS_QUARTER(l) ((l) ^ LANES / 8)
    if (LANES >= 4) all += SHUFFLE(all, all, ACROSS);
    if (LANES >= 8) all += SHUFFLE(all, all, ACROSS_HALF);
    if (LANES >= 16) all += SHUFFLE(all, all, ACROSS_QUARTER);
    sums[0] += all[0];
    sums[1] += all[1];
}

INLINE void add_terms(const real *x, int64_t count, double sums[2])
{
    vec chain[CHAINS] = {{0}};
    int64_t i = 0;
    for (; i + 2 * CHAINS * LANES <= count; i += 2 * CHAINS * LANES)
        for (int c = 0; c < CHAINS; c++)
            chain[c] += load(x + i + 2 * c * LANES) + load(x + i + (2 * c + 1) * LANES);
    for (; i + LANES <= count; i += LANES) chain[0] += load(x + i);
    if (i < count) chain[1] += load_rest(x + i, count - i, 0);
    add_up(chain, sums);
}

static void sum(const void *data, int64_t count, double sums[2])
{
    const real *x = data;
    sums[0] = sums[1] = 0;
    for (int64_t i = 0; i < count; i += RUN) add_terms(x + i, min_i64(RUN, count - i), sums);
}

INLINE void add_products(const real *x, const real *y, int64_t count, bool crossed_too,
                         double *sums)
{
    vec straight[CHAINS] = {{0}}, crossed[CHAINS] = {{0}};
    int64_t i = 0;
    for (; i + CHAINS * LANES <= count; i += CHAINS * LANES) {
        for (int c = 0; c < CHAINS; c++) {
            const vec a = load(x + i + c * LANES), b = load(y + i + c * LANES);
            straight[c] += a * b;
            crossed[c] += a * swap_parts(b);
        }
    }
    for (; i < count; i += LANES) {
        const bool is_whole = i + LANES <= count;
        const vec a = is_whole ? load(x + i) : load_rest(x + i, count - i, 0);
        const vec b = is_whole ? load(y + i) : load_rest(y + i, count - i, 0);
        straight[0] += a * b;
        crossed[0] += a * swap_parts(b);
    }
    add_up(straight, sums);
    if (crossed_too) add_up(crossed, sums + 2);
}

INLINE void products(const real *x, const real *y, int64_t count, bool crossed_too, double *sums)
{
    for (int k = 0; k < (crossed_too ? 4 : 2); k++) sums[k] = 0;
    for (int64_t i = 0; i < count; i += RUN)
        add_products(x + i, y + i, min_i64(RUN, count - i), crossed_too, sums);
}

static void dot(const void *x, const void *y, int64_t count, double sums[2])
{
    products(x, y, count, false, sums);
}

static void dot_crossed(const void *x, const void *y, int64_t count, double sums[4])
{
    products(x, y, count, true, sums);
}

/* A NaN, once chosen, stays: nothing compares with it. */
INLINE vec choose(vec best, vec x, bool greater)
{
    const lane_mask wins = greater ? x > best : x < best;
    /* NOLINTNEXTLINE(misc-redundant-expression): true for NaN */
    return (vec)(((lane_mask)x & wins) | ((lane_mask)best & ~wins) | (x != x));
}

INLINE double extreme(const real *x, int64_t count, bool greater)
{
    vec best[CHAINS];
    for (int c = 0; c < CHAINS; c++) best[c] = broadcast(x[0]);
    int64_t i = 0;
    for (; i + CHAINS * LANES <= count; i += CHAINS * LANES)
        for (int c = 0; c < CHAINS; c++)
            best[c] = choose(best[c], load(x + i + c * LANES), greater);
    for (int c = 1; c < CHAINS; c++) best[0] = choose(best[0], best[c], greater);
    for (; i + LANES <= count; i += LANES) best[0] = choose(best[0], load(x + i), greater);
    if (i < count) best[0] = choose(best[0], load_rest(x + i, count - i, x[0]), greater);

    real result = best[0][0];
    for (int lane = 1; lane < LANES; lane++) {
        const real other = best[0][lane];
        if (isnan(other)) return NAN;
        result = (greater ? other > result : other < result) ? other : result;
    }
    return isnan(result) ? NAN : result;
}

static double least(const void *x, int64_t count)
{
    return extreme(x, count, false);
}

static double greatest(const void *x, int64_t count)
{
    return extreme(x, count, true);
}

static int64_t find(const void *data, int64_t count, double wanted)
{
    enum { STRETCH = 64 };
    const real *x = data, target = (real)wanted;
    int64_t i = 0;
    for (; i + STRETCH < count; i += STRETCH) {
        int found = 0;
        for (int k = 0; k < STRETCH; k++) found |= (x[i + k] == target) | (isnan(x[i + k]) != 0);
        if (found) break;
    }
    while (i < count - 1 && x[i] != target && !isnan(x[i])) i++;
    return i;
}

static int64_t count_in_range(const void *data, const void *lows, const void *highs, int64_t count)
{
    const real *x = data, *low = lows, *high = highs;
    int inside = 0;
    for (int64_t i = 0; i < count; i++) inside += (low[i] <= x[i]) & (x[i] <= high[i]);
    return inside;
}

static int64_t count_crossings(const void *data, int64_t count)
{
    const real *x = data;
    int crossings = 0;
    for (int64_t i = 0; i < count; i++) crossings += (x[i] < 0) != (x[i + 1] < 0);
    return crossings;
}

/* Knuth's two-sum. */
static void accumulate(void *sums, void *errors, const void *data, int64_t count)
{
    real *restrict total = sums, *restrict error = errors;
    const real *restrict x = data;
    for (int64_t i = 0; i < count; i++) {
        const real next = total[i] + x[i], taken = next - total[i];
        error[i] += (total[i] - (next - taken)) + (x[i] - taken);
        total[i] = next;
    }
}

/* The error of an infinite sum is NaN, and is left out. */
static void settle(void *sums, const void *errors, int64_t count)
{
    real *restrict total = sums;
    const real *restrict error = errors;
    for (int64_t i = 0; i < count; i++) total[i] += isnan(error[i]) ? 0 : error[i];
}

const fold_kernels VARIANT(fold_kernels) = {sum,        dot,   dot_crossed,    least,
                                            greatest,   find,  count_in_range, count_crossings,
                                            accumulate, settle};
