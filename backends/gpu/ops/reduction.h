/* Lets a transform's kernel start final reductions, which a stage's passes then finish. */
#ifndef EPICYCLE_GPU_OPS_REDUCTION_H
#define EPICYCLE_GPU_OPS_REDUCTION_H

#include "gpu/ops/stage.h"

/* Adds passes that merge the records of `partials`, an array of the steps, and store the results.
 */
epi_status gpu_plan_merging(gpu_stage *stage, const gpu_steps *steps, const gpu_step *partials);

#endif
