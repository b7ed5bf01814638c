/* Sums, and sums of squares and products. A part of reduce.c.
 *
 * Each scalar of a result has a total. For f32 it is one double. For f64 it is the sum of three
 * planes: a double, its rounding errors, and a long double that takes the recomputed terms. */
#ifndef EPICYCLE_CPU_OPS_KERNELS_REDUCE_SUMS_H
#define EPICYCLE_CPU_OPS_KERNELS_REDUCE_SUMS_H

#include "cpu/ops/kernels/reduce_common.h"

/* ---- Totals ---- */

INLINE void clear_sums(const totals *to, int64_t first, int64_t count)
{
    memset((double *)to->plane[0] + first, 0, (size_t)count * sizeof(double));
    if (PRECISION == 32) return;
    memset((double *)to->plane[1] + first, 0, (size_t)count * sizeof(double));
    memset((wide *)to->plane[2] + first, 0, (size_t)count * sizeof(wide));
}

/* For f64 this is Knuth's two-sum. */
INLINE void add_partial(double *sums, double *errors, int64_t i, double x)
{
    const double next = sums[i] + x, taken = next - sums[i];
    if (PRECISION == 64) errors[i] += (sums[i] - (next - taken)) + (x - taken);
    sums[i] = next;
}

INLINE void add_partials(const totals *to, int64_t first, const real *restrict x, int64_t count)
{
    double *restrict sums = (double *)to->plane[0], *restrict errors = (double *)to->plane[1];
    for (int64_t i = 0; i < count; i++) add_partial(sums, errors, first + i, x[i]);
}

INLINE void add_wide(const totals *to, int64_t i, wide x)
{
    ((wide *)to->plane[PRECISION == 32 ? 0 : 2])[i] += x;
}

INLINE wide total_at(const totals *from, int64_t i)
{
    const wide sum = ((const double *)from->plane[0])[i];
    if (PRECISION == 32) return sum;
    return sum + ((const double *)from->plane[1])[i] + ((const wide *)from->plane[2])[i];
}

static void join_sums(const totals *to, const totals *later, int64_t scalars)
{
    double *restrict sums = (double *)to->plane[0], *restrict errors = (double *)to->plane[1];
    for (int64_t i = 0; i < scalars; i++) {
        add_partial(sums, errors, i, ((const double *)later->plane[0])[i]);
        if (PRECISION == 32) continue;
        errors[i] += ((const double *)later->plane[1])[i];
        add_wide(to, i, ((const wide *)later->plane[2])[i]);
    }
}

INLINE void finish_sums(const fold_spec *spec, void *results, const totals *from, int64_t seen,
                        int64_t count)
{
    real *out = results;
    const int64_t scalars = count * spec->parts;
    if (spec->integer_size)
        for (int64_t i = 0; i < scalars; i++) ((int64_t *)results)[i] = (int64_t)total_at(from, i);
    else if (spec->kind == FOLD_SQUARES && spec->parts == 2)
        for (int64_t i = 0; i < count; i++)
            out[i] = (real)sqrt(total_at(from, 2 * i) + total_at(from, 2 * i + 1));
    else if (spec->kind == FOLD_SQUARES)
        for (int64_t i = 0; i < count; i++) out[i] = (real)sqrt(total_at(from, i));
    else if (spec->takes_mean)
        for (int64_t i = 0; i < scalars; i++) out[i] = (real)(total_at(from, i) / (wide)seen);
    else
        for (int64_t i = 0; i < scalars; i++) out[i] = (real)total_at(from, i);
}

/* ---- Terms, a vector at a time ---- */

/* For a + bi and c + di, `straight` sums ac and bd, and `crossed` sums ad and bc. */
typedef struct vector_sum {
    vec straight, crossed;
} vector_sum;

INLINE bool has_factor(fold_kind kind)
{
    return kind != FOLD_SUM && kind != FOLD_SQUARES;
}

/* Where in the second operand the factor of the first's scalar `i` is. */
INLINE int64_t factor_index(fold_kind kind, int64_t i)
{
    return kind == FOLD_COMPLEX_BY_REAL ? i >> 1 : i;
}

