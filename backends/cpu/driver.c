/* The cpu backend's driver table, and its plans. */
#include "cpu/operations.h"
#include "cpu/transform.h"

#include <stdlib.h>

epi_driver_entry epi_cpu_driver;

typedef struct cpu_plan {
    arena memory;
    cpu_transform transform;
} cpu_plan;

static void plan_destroy(void *handle)
{
    cpu_plan *self = handle;
    arena_free(&self->memory);
    free(self);
}

static epi_status plan(void *device, const epi_problem *problem, void **handle,
                       int64_t *scratch_bytes)
{
    if (!problem->is_plain) return FAIL(EPI_ERROR_UNSUPPORTED, "cpu does not fuse these steps");
    cpu_plan *self = calloc(1, sizeof *self);
    if (!self) return FAIL(EPI_ERROR_MEMORY, "out of host memory for a plan");
    epi_status status = transform_init(&self->transform, &self->memory, device, problem);
    if (status != EPI_OK) {
        plan_destroy(self);
        return status;
    }
    *handle = self;
    *scratch_bytes = self->transform.scratch_bytes;
    return EPI_OK;
}

static epi_status prepare(void *handle)
{
    cpu_plan *self = handle;
    return transform_prepare(&self->transform, &self->memory);
}

static epi_status exec(const void *handle, void *queue, const epi_launch *launch)
{
    (void)queue;
    const cpu_plan *self = handle;
    transform_run(&self->transform, launch);
    return EPI_OK;
}

static epi_status explain(const void *handle, uint32_t flags, epi_text_writer *write, void *user)
{
    (void)flags;
    const cpu_plan *self = handle;
    transform_explain(&self->transform, write, user);
    return EPI_OK;
}

const epi_driver *epi_cpu_driver(const epi_services *services)
{
    static const epi_driver table = {
        .abi = EPI_DRIVER_ABI,
        .size = sizeof table,
        .device_count = cpu_device_count,
        .device_info = cpu_device_info,
        .device_open = cpu_device_open,
        .device_close = cpu_device_close,
        .plan = plan,
        .prepare = prepare,
        .exec = exec,
        .explain = explain,
        .plan_destroy = plan_destroy,
        .signal = cpu_signal,
    };
    support_init(services);
    return &table;
}
