/* The complex transform of one contiguous row, by whichever method suits its length. */
#ifndef EPICYCLE_CPU_FFT_ROWS_H
#define EPICYCLE_CPU_FFT_ROWS_H

#include "cpu/fft/columns.h"
#include "cpu/fft/row_passes.h"
#include "cpu/fft/short/short_lines.h"

typedef enum row_method {
    ROW_SHORT,     /* see short_lines.h */
    ROW_IN_PASSES, /* see row_passes.h */
    /* The row is a grid of n1 by n2. Its n2 columns are transformed, multiplied by twiddles, and
     * turned into rows. Transforming the n1 columns of that leaves the result in order. This takes
     * any length, crosses memory only twice, and has small tables. */
    ROW_AS_GRID
} row_method;

typedef struct row_split {
    row_method method;
    bool needs_via; /* memory of the row's size, besides each worker's own */
    short_split as_short;
    radices first, second; /* of n1 and n2 in a grid; otherwise `first` has them all */
    double cost;           /* infinite where no split fills the lanes */
    int64_t work_bytes;    /* for each worker */
} row_split;

typedef struct row_fft {
    const cpu_kernels *kernels;
    row_split split;
    short_fft as_short;
    row_passes passes;
    column_fft first, second;
    /* The twiddles of each vector of a grid's columns: one of `fine_tiles` tiles, times, if there
     * is `coarse`, one of its rows. */
    const char *fine, *coarse;
    int64_t fine_tiles;
} row_fft;

row_split choose_row_split(const cpu_kernels *kernels, int64_t n, const epi_schedule *pinned);
void explain_row_split(const row_split *split, epi_text_writer *write, void *user);

epi_status row_fft_init(row_fft *fft, arena *owner, const cpu_kernels *kernels,
                        const row_split *split, bool inverse, double scale);

/* A row longer than this runs faster in its own output than in a third array, unless that is
 * misaligned or is being fetched meanwhile. */
#define MAX_BYTES_APART ((4 << 10) + 64)

static inline bool can_work_in(const cpu_kernels *kernels, const char *out, const char *in,
                               const lookahead *ahead)
{
    const uintptr_t vector_bytes = (uintptr_t)element_bytes(kernels) / 2;
    return in != out && !ahead && !((uintptr_t)out & (vector_bytes - 1));
}

/* `via` may be `out` but not `in`; those two may be one. */
void row_fft_run(const row_fft *fft, const char *in, char *via, char *out,
                 const line_workers *workers);

#endif
