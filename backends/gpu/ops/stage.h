/* Runs a problem that has no transform: one kernel for its element-wise steps and the first level
 * of its reductions, and one more for each further level. */
#ifndef EPICYCLE_GPU_OPS_STAGE_H
#define EPICYCLE_GPU_OPS_STAGE_H

#include "gpu/ops/steps.h"

#define GPU_MAX_LEVELS 16
#define GPU_MAX_BOX ((int64_t)1 << 29) /* in elements and in bytes, so that 32 bits index a box */

/* The most terms that a thread adds one after another. It bounds each thread's loop, and the error
 * of a sum grows with it, and then with the depth of a tree. */
#define GPU_SERIAL_TERMS 16

/* The words of a level's parameters. Its steps' come after a count for each dimension. */
enum {
    STAGE_WORD_OUTPUTS, /* of the box: results of a reduction, or else runs */
    STAGE_WORD_TERMS,   /* of each result */
    STAGE_WORD_CHUNKS,
    STAGE_WORD_LANE_BITS,
    STAGE_WORD_LANE_SHIFT,
    STAGE_WORD_OUTPUT_SHIFT,
    STAGE_WORD_COUNTS
};

/* The index space is cut into boxes, one for each launch. In a reduction each result's terms in a
 * box are cut into chunks; a chunk is shared among 2^lane_bits threads of one group, and gives one
 * partial result. Those are the next level's terms, until there is just one. */
typedef struct stage_level {
    gpu_steps steps;
    int64_t shape[EPI_MAX_DIMS], box[EPI_MAX_DIMS];
    unsigned reduced; /* a bit for each dimension; 0 in element-wise work */
    bool is_scan;     /* one thread takes each line, and has its running sum at every index */
    bool lanes_first; /* neighbouring threads take neighbouring terms, not neighbouring results */
    bool may_be_wide; /* its accesses, where the data's alignment allows */
    int run, lane_bits, group_size, shared_bytes;
    gpu_kernel *kernel;
} stage_level;

typedef struct gpu_stage {
    gpu_device *device;
    arena memory;
    int level_count;
    stage_level level[GPU_MAX_LEVELS];
    int64_t scratch_bytes;
} gpu_stage;

/* Beyond a stage's forms, the problem may have a GPU_STEP_INDEX, reductions of integers, and one
 * EPI_OP_CUMSUM along a short last dimension, as a reduction that keeps its shape. Kernels take
 * shapes and strides as parameters, and with `any_scale` scales and roundings too. The stage's
 * arena must be set. Release the stage whether or not this succeeds. */
epi_status gpu_stage_plan(gpu_device *device, const epi_problem *problem, bool any_scale,
                          gpu_stage *stage);
epi_status gpu_stage_prepare(gpu_stage *stage);
epi_status gpu_stage_run(const gpu_stage *stage, void *queue, const epi_launch *launch);
epi_status gpu_stage_explain(const gpu_stage *stage, int first_launch, uint32_t flags,
                             epi_text_writer *write, void *user);
void gpu_stage_list_launches(const gpu_stage *stage, bool first_is_pass, epi_launch_lister *list,
                             void *user);
void gpu_stage_release(gpu_stage *stage);

static inline int64_t gpu_box_bytes(const gpu_caps *caps)
{
    return min_i64(caps->binding_bytes, GPU_MAX_BOX);
}

/* ---- Shared by the stage's own files ---- */

/* The caller frees source->text. */
epi_status stage_generate(const stage_level *level, const gpu_caps *caps, gpu_source *source);

typedef struct stage_work {
    int64_t outputs, terms, chunks, groups;
} stage_work;

stage_work stage_work_of(const stage_level *level, const int64_t *count);

static inline bool is_reduced(const stage_level *level, int d)
{
    return level->reduced >> d & 1;
}

/* The dimension along which partial results are stored. */
static inline int last_reduced(const stage_level *level)
{
    return 31 - __builtin_clz(level->reduced);
}

#endif
