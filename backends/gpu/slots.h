/* The work slots that all three modules put in their epi_driver. */
#ifndef EPICYCLE_GPU_SLOTS_H
#define EPICYCLE_GPU_SLOTS_H

#include "gpu/runtime/target.h"

/* Starts what a call has launched, in one submission, and gives the first failure of the two. */
static inline epi_status gpu_submit(gpu_queue *queue, epi_status launched)
{
    const gpu_target *target = queue->device->target;
    epi_status submitted = target->submit ? target->submit(queue) : EPI_OK;
    return launched != EPI_OK ? launched : submitted;
}

static inline epi_status gpu_exec_and_submit(const void *plan, void *queue,
                                             const epi_launch *launch)
{
    return gpu_submit(queue, gpu_exec(plan, queue, launch));
}

#define GPU_WORK_SLOTS                                                                             \
    .plan = gpu_plan, .prepare = gpu_prepare, .exec = gpu_exec_and_submit, .explain = gpu_explain, \
    .plan_destroy = gpu_plan_destroy, .launches = gpu_launches,                                    \
    .longest_direct_fir = gpu_longest_direct_fir, .state_bytes = gpu_state_bytes,                  \
    .schedule = gpu_schedule, .choices = gpu_choices, .planning_key = gpu_planning_key

#endif
