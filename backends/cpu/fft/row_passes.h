/* The complex transform of one row by decimation in time, with lanes along the row.
 *
 * The first pass reads the row, and writes transforms of one or more whole vectors each, with their
 * real and imaginary parts split. The others combine those in place, depth first, so that most run
 * in the nearest cache. The last interleaves the parts again. */
#ifndef EPICYCLE_CPU_FFT_ROW_PASSES_H
#define EPICYCLE_CPU_FFT_ROW_PASSES_H

#include "cpu/fft/radices.h"

/* The threads that share one line, and the memory of each. */
typedef struct line_workers {
    thread_pool *pool;
    int count;
    char *work;
    int64_t work_pitch;
    bool is_far;      /* the line is not in cache, and too long to be fetched ahead whole */
    lookahead *ahead; /* of a single worker, or NULL */
} line_workers;

typedef struct row_pass {
    butterfly_pass butterflies;
    int64_t blocks_in_leaf;
    bool is_long; /* it has the tables of ROW_LONG_NEXT */
} row_pass;

typedef struct row_passes {
    int lanes, count;
    int leaf; /* the last pass whose blocks fit in the nearest cache */
    int64_t element_bytes;
    row_pass *pass;
} row_passes;

/* The cost is that of the whole row, and infinite where no first radix divides n. */
radices choose_row_radices(const cpu_kernels *kernels, radix_use use, int64_t n,
                           const epi_schedule *pinned);

epi_status row_passes_init(row_passes *self, arena *owner, const cpu_kernels *kernels,
                           radix_use use, const radices *chosen, bool inverse, double scale);

/* Runs passes 1 to `top` on one block of that pass, in place. It leaves out the row's last pass. */
void row_passes_inner(const row_passes *self, int top, char *block, lookahead *ahead);

/* `split` has the row's size. It may be `out` but not `in`; those two may be one. For planar rows,
 * `imag` is the distances from real to imaginary parts in `in` and `out`, and `split` is neither.
 */
static inline void row_passes_run(const row_passes *self, const char *in, char *split, char *out,
                                  const int64_t *imag, lookahead *ahead)
{
    const butterfly_pass *first = &self->pass[0].butterflies;
    const butterfly_pass *last = &self->pass[self->count - 1].butterflies;
    first->kernel(first, in, split, imag ? imag[0] : 1, ahead);
    if (self->count > 2) row_passes_inner(self, self->count - 1, split, ahead);
    last->kernel(last, split, out, imag ? imag[1] : 1, ahead);
}

/* The same on several threads, with the same bits. */
void row_passes_share(const row_passes *self, const char *in, char *split, char *out,
                      const line_workers *workers);

#endif
