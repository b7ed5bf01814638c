/* The table of reduction kernels, which sends each call to its family. Compiled for each precision
 * and instruction set. */
#include "cpu/ops/kernels/reduce_deviations.h"
#include "cpu/ops/kernels/reduce_extremes.h"
#include "cpu/ops/kernels/reduce_sums.h"

INLINE bool is_extreme(const fold_spec *spec)
{
    return spec->kind == FOLD_LEAST || spec->kind == FOLD_GREATEST;
}

static void measure(const fold_spec *spec, int sizes[TOTAL_PLANES])
{
    if (is_extreme(spec)) {
        sizes[0] = sizeof(real);
        sizes[1] = spec->finds_place ? sizeof(int64_t) : 0;
        sizes[2] = 0;
    } else if (spec->kind == FOLD_DEVIATION) {
        sizes[0] = sizes[1] = sizes[2] = sizeof(wide);
    } else {
        sizes[0] = spec->parts * (int)sizeof(double);
        sizes[1] = PRECISION == 64 ? sizes[0] : 0;
        sizes[2] = PRECISION == 64 ? spec->parts * (int)sizeof(wide) : 0;
    }
}

static void add_run(const fold_spec *spec, const totals *to, int64_t seen, const void *a,
                    const void *b, int64_t count)
{
    if (is_extreme(spec))
        extreme_run(spec, to, seen, a, count);
    else if (spec->kind == FOLD_DEVIATION)
        deviation_run(to, seen, a, count);
    else
        sum_run(spec, to, seen, a, b, count);
}

static void add_band(const fold_spec *spec, const totals *to, int64_t seen, const band *terms,
                     int64_t count)
{
    if (is_extreme(spec))
        extreme_band(spec, to, seen, terms, count);
    else if (spec->kind == FOLD_DEVIATION)
        deviation_band(to, seen, terms, count);
    else
        sum_band(spec, to, seen, terms, count);
}

static void join(const fold_spec *spec, const totals *to, int64_t seen, const totals *later,
                 int64_t more, int64_t count)
{
    if (is_extreme(spec))
        join_extremes(spec, to, seen, later, count);
    else if (spec->kind == FOLD_DEVIATION)
        join_deviations(to, seen, later, more, count);
    else
        join_sums(to, later, count * spec->parts);
}

INLINE void finish(const fold_spec *spec, void *results, const totals *from, int64_t seen,
                   int64_t count)
{
    if (is_extreme(spec))
        finish_extremes(spec, results, from, count);
    else if (spec->kind == FOLD_DEVIATION)
        finish_deviations(results, from, seen, count);
    else
        finish_sums(spec, results, from, seen, count);
}

INLINE int64_t result_size(const fold_spec *spec)
{
    const int64_t scalar = spec->integer_size ? spec->integer_size : sizeof(real);
    return spec->kind == FOLD_SQUARES ? scalar : scalar * spec->parts;
}

/* Memory for the totals of `count` results of any kind. */
#define LOCAL_TOTALS(name, count)                                                                  \
    _Alignas(64) char name##_memory[TOTAL_PLANES][2 * sizeof(wide) * (count)];                     \
    const totals name = {{name##_memory[0], name##_memory[1], name##_memory[2]}}

static void reduce_runs(const fold_spec *spec, void *results, const void *a, const void *b,
                        int64_t length, int64_t count)
{
    LOCAL_TOTALS(sofar, 1);
    for (int64_t i = 0; i < count; i++) {
        const int64_t first = i * length * spec->parts;
        add_run(spec, &sofar, 0, (const real *)a + first,
                (const real *)b + factor_index(spec->kind, first), length);
        finish(spec, (char *)results + i * result_size(spec), &sofar, length, 1);
    }
}

static void reduce_band(const fold_spec *spec, void *results, const band *terms, int64_t count)
{
    const bool is_plain_sum = !is_extreme(spec) && spec->kind != FOLD_DEVIATION &&
                              spec->kind != FOLD_SQUARES && !spec->takes_mean &&
                              !spec->integer_size;
    if (is_plain_sum) {
        if (!band_partials(spec, terms, 0, count * spec->parts, results))
            redo_band(spec, NULL, terms, 0, count, results);
        return;
    }
    enum { PIECE = 64 };
    LOCAL_TOTALS(sofar, PIECE);
    band rest = *terms;
    const int64_t scalars = PIECE * spec->parts;
    for (int64_t i = 0; i < count; i += PIECE) {
        for (int line = 0; i && line < rest.lines; line++) {
            rest.a[line] += scalars * sizeof(real);
            rest.b[line] += factor_index(spec->kind, scalars) * sizeof(real);
        }
        const int64_t length = min_i64(PIECE, count - i);
        add_band(spec, &sofar, 0, &rest, length);
        finish(spec, (char *)results + i * result_size(spec), &sofar, rest.lines, length);
    }
}

static int64_t count_in_range(const void *data, int64_t count, double low, double high)
{
    const real *x = data;
    int inside = 0;
    for (int64_t i = 0; i < count; i++) inside += ((real)low <= x[i]) & (x[i] <= (real)high);
    return inside;
}

static int64_t count_crossings(const void *data, int64_t count)
{
    const real *x = data;
    int crossings = 0;
    for (int64_t i = 1; i < count; i++) crossings += (x[i - 1] < 0) != (x[i] < 0);
    return crossings;
}

const reduce_kernels VARIANT(reduce_kernels) = {measure,  add_run,        reduce_runs,
                                                add_band, reduce_band,    join,
                                                finish,   count_in_range, count_crossings};
