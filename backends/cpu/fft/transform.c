/* A transform over any axes, as one pass over memory for each. */
#include "cpu/fft/transform.h"

#include <inttypes.h>
#include <math.h>

static int64_t value_size(const epi_step *value, epi_type precision)
{
    int64_t bytes = epi_type_size(precision) * (epi_type_is_complex(value->type) ? 2 : 1);
    for (int d = 0; d < value->rank; d++) bytes *= value->shape[d];
    return bytes;
}

epi_status transform_init(cpu_transform *self, arena *owner, const cpu_device *device,
                          const epi_problem *problem)
{
    split_axes(problem, 1, &self->axes);
    self->pass = arena_alloc(owner, (size_t)self->axes.count * sizeof *self->pass);
    if (!self->pass) return EPI_ERROR_MEMORY;
    int64_t data_bytes = value_size(problem->steps[1], self->axes.pass[0].precision), most = 0;
    for (int i = 0; i < self->axes.count; i++) {
        line_pass *pass = &self->pass[i];
        line_pass_init(pass, device, &self->axes.pass[i], problem->schedule,
                       max_i64(0, data_bytes - self->axes.scratch_bytes));
        if (isinf(pass->cost))
            return FAIL(EPI_ERROR_LIMIT, "cpu cannot transform an axis as long as %" PRId64,
                        self->axes.pass[i].n);
        most = max_i64(most, pass->scratch_bytes);
    }
    self->scratch_bytes = self->axes.scratch_bytes + most;
    return EPI_OK;
}

double transform_nanoseconds(const cpu_transform *self)
{
    double cost = 0;
    for (int i = 0; i < self->axes.count; i++) cost += self->pass[i].cost;
    return cost / CYCLES_A_NANOSECOND;
}

epi_status transform_prepare(cpu_transform *self, arena *owner)
{
    for (int i = 0; i < self->axes.count; i++) TRY(line_pass_prepare(&self->pass[i], owner));
    return EPI_OK;
}

void transform_run(const cpu_transform *self, const epi_launch *launch, lookahead *ahead)
{
    char *work = slot_address(launch, SCRATCH_SLOT) + self->axes.scratch_bytes;
    for (int i = 0; i < self->axes.count; i++) line_pass_run(&self->pass[i], launch, work, ahead);
}

void transform_explain(const cpu_transform *self, epi_text_writer *write, void *user)
{
    for (int i = 0; i < self->axes.count; i++) {
        const axis_spec *axis = &self->axes.pass[i];
        write_text(write, user, "  pass %d of %d, axis %d of length %" PRId64 ": ", i + 1,
                   self->axes.count, axis->axis - 1, axis->n);
        line_pass_explain(&self->pass[i], write, user);
    }
}
