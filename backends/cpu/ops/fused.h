/* A pipeline stage with transforms. It goes through memory once, a block of whole transforms at a
 * time: the stage's program makes their operands in cache, and takes their results from there. */
#ifndef EPICYCLE_CPU_OPS_FUSED_H
#define EPICYCLE_CPU_OPS_FUSED_H

#include "cpu/fft/row_filter.h"
#include "cpu/fft/transform.h"
#include "cpu/ops/program.h"

#define MAX_STAGE_TRANSFORMS 2

typedef struct fused_stage {
    const cpu_device *device;
    cpu_device one_thread; /* for the transforms, where workers take blocks of their own */
    program *code;
    int count;
    cpu_transform transform[MAX_STAGE_TRANSFORMS]; /* of a block */
    bool filters; /* `filter` then stands for both transforms and the segment between them */
    row_filter filter;
    /* A unit is the dimensions from the first transformed one on. Its elements, by segment: */
    int64_t unit_length[MAX_STAGE_TRANSFORMS + 1];
    int64_t block_units;
    int workers;
    /* Each worker has the operand, then the result unless that replaces it, then the transforms'
     * scratch. */
    int64_t program_bytes, result_offset, scratch_offset, worker_bytes;
} fused_stage;

epi_status fused_init(fused_stage *self, arena *owner, const cpu_device *device,
                      const epi_problem *problem, int64_t *scratch_bytes);
epi_status fused_prepare(fused_stage *self, arena *owner);
void fused_run(const fused_stage *self, const epi_launch *launch);
void fused_explain(const fused_stage *self, epi_text_writer *write, void *user);

#endif
