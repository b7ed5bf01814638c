/* Line plans for real, cosine and sine transforms, each through a complex one.
 *
 * A run is {count, to, to_step, from, from_step, factor}, in real values. */
#include "cpu/fft/line_plan.h"

#include "cpu/fft/tables.h"

#include <math.h>

#define MAX_WIDE_PHASES 16384

static void add_phases(line_plan *self, int64_t count, int64_t period, root start)
{
    line_plan_step *step = add_multiply(self, "twiddle", TABLE_PHASES, count, count);
    step->period = period;
    step->start = start;
}

/* Wide phases take fewer instructions, but twice the memory, and they cannot hold a scale. */
static bool has_wide_phases(const line_plan *self, int64_t n)
{
    return !self->in_tiles && n / 4 >= self->kernels->lanes / 2 && n / 4 <= MAX_WIDE_PHASES;
}

/* An even length goes through the transform of its pairs. Factor k - 1 is -i w^k forwards and its
 * conjugate backwards, where w = exp(-2 pi i/n). */
static void add_mirror(line_plan *self, int64_t n, bool inverse, double scale)
{
    int64_t items = max_i64(1, n / 4);
    line_plan_step *step = inverse
                               ? add_step(self, "pack the spectrum", STAGE_PACK, items, n)
                               : add_step(self, "unpack the spectrum", STAGE_UNPACK, items, n + 2);
    step->stage.length = n / 2;
    step->stage.scale = scale;
    step->stage.is_wide = has_wide_phases(self, n);
    if (step->stage.is_wide) step->stage.items = 1; /* threads cannot share it */
    step->table = step->stage.is_wide ? TABLE_WIDE_PHASES : TABLE_PHASES;
    step->period = inverse ? -n : n;
    step->start = root_times(root_conjugate_if(inverse, unit_root(n + 4, 4 * n)), scale);
}

static void add_from_real(line_plan *self, int64_t n, double scale)
{
    if (n % 2 == 0) {
        const bool is_wide = has_wide_phases(self, n);
        add_complex_transform(self, n / 2, false, is_wide ? scale : 1);
        add_mirror(self, n, false, is_wide ? 0.5 : scale / 2);
        return;
    }
    ADD_MOVE(self, "make complex", 2 * n, {n, 0, 2, 0, 1, 1}, {n, 1, 2, 0, 0, 0});
    add_complex_transform(self, n, false, 1);
    ADD_MOVE(self, "keep half", n + 1, {1, 0, 1, 0, 1, scale}, {1, 1, 1, 0, 0, 0},
             {n - 1, 2, 1, 2, 1, scale});
}

static void add_to_real(line_plan *self, int64_t n, double scale)
{
    if (n % 2 == 0) {
        const bool is_wide = has_wide_phases(self, n);
        add_mirror(self, n, true, is_wide ? 0.5 : scale);
        add_complex_transform(self, n / 2, true, is_wide ? 2 * scale : 1);
        return;
    }
    ADD_MOVE(self, "mirror the spectrum", 2 * n, {1, 0, 1, 0, 1, 1}, {1, 1, 1, 0, 0, 0},
             {n - 1, 2, 1, 2, 1, 1}, {n / 2, 2 * n - 2, -2, 2, 2, 1},
             {n / 2, 2 * n - 1, -2, 3, 2, -1});
    add_complex_transform(self, n, true, 1);
    ADD_MOVE(self, "keep real parts", n, {n, 0, 1, 0, 2, scale});
}

/* A sine transform of type II, III or IV is the cosine transform with one side reversed and the
 * odd values of the other negated. */
static void reverse_side(stage *move, int64_t n, bool input)
{
    for (move_run *run = move->runs; run < move->runs + move->run_count; run++) {
        int64_t *start = input ? &run->from : &run->to;
        int64_t *step = input ? &run->from_step : &run->to_step;
        *start = n - 1 - *start;
        *step = -*step;
    }
}

/* The real transform of the even extension. */
static void add_dct1(line_plan *self, int64_t n, double end, double scale)
{
    int64_t period = 2 * (n - 1);
    ADD_MOVE(self, "extend evenly", period, {2, 0, n - 1, 0, n - 1, end}, {n - 2, 1, 1, 1, 1, 1},
             {n - 2, period - 1, -1, 1, 1, 1});
    add_from_real(self, period, scale);
    ADD_MOVE(self, "keep real parts", n, {2, 0, n - 1, 0, period, 1 / end}, {n - 2, 1, 1, 2, 2, 1});
}

