/* How the threads of a reduction or a scan share its lines of terms.
 *
 * A line is the terms of one result, within a box. It is cut into chunks, and each chunk is shared
 * among 2^lane_bits threads of one group, its lanes. They take neighbouring points, each a batch at
 * a time. The order of additions depends only on the plan. */
#ifndef EPICYCLE_GPU_OPS_LINES_H
#define EPICYCLE_GPU_OPS_LINES_H

#include "gpu/ops/stage.h"
#include "gpu/ops/totals.h"

#define MOST_SERIAL_POINTS 4096 /* of a lane, which keeps its loops short */

typedef struct line_layout {
    gpu_reducers reducers;
    unsigned along;   /* a bit for each dimension of a line */
    bool lanes_first; /* neighbouring threads take neighbouring terms, not neighbouring lines */
    int lane_bits;
    int64_t chunk; /* in points */
    int64_t binding_bytes;
} line_layout;

typedef struct line_pass {
    gpu_pass pass;
    line_layout lines;
    gpu_step *source;   /* records that are the terms; NULL where the steps give them */
    gpu_step *partials; /* a record for each chunk */
    /* Non-zero in a scan: each box starts its partials again, from this one. */
    int first_partial;
} line_pass;

enum { LINE_WORD_CHUNK, LINE_WORD_CHUNKS, LINE_WORD_LANE_BITS, LINE_WORD_PITCH, LINE_WORDS };

/* ---- Planning ---- */

/* Chooses the run, up to `longest_run`, and the lanes, up to the group's size. */
void lines_share(line_pass *self, const gpu_caps *caps, int longest_run);

/* Gives the partials this shape, and returns their bytes. */
int64_t lines_pack_partials(const line_pass *self, const int64_t *shape);

/* The most points that one lane may take of these steps. */
int64_t lines_serial_limit(const line_pass *self);

/* `more` are the iterations that each element takes besides those of inline links. */
epi_status lines_check_iterations(const line_pass *self, const gpu_caps *caps, int64_t more);

static inline int64_t lines_terms(const line_pass *self, const int64_t *count)
{
    return gpu_count_points(&self->pass, self->lines.along, count);
}

static inline int64_t lines_count(const line_pass *self, const int64_t *count)
{
    return gpu_count_points(&self->pass, ~self->lines.along, count);
}

static inline int64_t lines_chunks(const line_pass *self, const int64_t *count)
{
    return divide_up(lines_terms(self, count), self->lines.chunk);
}

/* Fills the words, and returns the threads. */
int64_t lines_arrange(const line_pass *self, const gpu_box *box, int64_t chunks, uint32_t *words);

/* A pass that leaves each chunk's total in `partials`, or else stores the results. */
extern const gpu_pass_kind reduction_pass;

/* ---- Emitting ---- */

typedef struct line_thread {
    gpu_lanes lanes;
    ir_value lane_count;
    ir_value exists; /* false past the last chunk of the last line, where `end` is 0 */
    ir_value chunk, first, end;
    ir_value index[EPI_MAX_DIMS]; /* of the line */
} line_thread;

line_thread lines_locate(const line_pass *self, ir_builder *builder);

/* Sets the point to a term of the thread's line. It exists if the term is in the chunk. */
void lines_place(const line_pass *self, const line_thread *thread, const gpu_step_writer *writer,
                 ir_value term, gpu_point *point);

#endif
