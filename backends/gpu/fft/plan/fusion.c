/* Plans how the steps of a pipeline's stage ride on its transforms' first and last launches. */
#include "gpu/fft/emit/kernel.h"

#include <inttypes.h>
#include <string.h>

#define MOST_TURNS 32       /* a sum's error grows with the terms that it takes in a row */
#define POINTS_A_UNIT 16384 /* keep one compute unit busy */

epi_status fft_find_transforms(fft_schedule *schedule)
{
    const epi_problem *problem = schedule->problem;
    for (int i = 0; i < problem->step_count; i++) {
        const epi_step *step = problem->steps[i];
        if (step->kind == EPI_STEP_TRANSFORM) {
            if (!schedule->transform[FFT_SOURCE]) schedule->transform[FFT_SOURCE] = i;
            schedule->transform[FFT_TARGET] = i;
        }
        for (int d = 0; d < step->rank; d++)
            schedule->box.count[d] = max_i64(schedule->box.count[d], step->shape[d]);
    }
    return EPI_OK;
}

/* The longest dimension, the last launch's axis apart, that every reduction covers; else -1. */
static int shared_dimension(const fft_schedule *schedule, const epi_step *value)
{
    const fft_partials *partials = &schedule->partials;
    int axis = schedule->pass[schedule->axis_pass_count - 1].spec.axis, best = -1;
    for (int d = 0; d < value->rank; d++) {
        bool shared = d != axis && value->shape[d] > (best < 0 ? 1 : value->shape[best]);
        for (int i = 0; i < partials->count; i++)
            shared &= schedule->problem->steps[partials->step[i]]->shape[d] == 1;
        if (shared) best = d;
    }
    return best;
}

static epi_status describe_rest(fft_schedule *schedule)
{
    fft_partials *partials = &schedule->partials;
    struct {
        epi_access access[FFT_MAX_REDUCTIONS][2];
        epi_step step[FFT_MAX_REDUCTIONS][3];
        const epi_step *list[3 * FFT_MAX_REDUCTIONS];
    } *rest = arena_alloc(&schedule->memory, sizeof *rest);
    if (!rest) return EPI_ERROR_MEMORY;

    for (int i = 0; i < partials->count; i++) {
        const epi_step *const *given = schedule->problem->steps + partials->step[i];
        epi_access *access = rest->access[i];
        epi_step *step = rest->step[i];
        access[0] = (epi_access){2 * i, -1, .stored = given[0]->type};
        memcpy(access[0].stride, partials->stride, sizeof partials->stride);
        memcpy(access[0].extent, partials->shape, sizeof partials->shape);
        access[1] = *given[1]->access;
        access[1].slot = 2 * i + 1;

        step[0] = (epi_step){EPI_STEP_LOAD, given[0]->type, given[0]->rank, .access = &access[0]};
        memcpy(step[0].shape, partials->shape, sizeof partials->shape);
        for (int j = 1; j < 3; j++) {
            step[j] = *given[j - 1];
            step[j].operand[0] = 3 * i + j - 1;
        }
        step[2].access = &access[1];
        for (int j = 0; j < 3; j++) rest->list[3 * i + j] = &step[j];
    }
    partials->rest = (epi_problem){sizeof(epi_problem), 3 * partials->count, .steps = rest->list};
    return EPI_OK;
}

epi_status fft_plan_partials(fft_schedule *schedule)
{
    const epi_problem *problem = schedule->problem;
    fft_partials *partials = &schedule->partials;
    for (int i = 0; i < problem->step_count; i++) {
        if (problem->steps[i]->kind != EPI_STEP_REDUCE) continue;
        if (partials->count == FFT_MAX_REDUCTIONS)
            return FAIL(EPI_ERROR_UNSUPPORTED, "too many reductions to fuse with a transform");
        partials->step[partials->count++] = i;
    }
    if (partials->count == 0) return EPI_OK;

    const epi_step *value = problem->steps[schedule->transform[FFT_TARGET]];
    partials->dimension = shared_dimension(schedule, value);
    if (partials->dimension < 0)
        return FAIL(EPI_ERROR_UNSUPPORTED, "reductions are fused with a transform only where they "
                                           "share a dimension that runs across its lines");
    int64_t elements = 1, length = value->shape[partials->dimension];
    for (int d = 0; d < value->rank; d++) elements *= value->shape[d];
    int64_t turns = elements / (POINTS_A_UNIT * (int64_t)schedule->caps.compute_units);
    turns = max_i64(min_i64(min_i64(turns, MOST_TURNS), length / 2), 1);

    elements = 1;
    for (int d = value->rank - 1; d >= 0; d--) {
        partials->shape[d] = d == partials->dimension ? divide_up(length, turns) : value->shape[d];
        partials->stride[d] = elements;
        elements *= partials->shape[d];
    }
    for (int i = 0; i < partials->count; i++) {
        partials->start[i] = partials->bytes;
        partials->bytes +=
            round_up(elements * epi_type_size(problem->steps[partials->step[i]]->type), 256);
    }
    if (partials->bytes > min_i64(schedule->caps.binding_bytes, INT32_MAX))
        return FAIL(EPI_ERROR_UNSUPPORTED, "the partial results of reductions pass one binding");
    return describe_rest(schedule);
}

/* An element of a real transform's sequence is two samples, which one access can move. */
static void pair_samples(const fft_schedule *schedule, const fft_axis_pass *pass,
                         fft_launch *launch, fft_side side)
{
    if (launch->array[side]->slot != STEPS_SLOT || launch->tile.vector_width == 1 ||
        pass->kind[side] != (side == FFT_SOURCE ? EPI_R2C : EPI_C2R) || pass->period % 2 ||
        pass->spec.axis != pass->spec.rank - 1 || (side == FFT_TARGET && launch->accumulates))
        return;
    launch->step_run[side] = 2;
    fft_segment segment = fft_side_steps(schedule, side);
    for (int i = segment.first; i < segment.end; i++) launch->steps.step[i].run = 2;
}

epi_status fft_attach_steps(fft_schedule *schedule, const fft_axis_pass *pass, fft_launch *launch)
{
    const gpu_caps *caps = &schedule->caps;
    const epi_problem *problem = schedule->problem;
    bool reads = launch->array[FFT_SOURCE]->slot == STEPS_SLOT;
    bool writes = launch->array[FFT_TARGET]->slot == STEPS_SLOT;
    gpu_steps *steps = &launch->steps;
    TRY(gpu_steps_init(steps, &schedule->memory, problem,
                       reads ? 0 : schedule->transform[FFT_TARGET],
                       writes ? problem->step_count : schedule->transform[FFT_SOURCE]));
    steps->loads_are_apart = true;
    for (int side = 0; side < FFT_SIDES; side++) pair_samples(schedule, pass, launch, side);
    gpu_steps_lay_out(steps, caps, schedule->box.count);

    int buffers =
        steps->buffer_count + !reads + !writes + (launch->tables.size > 0) + launch->accumulates;
    if (buffers > caps->max_buffers || FFT_WORD_STEPS + steps->word_count > GPU_MAX_PARAMETERS)
        return FAIL(EPI_ERROR_UNSUPPORTED, "the steps have more operands than one kernel takes");
    if ((steps->wide && !caps->has_i64) ||
        (!caps->has_addresses && gpu_steps_span(steps, schedule->box.count) > caps->binding_bytes))
        return FAIL(EPI_ERROR_UNSUPPORTED,
                    "an operand of the steps spans more than the %" PRId64 " bytes of a binding",
                    caps->binding_bytes);
    return EPI_OK;
}