/* Each real factor twice, in `count` lanes. */
INLINE vec factors_in_pairs(const real *b, int64_t count)
{
#if defined(INTRINSIC) && VECTOR_BYTES == 32 && PRECISION == 32
    /* Shuffles across the halves of a vector are slow on AMD's processors. */
    if (count == LANES)
        return _mm256_permutevar_ps(_mm256_set_m128(_mm_loadu_ps(b), _mm_loadu_ps(b)),
                                    _mm256_setr_epi32(0, 0, 1, 1, 2, 2, 3, 3));
#endif
#define FACTOR(l) ((l) < count ? b[(l) / 2] : 0)
    return (vec){EACH_LANE(FACTOR)};
}

/* Adds the terms of `count` scalars from scalar `i`: a vector's worth, or fewer. */
INLINE void add_terms(vector_sum *sum, fold_kind kind, const real *a, const real *b, int64_t i,
                      int64_t count)
{
    const vec x = count == LANES ? load(a + i) : load_rest(a + i, count, 0);
    vec y = x;
    if (kind == FOLD_COMPLEX_BY_REAL) {
        y = factors_in_pairs(b + (i >> 1), count);
    } else if (has_factor(kind)) {
        y = count == LANES ? load(b + i) : load_rest(b + i, count, 0);
    }
    sum->straight = kind == FOLD_SUM ? sum->straight + x : multiply_add(x, y, sum->straight);
    if (kind == FOLD_COMPLEX) sum->crossed = multiply_add(x, swap_parts(y), sum->crossed);
}

/* (ac - bd, bc + ad), or with the second terms negated for a conjugate. */
INLINE vec close_sum(vector_sum sum, fold_kind kind, bool conjugates)
{
    if (kind != FOLD_COMPLEX) return sum.straight;
#define EVEN_AND_ODD(l) ((l) + (l) % 2 * LANES)
    const vec signs = (vec){EACH_LANE(MINUS_PLUS)} * (real)(conjugates ? -1 : 1);
    return SHUFFLE(sum.straight, sum.crossed, EVEN_AND_ODD) +
           signs * swap_parts(SHUFFLE(sum.crossed, sum.straight, EVEN_AND_ODD));
}

/* ---- Terms in the wide type, for the rare partial sum that is out of range ---- */

/* Infinities and NaNs are summed apart, because long double can be very slow on them. */
typedef struct wide_sum {
    wide finite;
    real other;
} wide_sum;

INLINE void add_product(wide_sum *sum, real x, real y)
{
    if (isfinite(x) && isfinite(y))
        sum->finite += (wide)x * y;
    else
        sum->other += x * y;
}

INLINE void add_wide_term(wide_sum sum[2], const fold_spec *spec, const real *a, const real *b,
                          int64_t element)
{
    const fold_kind kind = spec->kind;
    const int64_t first = element * spec->parts;
    for (int part = 0; part < spec->parts; part++) {
        const real x = a[first + part];
        add_product(&sum[part], x,
                    kind == FOLD_SUM       ? 1
                    : kind == FOLD_SQUARES ? x
                                           : b[factor_index(kind, first)]);
        if (kind == FOLD_COMPLEX)
            add_product(&sum[part], a[first + !part],
                        part == spec->conjugates ? -b[first + 1] : b[first + 1]);
    }
}

INLINE wide value_of(wide_sum sum)
{
    return sum.other == 0 ? sum.finite : sum.other;
}

/* Whether a product of these `count` elements can have underflowed. */
static bool has_small_factor(const fold_spec *spec, const real *a, const real *b, int64_t first,
                             int64_t count)
{
    const fold_kind kind = spec->kind;
    first *= spec->parts;
    count *= spec->parts;
    return has_small(a + first, count, SMALL_FACTOR) ||
           (has_factor(kind) &&
            has_small(b + factor_index(kind, first), factor_index(kind, count), SMALL_FACTOR));
}

/* ---- Runs ---- */

INLINE vec run_partial(fold_kind kind, bool conjugates, const real *a, const real *b, int64_t i,
                       int64_t end)
{
    vector_sum sum[CHAINS] = {0};
    if (kind == FOLD_SUM) /* Pairs first, which halves the chains. */
        for (; i + 2 * CHAINS * LANES <= end; i += 2 * CHAINS * LANES)
            UNROLLED for (int c = 0; c < CHAINS; c++) sum[c].straight +=
                load(a + i + 2 * c * LANES) + load(a + i + (2 * c + 1) * LANES);
    for (; i + CHAINS * LANES <= end; i += CHAINS * LANES)
        UNROLLED for (int c = 0; c < CHAINS; c++)
            add_terms(&sum[c], kind, a, b, i + c * LANES, LANES);
    for (; i + LANES <= end; i += LANES) add_terms(&sum[0], kind, a, b, i, LANES);
    if (i < end) add_terms(&sum[1], kind, a, b, i, end - i);
    vec closed[CHAINS];
    UNROLLED for (int c = 0; c < CHAINS; c++) closed[c] = close_sum(sum[c], kind, conjugates);
    return sum_to_pair(closed);
}

