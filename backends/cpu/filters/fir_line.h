/* A direct FIR filter on samples in memory: its table of taps, and the results of one line.
 *
 * The table has a row for each phase, so no stuffed zero is stored or multiplied. At one rate,
 * results lie side by side in a vector. At any other, each result is a dot product. */
#ifndef EPICYCLE_CPU_FILTERS_FIR_LINE_H
#define EPICYCLE_CPU_FILTERS_FIR_LINE_H

#include "cpu/filters/fir_kernels.h"
#include "cpu/filters/scalars.h"

typedef struct fir_table_header {
    _Alignas(64) bool is_finite;
} fir_table_header;

typedef struct fir_line {
    const fir_kernels *kernels;
    fir_window window;
    bool slides; /* the rate does not change */
    bool has_complex_taps;
    int scalar_size;
    int64_t up, down, resolution, tap_count;
    int64_t reach; /* instants that are read for a result: the window, or one vector */

    /* A table is a header, and then planes of `rows` rows. The first plane has the taps' real
     * parts. Their slopes follow if they are interpolated, and then the same for imaginary parts.
     */
    int64_t rows, row_scalars, plane_bytes, table_bytes;
} fir_line;

/* An instant has `width` scalars: at most 2, unless fir_slides(). */
void fir_line_init(fir_line *self, cpu_isa isa, const epi_fir_step *fir, epi_type tap_type,
                   int64_t tap_count, int64_t width);

static inline bool fir_slides(const epi_fir_step *fir)
{
    return fir->up == 1 && fir->down == 1 && !fir->resolution;
}

/* `stride` is in taps. The table is aligned to 64 bytes. */
void fir_line_fill_table(const fir_line *self, char *table, const char *taps, int64_t stride);

/* Consecutive results of a line. */
typedef struct fir_piece {
    const char *table;
    const char *in; /* the first result's window */
    int64_t phase;  /* of that result: below `up` */
    int64_t count;
    /* Instants before `begin` and from `end` on, counted from `in`, are zeros outside the signal.
     */
    int64_t begin, end;
    char *spare; /* fir_line_spare_bytes(), aligned to 64 bytes */
} fir_piece;

int64_t fir_line_spare_bytes(const fir_line *self, int64_t most_results);
void fir_line_run(const fir_line *self, const fir_piece *piece, char *out);

#endif
