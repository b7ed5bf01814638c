/* A stage that has no transform is a list of passes. A pass is one kernel, launched for each box of
 * its indices; there are several boxes only where a binding or a 32-bit index cannot span them all.
 *
 * To add a kind of stage, such as one for a new link:
 *
 * 1. Write a gpu_stage_planner, and give it a row in stage_plan.c. It calls gpu_stage_add_pass for
 *    each kernel, sets the pass's members, and calls gpu_pass_fit.
 * 2. Describe each kernel with a gpu_pass_kind. Its `emit` writes the IR, and uses gpu_point (in
 *    steps.h) for the segments before and after the link.
 * 3. If the two segments have different indices, put one in GPU_OTHER_BOX, and set that box in
 *    `arrange`. Scratch and state are arrays, from gpu_steps_add_array. Coefficients are the table
 *    of the link's gpu_step.
 *
 * Compiling, binding, launching, explaining and freeing are done here for every kind. filters/fir.c
 * is a short example. */
#ifndef EPICYCLE_GPU_OPS_STAGE_H
#define EPICYCLE_GPU_OPS_STAGE_H

#include "gpu/ops/steps.h"
#include "gpu/runtime/grid.h"
#include "ir/traffic.h"

#define GPU_MAX_BOX ((int64_t)1 << 30) /* indices, so that 32 bits count them */

typedef struct gpu_pass gpu_pass;

typedef struct gpu_pass_kind {
    const char *name;
    size_t size;    /* of the kind's own struct, whose first member is the gpu_pass */
    int word_count; /* of its own parameters */

    void (*emit)(const gpu_pass *pass, gpu_step_writer *writer);
    /* Given the main box, it fills in the other box and the kind's words. It returns the number of
     * threads, which is at most 2^31. Planning calls it too, with a launch that has only `rows`. */
    int64_t (*arrange)(const gpu_pass *pass, const epi_launch *launch, gpu_box *boxes,
                       uint32_t *words);

    /* The rest may be NULL. */
    void (*adapt)(gpu_pass *pass); /* updates what depends on pass->box, as planning changes it */
    int64_t (*shared_bytes)(const gpu_pass *pass);
    /* The length of the next pass's dimension 0, if this one's is `rows` in a run. */
    int64_t (*next_rows)(const gpu_pass *pass, int64_t rows);
} gpu_pass_kind;

struct gpu_pass {
    const gpu_pass_kind *kind;
    gpu_steps steps;
    int64_t shape[EPI_MAX_DIMS]; /* of its indices */
    unsigned uncut;              /* a bit for each dimension that every box spans */
    int run;                     /* of its points */
    /* A power of two. Preparing halves it if the compiler allows the kernel fewer threads, so
     * scratch and state must not depend on it. */
    int group_size;
    bool is_minor;   /* it only combines partial results */
    bool joins_next; /* the next pass has the same boxes, and takes each one right after this */

    int64_t box[EPI_MAX_DIMS]; /* set by gpu_pass_fit */
    gpu_kernel *kernel;
    gpu_pass *next;
};

typedef struct gpu_stage {
    gpu_device *device;
    arena memory;
    gpu_pass *first;
    int64_t scratch_bytes, state_bytes;
} gpu_stage;

/* ---- Using a stage ---- */

/* Start from a stage that has only its device, and any scratch that is already taken. Release it
 * whether or not planning succeeds. Kernels take shapes and strides as parameters. */
epi_status gpu_stage_plan(gpu_stage *stage, const epi_problem *problem);
epi_status gpu_stage_prepare(gpu_stage *stage);
void gpu_stage_release(gpu_stage *stage);

/* `rows` are those of the first pass, before dimensions were merged. */
epi_status gpu_stage_run(const gpu_stage *stage, void *queue, const epi_launch *launch,
                         int64_t rows);

void gpu_stage_list_launches(const gpu_stage *stage, epi_launch_lister *list, void *user);
epi_status gpu_stage_explain(const gpu_stage *stage, int first_launch, uint32_t flags,
                             epi_text_writer *write, void *user);

/* The caller frees source->text. `traffic`, which may be NULL, is that of aligned data. */
epi_status gpu_pass_generate(const gpu_pass *pass, const gpu_caps *caps, gpu_source *source,
                             ir_traffic *traffic);

/* ---- Planning a kind of stage ---- */

/* `link` is the step that chose this planner. Links before it are inline, as are takes after it.
 * The planner may change the steps. */
typedef epi_status gpu_stage_planner(gpu_stage *stage, gpu_steps *steps, int link);
gpu_stage_planner gpu_plan_elementwise, gpu_plan_reduction, gpu_plan_scan, gpu_plan_top;
gpu_stage_planner gpu_plan_fir, gpu_plan_iir;

/* Appends a zeroed pass with a copy of the steps, a run of 1 and the usual group size. NULL if
 * memory runs out. */
void *gpu_stage_add_pass(gpu_stage *stage, const gpu_pass_kind *kind, const gpu_steps *steps,
                         const int64_t *shape);

/* Gives the offset of so many more bytes of scratch. */
int64_t gpu_stage_take_scratch(gpu_stage *stage, int64_t bytes);

/* The longest run whose held accesses take at most GPU_WIDEST_ACCESS bytes. */
int gpu_longest_run(const gpu_pass *pass);

/* Chooses the largest box within the device's limits, starting from pass->box if that is set, and
 * lays out the steps. */
epi_status gpu_pass_fit(gpu_pass *pass, const gpu_caps *caps);

/* ---- Emitting a pass ---- */

/* All are IR_U32: one of the kind's own words, the main box's count along dimension d, and the
 * thread's number in the whole launch. The last group may have threads past the end. */
ir_value gpu_pass_word(const gpu_pass *pass, ir_builder *builder, int word);
ir_value gpu_pass_count(ir_builder *builder, int d);
ir_value gpu_pass_thread(const gpu_pass *pass, ir_builder *builder);

/* The main box's points, in some of its dimensions, are numbered row-major. A run is one point.
 * These give their count, and set those dimensions of `index` from a number. */
int64_t gpu_count_points(const gpu_pass *pass, unsigned dimensions, const int64_t *count);
ir_value gpu_pass_points(const gpu_pass *pass, ir_builder *builder, unsigned dimensions);
void gpu_pass_spread(const gpu_pass *pass, unsigned dimensions, ir_value number, ir_value *index);

/* Sets the point's run, and which of its elements lie in the box, from its index. */
void gpu_pass_set_run(const gpu_pass *pass, gpu_point *point);

/* For a pass with one thread for each point: opens the block of the threads that have one. */
void gpu_pass_open_point(const gpu_pass *pass, gpu_point *point);

static inline unsigned gpu_all_dimensions(const gpu_pass *pass)
{
    return (1u << pass->steps.rank) - 1;
}

/* ---- Shared by stage.c and stage_plan.c ---- */

/* A kernel's words: these, a count for each dimension, the kind's words and then the steps'. */
enum { GPU_WORD_COUNTS = GPU_GRID_WORDS };

static inline int gpu_first_step_word(const gpu_pass *pass)
{
    return GPU_WORD_COUNTS + pass->steps.rank + pass->kind->word_count;
}

/* Arranges a launch of the first box of all the planned rows, and returns its threads. */
int64_t gpu_pass_first_boxes(const gpu_pass *pass, gpu_box *boxes, uint32_t *words);

#endif
