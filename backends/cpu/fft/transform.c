/* A transform over any axes, as one pass over memory for each. */
#include "cpu/fft/transform.h"

#include <inttypes.h>
#include <stdlib.h>

static int64_t value_size(const epi_step *value, epi_type precision)
{
    int64_t bytes = epi_type_size(precision) * (epi_type_is_complex(value->type) ? 2 : 1);
    for (int d = 0; d < value->rank; d++) bytes *= value->shape[d];
    return bytes;
}

static bool interleaves_batch(const axis_spec *pass)
{
    return pass->lines[0] > 1 && pass->rank < EPI_MAX_DIMS &&
           (llabs(pass->source.stride[0]) < llabs(pass->source.stride[pass->axis]) ||
            llabs(pass->target.stride[0]) < llabs(pass->target.stride[pass->axis]));
}

/* Moves the batch to a dimension of its own, which can then merge with its neighbours. */
static void fix_batch(axis_spec *pass)
{
    const int d = pass->rank++;
    pass->lines[d] = pass->lines[0];
    pass->source.stride[d] = pass->source.stride[0];
    pass->target.stride[d] = pass->target.stride[0];
    pass->lines[0] = 1;
}

static epi_status plan_passes(cpu_transform *self, arena *owner, const cpu_device *device,
                              const epi_problem *problem, const axis_passes *axes)
{
    self->pass = arena_alloc(owner, (size_t)axes->count * sizeof *self->pass);
    if (!self->pass) return EPI_ERROR_MEMORY;
    const int64_t data_bytes = value_size(problem->steps[1], axes->pass[0].precision);
    for (int i = 0; i < axes->count; i++) {
        TRY(line_pass_init(&self->pass[i], device, &axes->pass[i], problem->schedule,
                           max_i64(0, data_bytes - axes->scratch_bytes)));
        self->axis[i] = axes->pass[i].axis - 1;
        self->length[i] = axes->pass[i].n;
        self->scratch_bytes =
            max_i64(self->scratch_bytes, axes->scratch_bytes + self->pass[i].scratch_bytes);
    }
    return EPI_OK;
}

epi_status transform_init(cpu_transform *self, arena *owner, const cpu_device *device,
                          const epi_problem *problem)
{
    /* It is too large for a small thread's stack. */
    axis_passes *axes = malloc(sizeof *axes);
    if (!axes) return FAIL(EPI_ERROR_MEMORY, "out of host memory for a plan");
    split_axes(problem, 1, axes);
    *self = (cpu_transform){axes->count, .rows = problem->steps[1]->shape[0],
                            .between_bytes = axes->scratch_bytes};
    epi_status status = plan_passes(self, owner, device, problem, axes);
    bool interleaves = false;
    for (int i = 0; i < axes->count; i++) interleaves |= interleaves_batch(&axes->pass[i]);
    if (status == EPI_OK && interleaves) {
        self->partial = self->pass;
        for (int i = 0; i < axes->count; i++) fix_batch(&axes->pass[i]);
        status = plan_passes(self, owner, device, problem, axes);
    }
    free(axes);
    return status;
}

double transform_nanoseconds(const cpu_transform *self)
{
    double cost = 0;
    for (int i = 0; i < self->count; i++) cost += self->pass[i].cost;
    return cost / CYCLES_A_NANOSECOND;
}

epi_status transform_prepare(cpu_transform *self, arena *owner)
{
    for (int i = 0; i < self->count; i++) {
        const int64_t before = owner->taken_bytes;
        TRY(line_pass_prepare(&self->pass[i], owner));
        if (self->partial) TRY(line_pass_prepare(&self->partial[i], owner));
        self->table_bytes[i] = owner->taken_bytes - before;
    }
    return EPI_OK;
}

void transform_run(const cpu_transform *self, const epi_launch *launch, lookahead *ahead)
{
    char *work = slot_address(launch, SCRATCH_SLOT) + self->between_bytes;
    const line_pass *passes = self->pass;
    epi_launch whole;
    if (self->partial && launch->rows < self->rows) {
        passes = self->partial;
    } else if (self->partial) {
        whole = *launch;
        whole.rows = 1;
        launch = &whole;
    }
    for (int i = 0; i < self->count; i++) line_pass_run(&passes[i], launch, work, ahead);
}

void transform_explain(const cpu_transform *self, epi_text_writer *write, void *user)
{
    for (int i = 0; i < self->count; i++) {
        write_text(write, user, "  pass %d of %d, axis %d of length %" PRId64 ": ", i + 1,
                   self->count, self->axis[i], self->length[i]);
        line_pass_explain(&self->pass[i], write, user);
    }
}

void transform_launches(const cpu_transform *self, epi_launch_lister *list, void *user)
{
    for (int i = 0; i < self->count; i++)
        list(user, &(epi_launch_info){sizeof(epi_launch_info), .is_pass = true,
                                      .threads = self->pass[i].workers, .groups = 1,
                                      .table_bytes = self->table_bytes[i], .repeats = 1});
}
