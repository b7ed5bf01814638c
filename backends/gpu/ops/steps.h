/* The steps of a problem other than its transforms, as part of a kernel: loads, constants,
 * operations and stores, with the buffers and parameters that they need.
 *
 * A launch covers a box of indices, and a kernel counts its indices from that box's corner. */
#ifndef EPICYCLE_GPU_OPS_STEPS_H
#define EPICYCLE_GPU_OPS_STEPS_H

#include "common/axes.h"
#include "gpu/runtime/target.h"
#include "ir/ir.h"

#define GPU_MAX_RUN 8 /* neighbouring elements that a thread takes at once */

/* A kind of step for the GPU drivers' own use: sum(index[d] * access->stride[d]), as i32 or i64. */
#define GPU_STEP_INDEX ((epi_step_kind)64)

/* A count may pass a step's shape, which then limits it. */
typedef struct gpu_box {
    int64_t first[EPI_MAX_DIMS], count[EPI_MAX_DIMS];
} gpu_box;

typedef struct gpu_step {
    epi_step step;
    epi_access access; /* its slot may be SCRATCH_SLOT */
    int64_t offset;    /* in bytes, from the slot's reference */
    unsigned padded;   /* a bit for each dimension in which a position may leave the extent */
    bool is_result;    /* it stores a reduction */
    bool by_address;
    int run;          /* of its accesses; 0 for the launch's own */
    int buffer, word; /* counted from the first of the steps' own */
} gpu_step;

typedef struct gpu_steps {
    gpu_step *step; /* all of the problem's */
    int first, end; /* those that the kernel holds */
    int rank;
    bool any_layout;      /* strides and extents are parameters, not constants */
    bool any_scale;       /* and so are operations' scales and roundings */
    bool loads_are_apart; /* from all that the kernel writes */

    /* Set by gpu_steps_lay_out. */
    bool wide; /* offsets need 64 bits */
    int buffer_count, word_count;
} gpu_steps;

/* ---- Planning and launching ---- */

epi_status gpu_steps_init(gpu_steps *steps, arena *owner, const epi_problem *problem, int first,
                          int end);

/* The most bytes that the step's binding spans in a box of these counts, wherever it lies: 0 if it
 * has none. The second is the greatest of all the steps'. */
int64_t gpu_step_span(const gpu_step *step, const int64_t *count);
int64_t gpu_steps_span(const gpu_steps *steps, const int64_t *count);

/* Numbers buffers and words, for boxes of up to these counts. A buffer whose span passes
 * caps->binding_bytes is passed by address. */
void gpu_steps_lay_out(gpu_steps *steps, const gpu_caps *caps, const int64_t *count);

/* Fills the steps' own buffers and words. Reductions are stored to the box `results`, which may be
 * NULL if there are none. */
void gpu_steps_bind(const gpu_steps *steps, const epi_launch *launch, const gpu_box *box,
                    const gpu_box *results, int run, gpu_binding *buffers, uint32_t *words);

/* Whether the launch that has these words is fit for GPU_ALIGNED in steps `first` to `end`. */
bool gpu_steps_are_aligned(const gpu_steps *steps, const uint32_t *words, int first, int end);

/* ---- Writing a kernel ---- */

/* Whether a complex element, or a run of elements, is moved in one access. */
typedef enum gpu_alignment {
    GPU_ALIGNED_IF_POSSIBLE, /* each access asks a parameter, in a branch of its own */
    GPU_ALIGNED,
    GPU_UNALIGNED
} gpu_alignment;

typedef struct gpu_step_writer {
    const gpu_steps *steps;
    ir_builder *builder;
    int first_buffer, first_word;
    gpu_alignment alignment; /* may be changed between uses */
} gpu_step_writer;

/* Makes the steps' buffers, as the builder's next ones. */
gpu_step_writer gpu_steps_open(const gpu_steps *steps, ir_builder *builder, int first_word);

/* The steps at one index, which must lie in their shape. Zero it, fill in the first members, and
 * use it within one block of the IR. Each step is emitted once, when it is first needed. */
typedef struct gpu_point {
    const gpu_step_writer *writer;
    ir_value index[EPI_MAX_DIMS]; /* of any integer type; NULL is 0 */
    /* More than 1: a power of two of elements along the last dimension, from an index that is a
     * multiple of it, of which the first `live` exist. */
    int run;
    ir_value live;

    ir_complex value[EPI_MAX_STAGE_STEPS][GPU_MAX_RUN];
} gpu_point;

/* Real values have no `im`. Give a transform's or a reduction's value before what needs it. */
void gpu_point_give(gpu_point *point, int step, ir_complex value);
ir_complex gpu_point_value(gpu_point *point, int step);

/* Emits every store but those of reductions, or just those. */
void gpu_point_store(gpu_point *point);
void gpu_point_store_results(gpu_point *point);

#endif
