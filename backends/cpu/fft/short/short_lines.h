/* Transforms of evenly spaced short lines, each by one or two kernels that work on the caller's
 * memory. Tiles would spend more on moving such lines than on transforming them. */
#ifndef EPICYCLE_CPU_FFT_SHORT_SHORT_LINES_H
#define EPICYCLE_CPU_FFT_SHORT_SHORT_LINES_H

#include "cpu/fft/radices.h"

typedef enum short_method {
    ONE_BUTTERFLY,   /* rows, each in its own pair of lanes */
    TWO_BUTTERFLIES, /* rows, with lanes along each */
    UNROLLED_ROWS,   /* the same in one kernel; real rows too */
    MATRIX_ALONG,
    /* The rest have lanes across neighbouring lines. */
    ONE_BUTTERFLY_ACROSS,
    TWO_BUTTERFLIES_ACROSS,
    MATRIX_ACROSS
} short_method;

/* `rows` rows, or as many runs of `neighbours` lines. Strides and pitches count bytes. */
typedef struct short_shape {
    epi_kind kind;
    int64_t n, rows;
    int64_t neighbours; /* 0 for rows */
    bool inverse, orthogonal, in_place;
    double scale;
    int64_t source_stride, target_stride; /* between the elements of a line */
    int64_t source_pitch, target_pitch;
} short_shape;

typedef struct short_split {
    short_method method;
    int first, last; /* radices: 1 for a pass that it lacks, and both 1 for a matrix */
    double cost;     /* of all the lines; infinite where no method suits them */
    int64_t block_rows, work_bytes;
} short_split;

typedef struct short_fft {
    short_split split;
    butterfly_pass first, last; /* `last` has no kernel where `first` does it all */
} short_fft;

/* One packed complex row. */
short_shape short_row(const cpu_kernels *kernels, int64_t n, bool inverse, double scale);

short_split choose_short_split(const cpu_kernels *kernels, const short_shape *shape,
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
    const butterfly_pass *first = &fft->first, *last = &fft->last;
    if (!last->kernel) {
        first->kernel(first, in, out, rows, ahead);
    } else if (fft->split.method == TWO_BUTTERFLIES) {
        for (int64_t row = 0; row < rows; row += fft->split.block_rows) {
            int64_t count = min_i64(fft->split.block_rows, rows - row);
            first->kernel(first, in + row * first->in.repeat, work, count, ahead);
            last->kernel(last, work, out + row * last->out.repeat, count, ahead);
        }
    } else {
        for (int64_t run = 0; run < rows; run++) {
            first->kernel(first, in + run * first->in.step, work, last->radix, ahead);
            last->kernel(last, work, out + run * last->out.step, first->radix, ahead);
        }
    }
}

#endif
