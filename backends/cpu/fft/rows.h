/* The complex transform of one contiguous row, with lanes along the row.
 *
 * The row is a grid of n1 by n2. Its n2 columns are transformed, multiplied by twiddles, and turned
 * into rows; transforming the n1 columns of that leaves the result in order. */
#ifndef EPICYCLE_CPU_FFT_ROWS_H
#define EPICYCLE_CPU_FFT_ROWS_H

#include "cpu/fft/columns.h"
#include "cpu/fft/short_rows.h"

typedef struct row_split {
    /* n1 is one radix, and the whole row stays in tiles from its first pass to its last. Otherwise
     * a few columns at a time do, and the turned grid lies in memory of the row's size. */
    bool stays_in_tiles;
    bool is_short; /* `as_short` then stands for all else, and needs as little memory as tiles */
    short_split as_short;
    radices first, second; /* of n1 and n2 */
    double cost;           /* infinite where no split fills the lanes */
    int64_t work_bytes;    /* for each worker */
} row_split;

/* The threads that share one line, and the memory of each. */
typedef struct line_workers {
    thread_pool *pool;
    int count;
    char *work;
    int64_t work_pitch;
    bool is_far;      /* the line is not in cache, and too long to be fetched ahead whole */
    lookahead *ahead; /* of a single worker, or NULL */
} line_workers;

typedef struct row_fft {
    const cpu_kernels *kernels;
    row_split split;
    short_fft as_short;
    open_kernel *open; /* in place of `first` where the row stays in tiles */
    butterfly_pass open_pass;
    int64_t open_tiles;
    column_fft first, second;
    /* The twiddles of each vector of columns: one of `fine_tiles` tiles, times, if there is
     * `coarse`, one of its rows. */
    const char *fine, *coarse;
    int64_t fine_tiles;
} row_fft;

row_split choose_row_split(const cpu_kernels *kernels, int64_t n, const epi_schedule *pinned);
void explain_row_split(const row_split *split, epi_text_writer *write, void *user);

epi_status row_fft_init(row_fft *fft, arena *owner, const cpu_kernels *kernels,
                        const row_split *split, bool inverse, double scale);

static inline void row_fft_run_in_tiles(const row_fft *fft, const char *in, char *tiles, char *out,
                                        lookahead *ahead)
{
    const column_fft *second = &fft->second;
    const butterfly_pass *last = &second->pass[second->count - 1];
    fft->open(&fft->open_pass, in, tiles, ahead);
    column_fft_inner_passes(second, tiles, fft->open_tiles, ahead);
    last->kernel(last, tiles, out, fft->open_tiles, ahead);
}

/* `via` takes the turned grid, if there is one. It may be `out` but not `in`; they may be one. */
void row_fft_run(const row_fft *fft, const char *in, char *via, char *out,
                 const line_workers *workers);

#endif
