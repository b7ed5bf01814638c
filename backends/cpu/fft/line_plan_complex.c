/* Line plans for complex transforms: directly, or as a convolution by Rader's or Bluestein's way.
 */
#include "cpu/fft/line_plan.h"

#include <math.h>

#define BLUESTEIN_CANDIDATES 6
#define PRODUCT_COST 1.5      /* for each vector of a row filter's factors */
#define BLUESTEIN_MULTIPLE 16 /* fills the lanes of every instruction set */

/* Leaves the choice for that length in the line plan. */
static void choose_smooth(line_plan *self, int64_t n)
{
    self->smooth_n = n;
    self->filters = false;
    if (self->in_tiles) {
        self->radices = choose_radices(ACROSS_TILES, n, self->pinned->radix);
        return;
    }
    self->split = choose_row_split(self->kernels, n, self->pinned);
}

static void add_fft(line_plan *self, int64_t carried)
{
    int64_t items = self->smooth_n + carried;
    line_plan_step *step = add_step(self, "complex FFT", STAGE_FFT, items, 2 * items);
    step->stage.length = self->smooth_n;
    step->works_in_place = !self->in_tiles && !self->split.needs_via;
    self->cost += self->in_tiles ? self->radices.cost : self->split.cost;
}

static void add_direct(line_plan *self)
{
    add_fft(self, 0);
    if (!self->in_tiles || self->scale == 1) return;
    ADD_MOVE(self, "scale", 2 * self->n, {2 * self->n, 0, 1, 0, 1, self->scale});
    self->step[self->count - 1].works_in_place = true;
}

/* With indices as powers of a generator, outputs 1 to n - 1 are a cyclic convolution. A second
 * forward transform serves as the inverse: the last step undoes the reversal that it leaves. */
static void add_rader(line_plan *self)
{
    int64_t n = self->n;
    add_step(self, "Rader: order by powers", STAGE_GATHER, n, 2 * n)->table = TABLE_RADER_POWERS;
    add_fft(self, 1);
    stage *ends = &add_step(self, "Rader: terms of index 0", STAGE_RADER_ENDS, 1, 2 * n)->stage;
    ends->length = n - 1;
    ends->scale = self->scale;
    add_multiply(self, "Rader: multiply spectra", TABLE_SPECTRUM, n - 1, n - 1)->out_values = 2 * n;
    add_fft(self, 1);
    add_step(self, "Rader: restore order", STAGE_GATHER, n, 2 * n)->table = TABLE_RADER_LOGARITHMS;
}

/* Makes the row filter the choice for the smooth length, if it suits. It has no parameters. */
static bool choose_filter(line_plan *self)
{
    row_filter *filter = &self->filter;
    self->filters =
        !self->in_tiles && !self->pinned->radix && !self->pinned->first_factor &&
        row_filter_init(filter, self->kernels, self->smooth_n, false, 1, &(epi_schedule){0});
    if (self->filters)
        self->split = (row_split){ROW_IN_PASSES, .first = filter->radices,
                                  .cost = filter->radices.cost, .work_bytes = filter->work_bytes};
    return self->filters;
}

/* jk = (j^2 + k^2 - (k - j)^2) / 2 makes the transform a convolution between two chirps. Without
 * the row filter, the inverse transform is a forward one between conjugations. */
static void add_bluestein(line_plan *self)
{
    int64_t n = self->n, padded = self->smooth_n;
    add_multiply(self, "Bluestein: chirp and pad", TABLE_CHIRP, n, padded);
    if (choose_filter(self)) {
        add_step(self, "Bluestein: convolve by FFT", STAGE_FILTER, padded, 2 * padded)->table =
            TABLE_SPECTRUM;
        self->cost += 2 * self->split.cost + PRODUCT_COST * (double)padded / self->kernels->lanes;
    } else {
        add_fft(self, 0);
        add_multiply(self, "Bluestein: multiply spectra", TABLE_SPECTRUM, padded, padded)
            ->stage.conjugates = true;
        add_fft(self, 0);
    }
    add_multiply(self, "Bluestein: chirp", TABLE_CHIRP, n, n)->stage.conjugates = !self->filters;
}

typedef void algorithm(line_plan *self);

static double cost_with(line_plan *self, algorithm *add, int64_t smooth_n)
{
    int count = self->count;
    double before = self->cost;
    choose_smooth(self, smooth_n);
    add(self);
    double after = self->cost;
    self->count = count;
    self->cost = before;
    return after;
}

/* Returns the least cost, and the padded length that has it. */
static double bluestein_cost(line_plan *self, int64_t *padded)
{
    int64_t least = divide_up(2 * self->n - 2, BLUESTEIN_MULTIPLE);
    const int64_t power_of_two = next_smooth_length(least, 2);
    double best = INFINITY;
    for (int i = 0; i < BLUESTEIN_CANDIDATES && least <= power_of_two; i++) {
        const int64_t length = next_smooth_length(least, i + 1 < BLUESTEIN_CANDIDATES ? 7 : 2);
        const double cost = cost_with(self, add_bluestein, length * BLUESTEIN_MULTIPLE);
        if (cost < best) {
            *padded = length * BLUESTEIN_MULTIPLE;
            best = cost;
        }
        least = length + 1;
    }
    return best;
}

void add_complex_transform(line_plan *self, int64_t n, bool inverse, double scale)
{
    self->n = n;
    self->inverse = inverse;
    self->scale = scale;
    algorithm *best = add_direct;
    int64_t smooth_n = n, prime = largest_prime_factor(n);
    /* Convolutions have twice the error, which only lengths with a larger factor are allowed. */
    if (prime > MAX_FIXED_RADIX) {
        double cost = cost_with(self, add_direct, n);
        int64_t padded = 0;
        double padded_cost = bluestein_cost(self, &padded);
        if (padded_cost < cost) {
            best = add_bluestein;
            smooth_n = padded;
            cost = padded_cost;
        }
        if (prime == n && n <= INT32_MAX && cost_with(self, add_rader, n - 1) < cost) {
            best = add_rader;
            smooth_n = n - 1;
        }
    }
    choose_smooth(self, smooth_n);
    best(self);
}