/* Adds the run's terms in the wide type, unless their partial sum of this size is right. */
static __attribute__((noinline)) bool redo_run(const fold_spec *spec, const totals *to, real size,
                                               const real *a, const real *b, int64_t first,
                                               int64_t count)
{
    if (size < SMALL_SUM && !has_small_factor(spec, a, b, first, count)) return false;
    wide_sum sum[2] = {0};
    for (int64_t i = first; i < first + count; i++) add_wide_term(sum, spec, a, b, i);
    for (int part = 0; part < spec->parts; part++) add_wide(to, part, value_of(sum[part]));
    return true;
}

/* Memory delivers several distant streams faster than one, so a long run is read as such. */
#define STREAMS 4
#define STREAM_LENGTH (int64_t)((64 << 10) / sizeof(real))

INLINE int64_t in_streams(uint64_t done)
{
    const uint64_t within = done % (STREAMS * STREAM_LENGTH), turn = within / RUN;
    return (int64_t)(done - within + turn % STREAMS * STREAM_LENGTH + turn / STREAMS * RUN);
}

INLINE void sum_run_of(fold_kind kind, const fold_spec *spec, const totals *to, const real *a,
                       const real *b, int64_t count)
{
    const int parts = spec->parts;
    const int64_t spread = count * parts / (STREAMS * STREAM_LENGTH) * (STREAMS * STREAM_LENGTH);
    for (int64_t done = 0; done < count * parts; done += RUN) {
        const int64_t i = done < spread ? in_streams((uint64_t)done) : done;
        const int64_t end = min_i64(i + RUN, count * parts);
        const vec pair = run_partial(kind, spec->conjugates, a, b, i, end);
        const real re = parts == 2 ? pair[0] : pair[0] + pair[1], im = parts == 2 ? pair[1] : 0;
        const real size = fabs(re) + fabs(im);
        const bool is_in_range = size < LARGE_SUM && (kind == FOLD_SUM || size >= SMALL_SUM);
        if (!is_in_range && redo_run(spec, to, size, a, b, i / parts, (end - i) / parts)) continue;
        add_partials(to, 0, &re, 1);
        if (parts == 2) add_partials(to, 1, &im, 1);
    }
}

static void sum_run(const fold_spec *spec, const totals *to, int64_t seen, const real *a,
                    const real *b, int64_t count)
{
    if (!seen) clear_sums(to, 0, 1);
    if (!seen && spec->parts == 2) clear_sums(to, 1, 1);
    if (spec->kind == FOLD_SUM)
        sum_run_of(FOLD_SUM, spec, to, a, b, count);
    else if (spec->kind == FOLD_SQUARES)
        sum_run_of(FOLD_SQUARES, spec, to, a, b, count);
    else if (spec->kind == FOLD_PRODUCTS)
        sum_run_of(FOLD_PRODUCTS, spec, to, a, b, count);
    else if (spec->kind == FOLD_COMPLEX)
        sum_run_of(FOLD_COMPLEX, spec, to, a, b, count);
    else
        sum_run_of(FOLD_COMPLEX_BY_REAL, spec, to, a, b, count);
}

/* ---- Bands ---- */

/* Sums `vectors` vectors from scalar `i` of each line, and is negative in the lanes that are out of
 * range. */
INLINE lane_mask band_step(fold_kind kind, const fold_spec *spec, const band *terms, int64_t i,
                           int vectors, int64_t count, real *out)
{
    vector_sum sum[CHAINS] = {0};
    for (int line = 0; line < terms->lines; line++) {
        const real *a = (const real *)terms->a[line] + i;
        const real *b = has_factor(kind) ? (const real *)terms->b[line] + factor_index(kind, i) : a;
        UNROLLED for (int c = 0; c < vectors; c++) add_terms(&sum[c], kind, a, b, c * LANES, count);
    }
    lane_mask outside = {0};
    UNROLLED for (int c = 0; c < vectors; c++)
    {
        const vec closed = close_sum(sum[c], kind, spec->conjugates);
        vec size = magnitudes(closed);
        if (spec->parts == 2) size = magnitudes(size + swap_parts(size));
        /* The bits of a magnitude sort as it does, and those of NaN last. */
        outside |= (lane_mask)broadcast(LARGE_SUM) - 1 - (lane_mask)size;
        if (kind != FOLD_SUM) outside |= (lane_mask)size - (lane_mask)broadcast(SMALL_SUM);
        if (count == LANES)
            store(out + c * LANES, closed);
        else
            store_rest(out, count, closed);
    }
    return outside;
}

