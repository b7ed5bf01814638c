/* A pipeline stage with transforms, run block by block in cache. */
#include "cpu/ops/fused.h"

#include <inttypes.h>

/* With the transform's tiles and twiddles, a block fits the first cache. */
#define BLOCK_BYTES (8 << 10)
#define MAX_CACHED_BYTES (4 << 20)
#define FEW_UNITS 8

static int first_axis(const epi_transform *transform)
{
    int first = transform->axes[0];
    for (int i = 1; i < transform->axis_count; i++) first = (int)min_i64(first, transform->axes[i]);
    return first;
}

static int64_t elements_between(const epi_step *value, int begin, int end)
{
    int64_t count = 1;
    for (int d = begin; d < end; d++) count *= value->shape[d];
    return count;
}

/* Describes `units` units of a value, packed. */
static void describe_block(const epi_step *value, int outer, int64_t units, int slot,
                           epi_step *step, epi_access *access)
{
    *step = (epi_step){.type = value->type, .rank = value->rank - outer + 1, .access = access};
    *access = (epi_access){slot, -1, .stored = value->type};
    int64_t stride = 1;
    for (int d = step->rank - 1; d >= 0; d--) {
        step->shape[d] = access->extent[d] = d ? value->shape[outer + d - 1] : units;
        access->stride[d] = stride;
        stride *= step->shape[d];
    }
}

/* Plans a stage's transform as a plain one, whose batch is a block. */
static epi_status init_block_transform(cpu_transform *made, arena *owner, const cpu_device *device,
                                       const epi_step *operand, const epi_step *result,
                                       int64_t units, bool in_place)
{
    epi_transform transform = *result->transform;
    int outer = first_axis(&transform);
    for (int i = 0; i < transform.axis_count; i++) transform.axes[i] -= outer - 1;
    epi_step load, store;
    epi_access in, out;
    describe_block(operand, outer, units, EPI_SLOT_IN, &load, &in);
    describe_block(result, outer, units, EPI_SLOT_OUT, &store, &out);
    epi_step middle = store;
    middle.transform = &transform;
    const epi_step *const steps[] = {&load, &middle, &store};
    return transform_init(
        made, owner, device,
        &(epi_problem){sizeof(epi_problem), COUNT_OF(steps), steps, in_place, .is_plain = true});
}

static epi_status init_transforms(fused_stage *self, arena *owner, const cpu_device *device,
                                  const epi_problem *problem, bool in_place)
{
    self->count = 0;
    for (int i = 0; i < problem->step_count; i++) {
        const epi_step *step = problem->steps[i];
        if (step->kind == EPI_STEP_TRANSFORM)
            TRY(init_block_transform(&self->transform[self->count++], owner, device,
                                     problem->steps[step->operand[0]], step, self->block_units,
                                     in_place));
    }
    return EPI_OK;
}

static bool init_filter(fused_stage *self, const epi_problem *problem, const epi_step *forward)
{
    int i = problem->step_count - 1;
    while (problem->steps[i]->kind != EPI_STEP_TRANSFORM) i--;
    const epi_step *inverse = problem->steps[i];
    return inverse != forward && first_axis(forward->transform) == forward->rank - 1 &&
           program_only_multiplies(self->code, 1) &&
           row_filter_init(&self->filter,
                           cpu_kernels_for(self->device->isa, epi_type_scalar(forward->type)),
                           self->unit_length[0], forward->transform->kind == EPI_R2C,
                           forward->transform->scale, inverse->transform->scale);
}

epi_status fused_init(fused_stage *self, arena *owner, const cpu_device *device,
                      const epi_problem *problem, int64_t *scratch_bytes)
{
    const epi_step *const *step = problem->steps;
    while ((*step)->kind != EPI_STEP_TRANSFORM) step++;
    const epi_step *result = *step, *operand = problem->steps[result->operand[0]];
    int outer = first_axis(result->transform);
    int64_t units = elements_between(result, 0, outer);
    self->device = device;
    self->one_thread = (cpu_device){device->isa, NULL};
    self->unit_length[0] = self->unit_length[2] = elements_between(operand, outer, operand->rank);
    self->unit_length[1] = elements_between(result, outer, result->rank);
    int64_t operand_bytes = self->unit_length[0] * epi_type_size(operand->type);
    int64_t result_bytes = self->unit_length[1] * epi_type_size(result->type);
    if (result_bytes > MAX_CACHED_BYTES && units < FEW_UNITS)
        return FAIL(EPI_ERROR_UNSUPPORTED,
                    "a few transforms of %" PRId64 " bytes each gain nothing from fusion on cpu",
                    result_bytes);

    /* Short transforms, which take a lane each, come in whole vectors. */
    int64_t fitting = max_i64(1, BLOCK_BYTES / result_bytes);
    self->block_units = min_i64(units, fitting > 4 ? round_up(fitting, MAX_LANES) : fitting);
    bool in_place = operand->type == result->type;
    TRY(init_transforms(self, owner, &self->one_thread, problem, in_place));
    TRY(program_create(owner, device, problem, self->unit_length[self->count], &self->code));

    double nanoseconds = program_nanoseconds(self->code);
    for (int i = 0; i < self->count; i++)
        nanoseconds +=
            transform_nanoseconds(&self->transform[i]) * (double)units / (double)self->block_units;
    self->workers = (int)min_i64(pool_workers(device->pool, nanoseconds), units);
    if (units == 1) TRY(init_transforms(self, owner, device, problem, in_place));
    self->filters = init_filter(self, problem, result);

    self->program_bytes = program_scratch_bytes(self->code, self->workers);
    self->result_offset = in_place ? 0 : round_up(self->block_units * operand_bytes, 64);
    self->scratch_offset = self->result_offset + round_up(self->block_units * result_bytes, 64);
    for (int i = 0; i < self->count; i++)
        self->worker_bytes =
            max_i64(self->worker_bytes, self->scratch_offset + self->transform[i].scratch_bytes);
    if (self->filters) {
        self->scratch_offset = round_up(self->block_units * operand_bytes, 64);
        self->worker_bytes = self->scratch_offset + self->filter.split.work_bytes;
    }
    *scratch_bytes = self->program_bytes + self->workers * self->worker_bytes;
    return EPI_OK;
}

