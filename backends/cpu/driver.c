/* The cpu backend's driver table, and its plans. */
#include "cpu/fft/tuning.h"
#include "cpu/ops/fused.h"
#include "cpu/ops/operations.h"

#include <stdlib.h>

epi_driver_entry epi_cpu_driver;

typedef struct cpu_plan {
    enum { PLAIN_TRANSFORM, STAGE_WITH_TRANSFORMS, STAGE_WITHOUT } kind;
    const cpu_device *device;
    arena memory;
    union {
        cpu_transform transform;
        fused_stage fused;
        program_plan program;
    };
} cpu_plan;

static void plan_destroy(void *handle)
{
    cpu_plan *self = handle;
    arena_free(&self->memory);
    free(self);
}

static bool can_run(const epi_problem *problem, int index)
{
    const epi_step *step = problem->steps[index];
    if (step->kind == EPI_STEP_LOAD) return step->access->padding <= EPI_PAD_MIRROR;
    if (step->kind != EPI_STEP_REDUCE) return step->kind <= EPI_STEP_OP;
    const epi_step *next = problem->steps[index + 1];
    return next->kind == EPI_STEP_STORE && next->operand[0] == index &&
           epi_type_is_float(problem->steps[step->operand[0]]->type) &&
           (step->op == EPI_OP_SUM || step->op == EPI_OP_REDUCE_MIN ||
            step->op == EPI_OP_REDUCE_MAX);
}

static epi_status init_plan(cpu_plan *self, const epi_problem *problem, int64_t *scratch_bytes)
{
    if (problem->is_plain) {
        self->kind = PLAIN_TRANSFORM;
        TRY(transform_init(&self->transform, &self->memory, self->device, problem));
        *scratch_bytes = self->transform.scratch_bytes;
        return EPI_OK;
    }
    for (int i = 0; i < problem->step_count; i++)
        if (!can_run(problem, i))
            return FAIL(EPI_ERROR_UNSUPPORTED, "cpu cannot run step %d of this stage", i);
    if (has_transform(problem)) {
        self->kind = STAGE_WITH_TRANSFORMS;
        return fused_init(&self->fused, &self->memory, self->device, problem, scratch_bytes);
    }
    self->kind = STAGE_WITHOUT;
    return program_plan_init(&self->program, &self->memory, self->device, problem, scratch_bytes);
}

static epi_status plan(void *device, const epi_problem *problem, void **handle,
                       int64_t *scratch_bytes)
{
    cpu_plan *self = calloc(1, sizeof *self);
    if (!self) return FAIL(EPI_ERROR_MEMORY, "out of host memory for a plan");
    self->device = device;
    epi_status status = init_plan(self, problem, scratch_bytes);
    if (status == EPI_OK)
        *handle = self;
    else
        plan_destroy(self);
    return status;
}

static epi_status prepare(void *handle)
{
    cpu_plan *self = handle;
    switch (self->kind) {
    case PLAIN_TRANSFORM: return transform_prepare(&self->transform, &self->memory);
    case STAGE_WITH_TRANSFORMS: return fused_prepare(&self->fused, &self->memory);
    case STAGE_WITHOUT: pool_prepare(self->device->pool, self->program.workers); break;
    }
    return EPI_OK;
}

static epi_status exec(const void *handle, void *queue, const epi_launch *launch)
{
    (void)queue;
    const cpu_plan *self = handle;
    switch (self->kind) {
    case PLAIN_TRANSFORM: transform_run(&self->transform, launch, NULL); break;
    case STAGE_WITH_TRANSFORMS: fused_run(&self->fused, launch); break;
    case STAGE_WITHOUT: program_plan_exec(&self->program, launch); break;
    }
    return EPI_OK;
}

static epi_status explain(const void *handle, uint32_t flags, epi_text_writer *write, void *user)
{
    (void)flags;
    const cpu_plan *self = handle;
    switch (self->kind) {
    case PLAIN_TRANSFORM: transform_explain(&self->transform, write, user); break;
    case STAGE_WITH_TRANSFORMS: fused_explain(&self->fused, write, user); break;
    case STAGE_WITHOUT:
        write_text(write, user, "  fused in cache, with %s, on %d thread%s\n",
                   cpu_isa_name(self->device->isa), self->program.workers,
                   self->program.workers == 1 ? "" : "s");
        break;
    }
    return EPI_OK;
}

static void schedule(const void *handle, epi_schedule *chosen)
{
    const cpu_plan *self = handle;
    for (int i = 0; self->kind == PLAIN_TRANSFORM && i < self->transform.axes.count; i++)
        line_pass_report(&self->transform.pass[i], chosen);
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
        .schedule = schedule,
        .choices = cpu_choices,
        .planning_key = cpu_planning_key,
    };
    support_init(services);
    return &table;
}