INLINE bool band_partials_of(fold_kind kind, const fold_spec *spec, const band *terms,
                             int64_t first, int64_t count, real *out)
{
    if (count < LANES) return !any_lane(band_step(kind, spec, terms, first, 1, count, out) < 0);
    lane_mask outside = {0};
    int64_t i = 0;
    for (; i + CHAINS * LANES <= count; i += CHAINS * LANES)
        outside |= band_step(kind, spec, terms, first + i, CHAINS, LANES, out + i);
    for (; i < count; i += LANES) {
        i = min_i64(i, count - LANES); /* the last vector may overlap the one before */
        outside |= band_step(kind, spec, terms, first + i, 1, LANES, out + i);
    }
    return !any_lane(outside < 0);
}

/* Writes the partial sums of `count` scalars from `first`. False if some may be out of range. */
static bool band_partials(const fold_spec *spec, const band *terms, int64_t first, int64_t count,
                          real *out)
{
    const fold_kind kind = spec->kind;
    if (kind == FOLD_SUM) return band_partials_of(FOLD_SUM, spec, terms, first, count, out);
    if (kind == FOLD_SQUARES) return band_partials_of(FOLD_SQUARES, spec, terms, first, count, out);
    if (kind == FOLD_PRODUCTS)
        return band_partials_of(FOLD_PRODUCTS, spec, terms, first, count, out);
    if (kind == FOLD_COMPLEX) return band_partials_of(FOLD_COMPLEX, spec, terms, first, count, out);
    return band_partials_of(FOLD_COMPLEX_BY_REAL, spec, terms, first, count, out);
}

static bool band_has_small_factor(const fold_spec *spec, const band *terms, int64_t first,
                                  int64_t count)
{
    for (int line = 0; line < terms->lines; line++)
        if (has_small_factor(spec, (const real *)terms->a[line], (const real *)terms->b[line],
                             first, count))
            return true;
    return false;
}

/* Recomputes those of `count` elements' partial sums that need it. Each goes to its total and
 * leaves a zero, or, with no totals, replaces the partial sum. */
static __attribute__((noinline)) void redo_band(const fold_spec *spec, const totals *to,
                                                const band *terms, int64_t first, int64_t count,
                                                real *partials)
{
    const int parts = spec->parts;
    const bool may_underflow =
        spec->kind != FOLD_SUM && band_has_small_factor(spec, terms, first, count);
    for (int64_t i = first; i < first + count; i++, partials += parts) {
        const real size = fabs(partials[0]) + (parts == 2 ? fabs(partials[1]) : 0);
        if (size < LARGE_SUM &&
            !(may_underflow && size < SMALL_SUM && band_has_small_factor(spec, terms, i, 1)))
            continue;
        wide_sum sum[2] = {0};
        for (int line = 0; line < terms->lines; line++)
            add_wide_term(sum, spec, (const real *)terms->a[line], (const real *)terms->b[line], i);
        for (int part = 0; part < parts; part++) {
            if (to) add_wide(to, i * parts + part, value_of(sum[part]));
            partials[part] = to ? 0 : (real)value_of(sum[part]);
        }
    }
}

static void sum_band(const fold_spec *spec, const totals *to, int64_t seen, const band *terms,
                     int64_t count)
{
    enum { PIECE = 256 };
    const int parts = spec->parts;
    if (!seen) clear_sums(to, 0, count * parts);
    if (PRECISION == 32 && spec->kind == FOLD_SUM && terms->lines == 1) {
        add_partials(to, 0, (const real *)terms->a[0], count * parts);
        return;
    }
    _Alignas(VECTOR_BYTES) real partials[PIECE];
    for (int64_t i = 0; i < count * parts; i += PIECE) {
        const int64_t scalars = min_i64(PIECE, count * parts - i);
        if (!band_partials(spec, terms, i, scalars, partials))
            redo_band(spec, to, terms, i / parts, scalars / parts, partials);
        add_partials(to, i, partials, scalars);
    }
}

#endif