/* The real transform of the odd extension. */
static void add_dst1(line_plan *self, int64_t n, double scale)
{
    int64_t period = 2 * (n + 1);
    ADD_MOVE(self, "extend oddly", period, {2, 0, n + 1, 0, 0, 0}, {n, 1, 1, 0, 1, 1},
             {n, period - 1, -1, 0, 1, -1});
    add_from_real(self, period, scale);
    ADD_MOVE(self, "keep imaginary parts", n, {n, 0, 1, 3, 2, -1});
}

/* Makhoul's way: with the even inputs in order and then the odd ones reversed, the real transform
 * times 2 exp(-pi i k/2n) is y[k] - i y[n - k]. */
static void add_type2(line_plan *self, int64_t n, bool is_sine, double end, double scale)
{
    ADD_MOVE(self, "reorder", n, {(n + 1) / 2, 0, 1, 0, 2, 1},
             {n / 2, n - 1, -1, 1, 2, is_sine ? -1 : 1});
    add_from_real(self, n, 1);
    add_phases(self, n / 2 + 1, 4 * n, (root){2 * scale, 0});
    stage *last = ADD_MOVE(self, "separate parts", n, {1, 0, 1, 0, 1, 1 / end},
                           {n / 2, 1, 1, 2, 2, 1}, {(n - 1) / 2, n - 1, -1, 3, 2, -1});
    if (is_sine) reverse_side(last, n, false);
}

/* Type II backwards. */
static void add_type3(line_plan *self, int64_t n, bool is_sine, double end, double scale)
{
    stage *first =
        ADD_MOVE(self, "join parts", 2 * (n / 2 + 1), {1, 0, 1, 0, 1, end}, {1, 1, 1, 0, 0, 0},
                 {n / 2, 2, 2, 1, 1, 1}, {n / 2, 3, 2, n - 1, -1, -1});
    if (is_sine) reverse_side(first, n, true);
    add_phases(self, n / 2 + 1, -4 * n, (root){scale, 0});
    add_to_real(self, n, 1);
    ADD_MOVE(self, "reorder", n, {(n + 1) / 2, 0, 2, 0, 1, 1},
             {n / 2, 1, 2, n - 1, -1, is_sine ? -1 : 1});
}

/* For even n, y[2k] - i y[n - 1 - 2k] is a transform of x[2j] + i x[n - 1 - 2j], between twiddles.
 * For odd n, y is the real part of one of the inputs in Makhoul's order, the odd ones negated. */
static void add_type4(line_plan *self, int64_t n, bool is_sine, double scale)
{
    int64_t half = n / 2;
    double odd_sign = is_sine ? -1 : 1;
    root eighth = root_times(unit_root(1, 8 * n), 2 * scale);
    stage *last = NULL;
    if (n % 2 == 0) {
        ADD_MOVE(self, "join parts", n, {half, 0, 2, 0, 2, 1}, {half, 1, 2, n - 1, -2, odd_sign});
        add_phases(self, half, 2 * n, (root){1, 0});
        add_complex_transform(self, half, false, 1);
        add_phases(self, half, 2 * n, eighth);
        last =
            ADD_MOVE(self, "separate parts", n, {half, 0, 2, 0, 2, 1}, {half, n - 1, -2, 1, 2, -1});
    } else {
        ADD_MOVE(self, "reorder", 2 * n, {half + 1, 0, 2, 0, 2, 1},
                 {half, 2 * n - 2, -2, 1, 2, -odd_sign}, {n, 1, 2, 0, 0, 0});
        add_phases(self, n, 2 * n, (root){1, 0});
        add_complex_transform(self, n, false, 1);
        add_phases(self, n, 4 * n, eighth);
        last = ADD_MOVE(self, "keep real parts", n, {n, 0, 1, 0, 2, 1});
    }
    if (is_sine) reverse_side(last, n, false);
}

void add_real_transform(line_plan *self, const line_transform *transform)
{
    int64_t n = transform->n;
    bool is_sine = transform->kind >= EPI_DST1;
    double scale = transform->scale, end = transform->orthogonal ? M_SQRT2 : 1;
    switch (transform->kind) {
    case EPI_R2C: add_from_real(self, n, scale); break;
    case EPI_C2R: add_to_real(self, n, scale); break;
    case EPI_DCT1: add_dct1(self, n, end, scale); break;
    case EPI_DST1: add_dst1(self, n, scale); break;
    case EPI_DCT2:
    case EPI_DST2: add_type2(self, n, is_sine, end, scale); break;
    case EPI_DCT3:
    case EPI_DST3: add_type3(self, n, is_sine, end, scale); break;
    default: add_type4(self, n, is_sine, scale); break;
    }
}
