/* The least or greatest element, and its first place. A part of reduce.c.
 *
 * A total is the extreme so far, and its place in a second plane. NaN beats any number. */
#ifndef EPICYCLE_CPU_OPS_KERNELS_REDUCE_EXTREMES_H
#define EPICYCLE_CPU_OPS_KERNELS_REDUCE_EXTREMES_H

#include "cpu/ops/kernels/reduce_common.h"

INLINE bool beats(real x, real best, bool greater)
{
    return !isnan(best) && !(greater ? x <= best : x >= best);
}

/* Of numbers. With a NaN the result may be either. */
INLINE vec choose(vec best, vec x, bool greater)
{
#ifdef INTRINSIC
    return greater ? INTRINSIC(max)(x, best) : INTRINSIC(min)(x, best);
#else
    return blend(greater ? x > best : x < best, x, best);
#endif
}

INLINE real extreme_of(const real *x, int64_t count, bool greater)
{
    vec best[CHAINS];
    lane_mask has_nan = {0};
    UNROLLED for (int c = 0; c < CHAINS; c++) best[c] = broadcast(x[0]);
    int64_t i = 0;
    for (; i + CHAINS * LANES <= count; i += CHAINS * LANES) {
        lane_mask found = {0};
        UNROLLED for (int c = 0; c < CHAINS; c++)
        {
            const vec some = load(x + i + c * LANES);
            best[c] = choose(best[c], some, greater);
            found |= nan_lanes(some);
        }
        has_nan |= found;
    }
    vec all = choose(choose(best[0], best[1], greater), choose(best[2], best[3], greater), greater);
    for (; i < count; i += LANES) {
        const vec some =
            count < LANES ? load_rest(x, count, x[0]) : load(x + min_i64(i, count - LANES));
        all = choose(all, some, greater);
        has_nan |= nan_lanes(some);
    }
#define CHOOSE(a, b) choose(a, b, greater)
    FOLD_TO_PAIR(all, CHOOSE);
    return any_lane(has_nan) ? NAN : choose(all, swap_parts(all), greater)[0];
}

/* The first index of `wanted`, which is there and may be NaN. */
static int64_t place_of(const real *x, int64_t count, real wanted)
{
    int64_t i = 0;
    for (; i + CHAINS * LANES < count; i += CHAINS * LANES) {
        lane_mask found = {0};
        UNROLLED for (int c = 0; c < CHAINS; c++)
        {
            const vec some = load(x + i + c * LANES);
            found |= (some == wanted) | nan_lanes(some);
        }
        if (any_lane(found)) break;
    }
    while (i < count - 1 && x[i] != wanted && !isnan(x[i])) i++;
    return i;
}

static void extreme_run(const fold_spec *spec, const totals *to, int64_t seen, const real *x,
                        int64_t count)
{
    enum { PIECE = 1024 }; /* only the piece that wins is searched for the place */
    const bool greater = spec->kind == FOLD_GREATEST;
    real *best = (real *)to->plane[0];
    int64_t winner = -1;
    for (int64_t i = 0; i < count; i += PIECE) {
        const int64_t length = min_i64(PIECE, count - i);
        const real found =
            greater ? extreme_of(x + i, length, true) : extreme_of(x + i, length, false);
        if (seen + i && !beats(found, *best, greater)) continue;
        *best = found;
        winner = i;
    }
    if (spec->finds_place && winner >= 0)
        *(int64_t *)to->plane[1] =
            seen + winner + place_of(x + winner, min_i64(PIECE, count - winner), *best);
}

INLINE void extreme_band_of(bool greater, bool finds_place, const totals *to, int64_t seen,
                            const band *terms, int64_t count)
{
    real *extremes = (real *)to->plane[0];
    int64_t *places = (int64_t *)to->plane[1];
    if (!seen) memcpy(extremes, terms->a[0], (size_t)count * sizeof(real));
    if (!seen && finds_place) memset(places, 0, (size_t)count * sizeof *places);
    int64_t i = 0;
    for (; i + LANES <= count; i += LANES) {
        vec best = load(extremes + i), winner = broadcast(-1);
        for (int line = !seen; line < terms->lines; line++) {
            const vec x = load((const real *)terms->a[line] + i);
            const lane_mask wins = ~((greater ? x <= best : x >= best) | nan_lanes(best));
            best = blend(wins, x, best);
            winner = blend(wins, broadcast((real)line), winner);
        }
        store(extremes + i, best);
        if (!finds_place || !any_lane(winner >= 0)) continue;
        for (int lane = 0; lane < LANES; lane++) {
            const int64_t line = (int)winner[lane], stays = -(line < 0);
            places[i + lane] = (places[i + lane] & stays) | ((seen + line) & ~stays);
        }
    }
    for (; i < count; i++) {
        for (int line = !seen; line < terms->lines; line++) {
            const real x = ((const real *)terms->a[line])[i];
            if (!beats(x, extremes[i], greater)) continue;
            extremes[i] = x;
            if (finds_place) places[i] = seen + line;
        }
    }
}

static void extreme_band(const fold_spec *spec, const totals *to, int64_t seen, const band *terms,
                         int64_t count)
{
    if (spec->kind == FOLD_GREATEST)
        extreme_band_of(true, spec->finds_place, to, seen, terms, count);
    else
        extreme_band_of(false, spec->finds_place, to, seen, terms, count);
}

static void join_extremes(const fold_spec *spec, const totals *to, int64_t seen,
                          const totals *later, int64_t count)
{
    real *best = (real *)to->plane[0];
    for (int64_t i = 0; i < count; i++) {
        const real x = ((const real *)later->plane[0])[i];
        if (!beats(x, best[i], spec->kind == FOLD_GREATEST)) continue;
        best[i] = x;
        if (spec->finds_place)
            ((int64_t *)to->plane[1])[i] = seen + ((const int64_t *)later->plane[1])[i];
    }
}

INLINE void set_integer(void *array, int size, int64_t i, int64_t value)
{
    if (size == 1) ((uint8_t *)array)[i] = (uint8_t)value;
    if (size == 2) ((uint16_t *)array)[i] = (uint16_t)value;
    if (size == 4) ((uint32_t *)array)[i] = (uint32_t)value;
    if (size == 8) ((int64_t *)array)[i] = value;
}

INLINE void finish_extremes(const fold_spec *spec, void *results, const totals *from, int64_t count)
{
    const real *best = (const real *)from->plane[0];
    if (spec->finds_place)
        memcpy(results, from->plane[1], (size_t)count * sizeof(int64_t));
    else if (spec->integer_size)
        for (int64_t i = 0; i < count; i++)
            set_integer(results, spec->integer_size, i, (int64_t)best[i]);
    else
        for (int64_t i = 0; i < count; i++) ((real *)results)[i] = isnan(best[i]) ? NAN : best[i];
}

#endif
