/* A direct FIR filter or resampler, in one launch.
 *
 * Result j has its centre at j * down + offset = newest * up + phase. Its term t is
 * x[newest - t] * h[phase + t * up], so no stuffed zero is stored or multiplied. Terms are added in
 * the order of t, whatever the result's place in the launch.
 *
 * The results are in the main box, and the samples in the other. */
#ifndef EPICYCLE_GPU_FILTERS_FIR_H
#define EPICYCLE_GPU_FILTERS_FIR_H

#include "gpu/ops/stage.h"
#include "gpu/ops/totals.h"

#define FIR_BLOCK 32 /* terms that are added plainly; sums of blocks are compensated */
#define FIR_BANKS 32

typedef struct fir_pass {
    gpu_pass pass;
    int link, axis;
    epi_fir_step fir;
    /* A phase up to last_phase has terms 0 to last_term, and a later one has one fewer. */
    int64_t last_term, last_phase;
    gpu_reducers sum;
    bool fuses;
    bool is_wide; /* centres need 64 bits */

    /* A group takes a tile of one line, and each thread so many of its results. If this is 0, the
     * threads take the box's results in row-major order. */
    int per_thread;
    int window;     /* the samples of a tile that shared memory holds; 0 if it holds none */
    int load_batch; /* of those */
    bool is_padded; /* in shared memory, because `down` would make the threads share banks */
} fir_pass;

enum {
    FIR_WORD_DOWN,
    FIR_WORD_NEWEST, /* of the box's first result, in the other box */
    FIR_WORD_SAMPLES,
    FIR_WORD_LAST_TERM,
    FIR_WORD_UP,
    FIR_WORD_PHASE,
    FIR_WORD_LAST_PHASE,
    FIR_WORD_RESOLUTION,
    FIR_WORDS
};

static inline int fir_shared_length(const fir_pass *self)
{
    return self->window + (self->is_padded ? self->window / FIR_BANKS : 0);
}

void fir_emit(const gpu_pass *pass, gpu_step_writer *writer);

#endif
