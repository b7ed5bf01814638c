/* Complex transforms of evenly spaced rows that are one or two butterflies long. Tiles would spend
 * more on moving such rows than on transforming them. */
#ifndef EPICYCLE_CPU_FFT_SHORT_ROWS_H
#define EPICYCLE_CPU_FFT_SHORT_ROWS_H

#include "cpu/fft/radices.h"

typedef struct short_split {
    int first, last; /* radices; `last` is 1 where each row is one butterfly */
    double cost;     /* of all the rows; infinite where the length has no such split */
    int64_t block_rows, work_bytes;
} short_split;

typedef struct short_fft {
    short_split split;
    butterfly_pass first, last;
} short_fft;

typedef struct short_shape {
    bool inverse;
    double scale;
    int64_t source_pitch, target_pitch;
} short_shape;

short_split choose_short_split(const cpu_kernels *kernels, int64_t n, int64_t rows,
                               const epi_schedule *pinned);

static inline radices short_radices(const short_split *split)
{
    return (radices){(int64_t)split->first * split->last, split->last == 1 ? 1 : 2,
                     .radix = {split->first, split->last}};
}

/* For the split that `fft` already has. */
epi_status short_fft_init(short_fft *fft, arena *owner, const cpu_kernels *kernels,
                          const short_shape *shape);

/* `out` may be `in`. */
static inline void short_fft_run(const short_fft *fft, const char *in, char *work, char *out,
                                 int64_t rows, lookahead *ahead)
{
    if (fft->split.last == 1) {
        fft->first.kernel(&fft->first, in, out, rows, ahead);
        return;
    }
    for (int64_t row = 0; row < rows; row += fft->split.block_rows) {
        int64_t count = min_i64(fft->split.block_rows, rows - row);
        fft->first.kernel(&fft->first, in + row * fft->first.in.repeat, work, count, ahead);
        fft->last.kernel(&fft->last, work, out + row * fft->last.out.repeat, count, ahead);
    }
}

#endif