epi_status fused_prepare(fused_stage *self, arena *owner)
{
    pool_prepare(self->device->pool, self->workers);
    if (self->filters) return row_filter_prepare(&self->filter, owner);
    for (int i = 0; i < self->count; i++) TRY(transform_prepare(&self->transform[i], owner));
    return EPI_OK;
}

typedef struct stage_run {
    const fused_stage *stage;
    char *memory; /* of worker 0 */
} stage_run;

/* Some units on their way from the first segment to the last. */
typedef struct block {
    program_worker *worker;
    int64_t first, units;
    char *memory; /* the worker's */
    lookahead *ahead;
} block;

static void transform_block(const fused_stage *self, const block *at, const void *in, void *out)
{
    char *spectrum = at->memory + self->result_offset;
    epi_ref slots[2] = {[EPI_SLOT_IN].memory = (void *)in, [EPI_SLOT_OUT].memory = out};
    epi_launch launch = {
        .slot = slots, .rows = at->units, .scratch = {at->memory, self->scratch_offset}};
    if (self->count == 2) {
        slots[EPI_SLOT_OUT].memory = spectrum;
        transform_run(&self->transform[0], &launch, at->ahead);
        const int64_t length = self->unit_length[1];
        slots[EPI_SLOT_IN].memory = (void *)program_run(at->worker, 1, at->first * length,
                                                        at->units * length, spectrum, spectrum);
        slots[EPI_SLOT_OUT].memory = out;
    }
    transform_run(&self->transform[self->count - 1], &launch, at->ahead);
}

static void filter_block(const fused_stage *self, const block *at, const char *in, char *out)
{
    const row_filter *filter = &self->filter;
    const int64_t pitch =
        filter->split.first.n * filter->split.second.n * complex_bytes(filter->kernels);
    for (int64_t i = 0; i < at->units; i++)
        row_filter_run(filter, in + i * pitch,
                       program_factors(at->worker, 1, (at->first + i) * self->unit_length[1]),
                       at->memory + self->scratch_offset, out + i * pitch, at->ahead);
}

static void run_units(void *user, program_worker *worker, int64_t begin, int64_t end, int index)
{
    const stage_run *run = user;
    const fused_stage *self = run->stage;
    const int64_t *length = self->unit_length;
    const int last = self->count;
    lookahead ahead = {0};
    block at = {worker, .memory = run->memory + index * self->worker_bytes};
    char *results = at.memory + (last == 1 ? self->result_offset : 0);
    for (at.first = begin; at.first < end; at.first += at.units) {
        at.units = min_i64(self->block_units, end - at.first);
        const int64_t next = at.first + at.units;
        lookahead_restart(&ahead);
        for (int i = 1; i <= last; i++)
            program_look_ahead(worker, i, at.first * length[i], at.units * length[i], &ahead);
        if (next < end)
            program_look_ahead(worker, 0, next * length[0],
                               min_i64(self->block_units, end - next) * length[0], &ahead);
        at.ahead = ahead.count ? &ahead : NULL;

        const int64_t first = at.first * length[last], count = at.units * length[last];
        char *target = program_target(worker, last, first, count);
        const void *in =
            program_run(worker, 0, at.first * length[0], at.units * length[0], NULL, at.memory);
        if (self->filters)
            filter_block(self, &at, in, target ? target : results);
        else
            transform_block(self, &at, in, target ? target : results);
        if (!target) program_run(worker, last, first, count, results, NULL);
    }
}

void fused_run(const fused_stage *self, const epi_launch *launch)
{
    char *scratch = slot_address(launch, SCRATCH_SLOT);
    program_execute(self->code, launch, scratch, self->workers, run_units,
                    &(stage_run){self, scratch + self->program_bytes});
}

void fused_explain(const fused_stage *self, epi_text_writer *write, void *user)
{
    write_text(write, user, "  fused in cache, %" PRId64 " at a time, on %d thread%s:\n",
               self->block_units, self->workers, self->workers == 1 ? "" : "s");
    if (self->filters) row_filter_explain(&self->filter, write, user);
    for (int i = 0; i < self->count && !self->filters; i++)
        transform_explain(&self->transform[i], write, user);
}
