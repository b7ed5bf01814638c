/* A row's transform, its product with a row of factors, and the inverse transform, in one visit to
 * the cache. The spectrum stays split, and is never written out.
 *
 * A transform's matrix is symmetric, so its passes, each transposed and run in the opposite order,
 * are the same transform again. On values whose two parts are exchanged they are its inverse. So
 * the way back has the twiddles of the way there, and the last pass there is the first one back. */
#ifndef EPICYCLE_CPU_FFT_ROW_FILTER_H
#define EPICYCLE_CPU_FFT_ROW_FILTER_H

#include "cpu/fft/row_passes.h"

typedef struct row_filter {
    const cpu_kernels *kernels;
    radices radices; /* of a complex row, or of a real one's pairs */
    int64_t row_bytes, work_bytes;
    bool is_real;
    double scale;

    row_passes there;
    butterfly_pass last;  /* of `there`, but in place */
    butterfly_pass *back; /* the transpose of each pass */
    const void *phases;   /* of a real row */
} row_filter;

/* For rows of n values. `scale` is that of both transforms together. False where they do not suit
 * the kernels. It makes no tables. */
bool row_filter_init(row_filter *self, const cpu_kernels *kernels, int64_t n, bool is_real,
                     double scale, const epi_schedule *pinned);
epi_status row_filter_prepare(row_filter *self, arena *owner);
void row_filter_explain(const row_filter *self, epi_text_writer *write, void *user);

/* `factors` are interleaved: n of them, or n/2 + 1 for a real row. `work` has work_bytes,
 * and `out` may be `in`. */
void row_filter_run(const row_filter *self, const char *in, const char *factors, char *work,
                    char *out, lookahead *ahead);

#endif
