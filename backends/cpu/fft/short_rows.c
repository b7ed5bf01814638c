/* Complex transforms of evenly spaced rows that are one or two butterflies long. */
#include "cpu/fft/short_rows.h"

#include "cpu/fft/tables.h"

#include <math.h>

#define BLOCK_BYTES 4096 /* of the rows that take each pass together */

/* With its loads and stores, in the cycles of radices.h. */
static double butterfly_cost(int radix)
{
    static const double costs[MAX_FIXED_RADIX + 1] = {0,  0,  2.5, 4,  5,  7.5, 9,  13, 12,
                                                      17, 18, 30,  20, 40, 31,  31, 32};
    return costs[radix];
}

/* Of as many vectors as each has interleaved values. */
static double transposition_cost(int pairs)
{
    return 0.4 * pairs * __builtin_ctz((unsigned)pairs);
}

static short_split measure_split(const cpu_kernels *kernels, int first, int last, int64_t rows)
{
    short_split split = {first, last, INFINITY, .block_rows = 1};
    int pairs = kernels->lanes / 2;
    if (!kernels->short_pass[first][SHORT_FIRST]) return split;
    int64_t outputs = divide_up(first, pairs);
    double turning = (double)outputs * transposition_cost(pairs);
    if (last == 1) {
        split.cost = (double)divide_up(rows, pairs) * (butterfly_cost(first) + 2 * turning);
    } else if (last <= MAX_FIXED_RADIX && kernels->short_pass[last][SHORT_LAST]) {
        int64_t row_bytes = outputs * last * pairs * complex_bytes(kernels);
        split.block_rows = min_i64(rows, divide_up(BLOCK_BYTES, row_bytes));
        split.work_bytes = round_up(split.block_rows * row_bytes, 64);
        split.cost = (double)rows * ((double)divide_up(last, pairs) *
                                         (butterfly_cost(first) + 0.9 * first + turning) +
                                     (double)outputs * butterfly_cost(last));
    }
    return split;
}

short_split choose_short_split(const cpu_kernels *kernels, int64_t n, int64_t rows,
                               const epi_schedule *pinned)
{
    short_split best = {.cost = INFINITY};
    for (int first = 2; n <= MAX_FIXED_RADIX * MAX_FIXED_RADIX && first <= MAX_FIXED_RADIX;
         first++) {
        int last = (int)n / first;
        if (n % first || (pinned->first_factor && pinned->first_factor != first)) continue;
        /* A pinned radix is taken as often as it divides the length. */
        int rest =
            (int)n / (first == pinned->radix ? first : 1) / (last == pinned->radix ? last : 1);
        if (pinned->radix > 1 && rest % pinned->radix == 0) continue;
        short_split split = measure_split(kernels, first, last, rows);
        if (split.cost < best.cost) best = split;
    }
    return best;
}

/* A twiddle w is two vectors, which multiply a value and the value with its parts swapped. */
static void fill_twiddles(const cpu_kernels *kernels, const short_split *split,
                          const short_shape *shape, const root_table *roots, void *table)
{
    int pairs = kernels->lanes / 2;
    int64_t next = 0;
    for (int start = 0; start < split->last; start += pairs) {
        for (int k = 1; k < split->first; k++, next += 2 * pairs) {
            for (int pair = 0; pair < pairs; pair++) {
                int64_t column = min_i64(start, split->last - pairs) + pair;
                root w = root_times(root_conjugate_if(shape->inverse, root_at(roots, column * k)),
                                    shape->scale);
                set_in_row(kernels, table, next + pair, (root){w.re, w.re});
                set_in_row(kernels, table, next + pairs + pair, (root){-w.im, w.im});
            }
        }
    }
}

epi_status short_fft_init(short_fft *fft, arena *owner, const cpu_kernels *kernels,
                          const short_shape *shape)
{
    int first = fft->split.first, last = fft->split.last;
    int64_t value = complex_bytes(kernels);
    fft->first = (butterfly_pass){kernels->short_pass[first][last == 1 ? SHORT_WHOLE : SHORT_FIRST],
                                  .count = last,
                                  .in = {last * value, .repeat = shape->source_pitch},
                                  .out.repeat = shape->target_pitch,
                                  .scale = shape->scale,
                                  .inverse = shape->inverse};
    if (last == 1) return EPI_OK;
    fft->last = (butterfly_pass){kernels->short_pass[last][SHORT_LAST], .count = first,
                                 .out = {first * value, .repeat = shape->target_pitch}};
    if (shape->inverse) {
        reverse_legs(&fft->first.in, first);
        reverse_legs(&fft->last.out, last);
    }

    void *twiddles =
        arena_alloc(owner, (size_t)(2 * (first - 1) * round_up(last, kernels->lanes / 2) * value));
    if (!twiddles) return EPI_ERROR_MEMORY;
    root_table roots;
    TRY(root_table_init(&roots, (int64_t)first * last));
    fill_twiddles(kernels, &fft->split, shape, &roots, twiddles);
    root_table_free(&roots);
    fft->first.twiddles = twiddles;
    return EPI_OK;
}
