/* Chooses the method for short lines, and makes its passes. */
#include "cpu/fft/short/short_lines.h"

#include "cpu/fft/short/matrices.h"
#include "cpu/fft/tables.h"

#include <math.h>
#include <stdlib.h>

#define BLOCK_BYTES 4096          /* of the rows that take each pass together */
#define MAX_RUN_BYTES (256 << 10) /* of neighbouring lines; threads would share a longer run */
#define MAX_MATRIX_INPUTS 32      /* past this, its sums are less accurate than butterflies */
#define MAX_MATRIX_STRIDE (1 << 24)
#define PAGE_BYTES 4096

/* With its loads and stores, in the cycles of radices.h. */
static double butterfly_cost(int radix)
{
    static const double costs[MAX_FIXED_RADIX + 1] = {0,  1.5, 2.5, 4,  5,  7.5, 9,  13, 12,
                                                      17, 18,  30,  20, 40, 31,  31, 38};
    return costs[radix];
}

/* Of as many vectors as each has interleaved values. */
static double transposition_cost(int pairs)
{
    return 0.4 * pairs * __builtin_ctz((unsigned)pairs);
}

short_shape short_row(const cpu_kernels *kernels, int64_t n, bool inverse, double scale)
{
    return (short_shape){EPI_C2C,
                         n,
                         1,
                         .inverse = inverse,
                         .scale = scale,
                         complex_bytes(kernels),
                         .target_stride = complex_bytes(kernels)};
}

/* ---- Choosing ---- */

typedef struct search {
    const cpu_kernels *kernels;
    const short_shape *shape;
    const epi_schedule *pinned;
    short_split best;
} search;

static void consider(search *self, short_split split)
{
    const epi_schedule *pinned = self->pinned;
    if (pinned->first_factor && pinned->first_factor != split.first) return;
    /* A pinned radix is taken as often as it divides the length. */
    const int rest = (split.first == pinned->radix ? 1 : split.first) *
                     (split.last == pinned->radix ? 1 : split.last);
    if (pinned->radix > 1 && rest % pinned->radix == 0) return;
    split.cost += CALL_COST;
    if (split.cost < self->best.cost) self->best = split;
}

/* Of one row, with lanes along it. */
static double two_butterflies_cost(int pairs, int first, int last)
{
    const double outputs = (double)divide_up(first, pairs);
    return (double)divide_up(last, pairs) *
               (butterfly_cost(first) + 0.9 * first + outputs * transposition_cost(pairs)) +
           outputs * butterfly_cost(last);
}

static void consider_along(search *self, int first, int last)
{
    const cpu_kernels *kernels = self->kernels;
    const int pairs = kernels->lanes / 2;
    const int64_t rows = self->shape->rows, outputs = divide_up(first, pairs);
    if (!kernels->short_pass[first][SHORT_FIRST]) return;
    if (last == 1) {
        const double each = butterfly_cost(first) + 0.5 * first;
        const int64_t vectors = rows / pairs;
        const double cost =
            (double)vectors * (each + 2 * (double)outputs * transposition_cost(pairs)) +
            (double)(rows % pairs) * each;
        consider(self, (short_split){ONE_BUTTERFLY, first, 1, .cost = cost + 0.5 * CALL_COST});
    } else if (last >= pairs) {
        const int64_t row_bytes = outputs * last * pairs * complex_bytes(kernels);
        const int64_t block_rows = min_i64(rows, divide_up(BLOCK_BYTES, row_bytes));
        const double cost = (double)rows * two_butterflies_cost(pairs, first, last);
        consider(self, (short_split){TWO_BUTTERFLIES, first, last, cost + 2 * CALL_COST, block_rows,
                                     round_up(block_rows * row_bytes, 64)});
    }
}

/* Legs a whole number of pages apart compete for one set of the nearest cache, which has 8 ways. */
static double across_cost(int radix, int64_t leg_bytes)
{
    return butterfly_cost(radix) * (radix > 8 && leg_bytes % (PAGE_BYTES / 4) == 0 ? 3 : 1.2);
}

