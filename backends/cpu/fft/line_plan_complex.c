/* Line plans for complex transforms: directly, or as a convolution by Rader's or Bluestein's way.
 */
#include "cpu/fft/line_plan.h"

#include <math.h>

#define BLUESTEIN_CANDIDATES 6
#define BLUESTEIN_MULTIPLE 16 /* fills the lanes of every instruction set */

/* Leaves the choice for that length in the line plan. */
static double smooth_cost(line_plan *self, int64_t n)
{
    self->smooth_n = n;
    if (self->in_tiles) {
        self->radices = choose_radices(ACROSS_TILES, n, self->pinned->radix);
        return self->radices.cost;
    }
    self->split = choose_row_split(self->kernels, n, self->pinned);
    return self->split.cost;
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

/* jk = (j^2 + k^2 - (k - j)^2) / 2 makes the transform a convolution between two chirps. The
 * inverse transform is a forward one between conjugations. */
static void add_bluestein(line_plan *self)
{
    int64_t n = self->n, padded = self->smooth_n;
    add_multiply(self, "Bluestein: chirp and pad", TABLE_CHIRP, n, padded);
    add_fft(self, 0);
    add_multiply(self, "Bluestein: multiply spectra", TABLE_SPECTRUM, padded, padded)
        ->stage.conjugates = true;
    add_fft(self, 0);
    add_multiply(self, "Bluestein: chirp", TABLE_CHIRP, n, n)->stage.conjugates = true;
}

static int64_t bluestein_length(line_plan *self)
{
    int64_t least = divide_up(2 * self->n - 2, BLUESTEIN_MULTIPLE), best = 0;
    int64_t power_of_two = next_smooth_length(least, 2);
    double best_cost = INFINITY;
    for (int i = 0; i < BLUESTEIN_CANDIDATES && least <= power_of_two; i++) {
        int64_t length = next_smooth_length(least, i + 1 < BLUESTEIN_CANDIDATES ? 7 : 2);
        double cost = smooth_cost(self, length * BLUESTEIN_MULTIPLE);
        if (!best || cost < best_cost) {
            best = length * BLUESTEIN_MULTIPLE;
            best_cost = cost;
        }
        least = length + 1;
    }
    return best;
}

typedef void algorithm(line_plan *self);

static double cost_with(line_plan *self, algorithm *add, int64_t smooth_n)
{
    int count = self->count;
    double before = self->cost;
    smooth_cost(self, smooth_n);
    add(self);
    double after = self->cost;
    self->count = count;
    self->cost = before;
    return after;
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
        int64_t padded = bluestein_length(self);
        double padded_cost = cost_with(self, add_bluestein, padded);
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
    smooth_cost(self, smooth_n);
    best(self);
}
