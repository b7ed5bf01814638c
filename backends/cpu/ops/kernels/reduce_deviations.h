/* The standard deviation, in one pass. A part of reduce.c.
 *
 * A total is three planes of the wide type: an origin near the data, the mean's distance from it,
 * and the sum of squared distances from the mean. So a large offset costs no precision. */
#ifndef EPICYCLE_CPU_OPS_KERNELS_REDUCE_DEVIATIONS_H
#define EPICYCLE_CPU_OPS_KERNELS_REDUCE_DEVIATIONS_H

#include "cpu/ops/kernels/reduce_common.h"

typedef struct moments {
    wide origin, mean, squares;
} moments;

INLINE moments moments_at(const totals *from, int64_t i)
{
    return (moments){((const wide *)from->plane[0])[i], ((const wide *)from->plane[1])[i],
                     ((const wide *)from->plane[2])[i]};
}

/* The update of Chan, Golub and LeVeque. `share` is the later terms' fraction of all of them. */
INLINE void add_moments(const totals *to, int64_t i, int64_t seen, moments later, wide share)
{
    moments all = later;
    if (seen) {
        all = moments_at(to, i);
        const wide apart = (later.origin - all.origin) + (later.mean - all.mean);
        all.mean += apart * share;
        all.squares += later.squares + apart * apart * ((wide)seen * share);
    }
    ((wide *)to->plane[0])[i] = all.origin;
    ((wide *)to->plane[1])[i] = all.mean;
    ((wide *)to->plane[2])[i] = all.squares;
}

/* From the sums of `count` terms' distances from `origin`, and of their squares. */
INLINE moments moments_from(wide origin, wide sum, wide squares, wide count)
{
    const wide mean = sum / count;
    return (moments){origin, mean, squares - sum * mean};
}

static __attribute__((noinline)) moments wide_moments(const real *x, int64_t count)
{
    wide sum = 0, squares = 0;
    for (int64_t i = 0; i < count; i++) {
        if (!isfinite(x[i])) return (moments){0, 0, NAN};
        sum += (wide)x[i] - x[0];
    }
    const wide origin = x[0] + sum / (wide)count;
    sum = 0;
    for (int64_t i = 0; i < count; i++) {
        sum += x[i] - origin;
        squares += (x[i] - origin) * (x[i] - origin);
    }
    return moments_from(origin, sum, squares, (wide)count);
}

/* Two passes over at most RUN terms: for their rough mean, and for their distances from it. */
static moments run_moments(const real *x, int64_t count)
{
    vec sum[CHAINS] = {{0}}, squares[CHAINS] = {{0}};
    const int64_t whole = count / (CHAINS * LANES) * (CHAINS * LANES);
    for (int64_t i = 0; i < whole; i += CHAINS * LANES)
        UNROLLED for (int c = 0; c < CHAINS; c++) sum[c] += load(x + i + c * LANES) - x[0];
    for (int64_t i = whole; i < count; i += LANES)
        sum[0] += (i + LANES <= count ? load(x + i) : load_rest(x + i, count - i, x[0])) - x[0];
    vec pair = sum_to_pair(sum);
    const real origin = x[0] + (pair[0] + pair[1]) / (real)count;

    UNROLLED for (int c = 0; c < CHAINS; c++) sum[c] = (vec){0};
    for (int64_t i = 0; i < whole; i += CHAINS * LANES) {
        UNROLLED for (int c = 0; c < CHAINS; c++)
        {
            const vec apart = load(x + i + c * LANES) - origin;
            sum[c] += apart;
            squares[c] += apart * apart;
        }
    }
    for (int64_t i = whole; i < count; i += LANES) {
        const vec apart =
            (i + LANES <= count ? load(x + i) : load_rest(x + i, count - i, origin)) - origin;
        sum[0] += apart;
        squares[0] += apart * apart;
    }
    pair = sum_to_pair(squares);
    const real size = pair[0] + pair[1];
    /* Numbers of at least this size differ by SMALL_FACTOR or more, if at all. */
    const real coarse = SMALL_FACTOR * 4 / (PRECISION == 32 ? FLT_EPSILON : DBL_EPSILON);
    if (!(size < LARGE_SUM) || (size < SMALL_SUM && has_small(x, count, coarse)))
        return wide_moments(x, count);
    pair = sum_to_pair(sum);
    return moments_from(origin, pair[0] + pair[1], size, (wide)count);
}

static void deviation_run(const totals *to, int64_t seen, const real *x, int64_t count)
{
    for (int64_t i = 0; i < count; i += RUN) {
        const int64_t length = min_i64(RUN, count - i);
        add_moments(to, 0, seen + i, run_moments(x + i, length),
                    (wide)length / (wide)(seen + i + length));
    }
}

/* The first line is the origin. The wide type has the bits that so few lines can then cancel. */
static void deviation_band(const totals *to, int64_t seen, const band *terms, int64_t count)
{
    enum { PIECE = PRECISION == 32 ? 64 : 1 }; /* long double is faster in registers */
    const wide lines = terms->lines, share = lines / ((wide)seen + lines);
    for (int64_t first = 0; first < count; first += PIECE) {
        const int64_t length = PIECE > 1 ? min_i64(PIECE, count - first) : 1;
        const real *origin = (const real *)terms->a[0] + first;
        wide sum[PIECE], squares[PIECE];
        for (int64_t i = 0; i < length; i++) sum[i] = squares[i] = isfinite(origin[i]) ? 0 : NAN;
        for (int line = 1; line < terms->lines; line++) {
            const real *x = (const real *)terms->a[line] + first;
            for (int64_t i = 0; i < length; i++) {
                const wide apart = (wide)x[i] - origin[i];
                sum[i] += apart;
                squares[i] += apart * apart;
            }
        }
        for (int64_t i = 0; i < length; i++)
            add_moments(to, first + i, seen, moments_from(origin[i], sum[i], squares[i], lines),
                        share);
    }
}

static void join_deviations(const totals *to, int64_t seen, const totals *later, int64_t more,
                            int64_t count)
{
    const wide share = (wide)more / (wide)(seen + more);
    for (int64_t i = 0; i < count; i++) add_moments(to, i, seen, moments_at(later, i), share);
}

INLINE void finish_deviations(real *results, const totals *from, int64_t seen, int64_t count)
{
    for (int64_t i = 0; i < count; i++) {
        const wide squares = moments_at(from, i).squares;
        results[i] = (real)sqrt((squares < 0 ? 0 : squares) / (wide)(seen - 1));
    }
}

#endif