static void consider_across(search *self, int first, int last)
{
    const cpu_kernels *kernels = self->kernels;
    const short_shape *shape = self->shape;
    const int pairs = kernels->lanes / 2;
    const int64_t vectors = divide_up(shape->neighbours, pairs), stride = shape->target_stride;
    if (last == 1) {
        if (kernels->short_pass[first][SHORT_ACROSS_WHOLE] &&
            !(shape->in_place && shape->neighbours % pairs))
            consider(self, (short_split){ONE_BUTTERFLY_ACROSS, first, 1,
                                         .cost = (double)(shape->rows * vectors) *
                                                 across_cost(first, stride)});
        return;
    }
    const int64_t work_bytes = vectors * shape->n * pairs * complex_bytes(kernels);
    if (!kernels->short_pass[first][SHORT_ACROSS_FIRST] || work_bytes > LEAF_BYTES) return;
    const double cost = last * (across_cost(first, last * stride) + 0.9 * first) +
                        first * across_cost(last, first * stride);
    consider(self, (short_split){TWO_BUTTERFLIES_ACROSS, first, last,
                                 (double)shape->rows * ((double)vectors * cost + 2 * CALL_COST), 1,
                                 round_up(work_bytes, 64)});
}

/* Of the complex row, or of a real one's pairs. */
static int64_t complex_length(const short_shape *shape)
{
    return shape->kind == EPI_C2C ? shape->n : shape->n / 2;
}

static void consider_unrolled(search *self)
{
    const short_shape *shape = self->shape;
    const int exponent = __builtin_ctzll((uint64_t)shape->n) - (shape->kind != EPI_C2C);
    if (shape->n & (shape->n - 1) || exponent < 0 || exponent > MAX_UNROLLED_EXPONENT ||
        !self->kernels->unrolled[exponent][shape->kind])
        return;
    const int n = 1 << exponent, first = unrolled_first_radix(n), pairs = self->kernels->lanes / 2;
    const double cost = 0.7 * two_butterflies_cost(pairs, first, n / first) +
                        (shape->kind == EPI_C2C ? 0 : 3.5 * n / pairs);
    consider(self,
             (short_split){UNROLLED_ROWS, first, n / first, .cost = (double)shape->rows * cost});
}

/* Two products, or two loads, take a cycle. */
static void consider_matrix(search *self)
{
    const short_shape *shape = self->shape;
    const int lanes = self->kernels->lanes;
    const int64_t n = shape->n, outputs = matrix_outputs(shape);
    if (shape->neighbours) {
        if (shape->kind < EPI_DCT1 || n > MAX_MATRIX_ROWS || shape->neighbours % lanes) return;
        const int64_t each = (n + 2) * (round_up(n, MATRIX_ROWS_STEP) + 1);
        const int64_t count = shape->rows * shape->neighbours / lanes;
        consider(self, (short_split){MATRIX_ACROSS, 1, 1, .cost = 0.5 * (double)(count * each)});
        return;
    }
    const int64_t vectors = divide_up(outputs, lanes);
    if (n > MAX_MATRIX_INPUTS || outputs < lanes || vectors > MAX_MATRIX_VECTORS ||
        llabs(shape->source_stride) > MAX_MATRIX_STRIDE)
        return;
    const int64_t each = (n + 2) * (shape->rows == 1 ? vectors + 2 : vectors);
    consider(self, (short_split){MATRIX_ALONG, 1, 1, .cost = 0.5 * (double)(shape->rows * each)});
}

short_split choose_short_split(const cpu_kernels *kernels, const short_shape *shape,
                               const epi_schedule *pinned)
{
    search self = {kernels, shape, pinned, {.cost = INFINITY}};
    const int64_t n = shape->n, scalar = kernels->scalar_bytes;
    const bool is_real = shape->kind >= EPI_DCT1;
    const int64_t source_element = is_real || shape->kind == EPI_R2C ? scalar : 2 * scalar;
    const int64_t target_element = is_real || shape->kind == EPI_C2R ? scalar : 2 * scalar;
    if (n > 2 << MAX_UNROLLED_EXPONENT) return self.best;
    if (shape->neighbours ? shape->neighbours * n * target_element > MAX_RUN_BYTES
                          : shape->target_stride != target_element)
        return self.best;

    if (shape->kind != EPI_C2C) consider_matrix(&self);
    const bool are_rows = !shape->neighbours && shape->source_stride == source_element;
    if (are_rows && !is_real) consider_unrolled(&self);
    for (int first = 1; shape->kind == EPI_C2C && first <= MAX_FIXED_RADIX; first++) {
        if (n % first || n / first > MAX_FIXED_RADIX) continue;
        if (are_rows) consider_along(&self, first, (int)n / first);
        if (shape->neighbours >= kernels->lanes / 2) consider_across(&self, first, (int)n / first);
    }
    return self.best;
}

