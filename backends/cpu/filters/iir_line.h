/* An IIR filter on samples in memory.
 *
 * The recurrence is serial, so a vector's lanes hold different signals. Many interleaved channels
 * fill them as they lie, and short lines are transposed. A long line is cut into chunks at fixed
 * sample indices. Weighted sums give what each chunk adds to the state, which is then carried from
 * chunk to chunk in f64, and each chunk is filtered from its own start. Part of a chunk goes
 * through the same arithmetic, so the bits do not depend on how a signal is cut. */
#ifndef EPICYCLE_CPU_FILTERS_IIR_LINE_H
#define EPICYCLE_CPU_FILTERS_IIR_LINE_H

#include "cpu/filters/iir_kernels.h"
#include "cpu/filters/scalars.h"
#include "cpu/ops/kernels/move.h"

#define NARROW_BYTES 32 /* an instant of fewer leaves too many lanes empty */

typedef struct iir_line {
    const iir_kernels *kernels;
    const move_kernels *move;
    iir_cascade cascade;
    const double *scales;
    int64_t scalar_size, width; /* an instant has `width` scalars */
    int64_t chunk;              /* 0 without chunks */
    int64_t values;             /* in the step's state */
    int64_t group;              /* narrow lines or chunks that are filtered side by side */
    int64_t group_pitch;        /* in instants: room for so many, in whole vectors */

    /* A state has a row for each value, and for chunks twice as many rows of sums and then the
     * carried state. All of it is zero at rest, and its layout is the same for every instruction
     * set. */
    int64_t state_rows, state_pitch, state_bytes;
    int64_t spare_bytes;
} iir_line;

/* `chunk` is 0, or for narrow instants iir_chunk_length(). */
void iir_line_init(iir_line *self, cpu_isa isa, const epi_iir_step *iir, epi_type type,
                   int64_t width, int64_t chunk);
epi_status iir_line_prepare(iir_line *self, arena *owner, const epi_iir_step *iir);

/* `values` is the step's state: an instant for each value. NULL stands for zeros. `position` is
 * that of the next sample in its line. */
void iir_line_set_state(const iir_line *self, char *state, const void *values);
void iir_line_get_state(const iir_line *self, char *state, int64_t position, void *values);

/* Instants of one line. `in` and `out` may be the same. */
typedef struct iir_piece {
    const char *in;
    char *out;
    int64_t count;
    char *spare; /* `spare_bytes`, aligned to 64 bytes */
} iir_piece;

void iir_line_run(const iir_line *self, char *state, int64_t position, iir_piece piece);

/* Filters `lines` whole narrow lines side by side: at most a group. Those of `in` follow one
 * another. Each line of `out` has room for its last state after it, if `gives_state`. `states` has
 * each line's first, or is NULL. */
void iir_line_run_group(const iir_line *self, iir_piece piece, int64_t lines, const char *states,
                        bool gives_state);

/* For several threads, the three passes over whole chunks. `columns` has a column for each scalar
 * of an instant of each chunk, and `state_rows` rows. The first pass writes the sums there, the
 * second turns them into states, and the third filters from those. */
void iir_line_weigh_chunks(const iir_line *self, iir_rows columns, iir_piece piece);
void iir_line_carry_chunks(const iir_line *self, char *state, iir_rows columns, int64_t chunks);
void iir_line_filter_chunks(const iir_line *self, iir_rows columns, iir_piece piece);

#endif