/* ---- Making the passes ---- */

/* The twiddles of the first pass. Across lines, every pair of lanes has the same. */
static epi_status make_twiddles(short_fft *fft, arena *owner, const cpu_kernels *kernels,
                                const short_shape *shape)
{
    const int first = fft->split.first, last = fft->split.last, pairs = kernels->lanes / 2;
    const int step = shape->neighbours ? 1 : pairs;
    void *table =
        table_alloc(owner, (size_t)((first - 1) * divide_up(last, step) * element_bytes(kernels)));
    if (!table) return EPI_ERROR_MEMORY;
    root_table roots;
    TRY(root_table_init(&roots, (int64_t)first * last));
    for (int start = 0, next = 0; start < last; start += step) {
        for (int k = 1; k < first; k++, next++) {
            for (int pair = 0; pair < pairs; pair++) {
                const int64_t column = min_i64(start, last - step) + pair % step;
                const root w = root_conjugate_if(shape->inverse, root_at(&roots, column * k));
                set_wide(kernels, table, next, pair, root_times(w, fft->first.scale));
            }
        }
    }
    root_table_free(&roots);
    fft->first.twiddles = table_share(table);
    return EPI_OK;
}

static void lay_out_along(short_fft *fft, const cpu_kernels *kernels, const short_shape *shape)
{
    const int first = fft->split.first, last = fft->split.last;
    const int64_t value = complex_bytes(kernels);
    fft->first = (butterfly_pass){kernels->short_pass[first][last == 1 ? SHORT_WHOLE : SHORT_FIRST],
                                  first,
                                  last,
                                  .in = {last * value, .repeat = shape->source_pitch},
                                  .out.repeat = shape->target_pitch,
                                  .scale = shape->scale,
                                  .inverse = shape->inverse};
    fft->last = (butterfly_pass){last == 1 ? NULL : kernels->short_pass[last][SHORT_LAST], last,
                                 first, .out = {first * value, .repeat = shape->target_pitch}};
}

/* With two passes, `step` of the caller's sides leads to the next run. */
static void lay_out_across(short_fft *fft, const cpu_kernels *kernels, const short_shape *shape)
{
    const int first = fft->split.first, last = fft->split.last;
    const int64_t vector = element_bytes(kernels) / 2;
    const int64_t vectors = divide_up(shape->neighbours, kernels->lanes / 2);
    const int64_t in = shape->source_stride, out = shape->target_stride;
    fft->first = (butterfly_pass){
        kernels->short_pass[first][last == 1 ? SHORT_ACROSS_WHOLE : SHORT_ACROSS_FIRST], first,
        shape->neighbours, .scale = shape->scale};
    if (last == 1) {
        fft->first.in = (pass_side){in, .repeat = shape->source_pitch};
        fft->first.out = (pass_side){out, .repeat = shape->target_pitch};
        return;
    }
    fft->first.in = (pass_side){last * in, .step = shape->source_pitch, .repeat = in};
    fft->first.out = (pass_side){vectors * last * vector, .step = last * vector};
    fft->last = (butterfly_pass){kernels->short_pass[last][SHORT_LAST], last, shape->neighbours,
                                 .out = {first * out, .step = shape->target_pitch, .repeat = out}};
}

epi_status short_fft_init(short_fft *fft, arena *owner, const cpu_kernels *kernels,
                          const short_shape *shape)
{
    const short_split split = fft->split;
    *fft = (short_fft){.split = split};
    if (split.method == MATRIX_ALONG || split.method == MATRIX_ACROSS)
        return matrix_pass_init(&fft->first, owner, kernels, shape);
    (shape->neighbours ? lay_out_across : lay_out_along)(fft, kernels, shape);
    if (shape->inverse) {
        reverse_legs(&fft->first.in, split.first);
        reverse_legs(&fft->last.out, split.last);
    }
    if (split.last == 1) return EPI_OK;
    if (split.method == UNROLLED_ROWS) {
        const int64_t n = complex_length(shape);
        fft->first.kernel = kernels->unrolled[__builtin_ctzll((uint64_t)n)][shape->kind];
        fft->last.kernel = NULL;
        if (shape->kind == EPI_C2R) fft->first.scale *= 2;
        if (shape->kind != EPI_C2C)
            TRY(make_wide_phases(owner, kernels, n, shape->inverse, &fft->first.roots));
    }
    return make_twiddles(fft, owner, kernels, shape);
}
