/* Plans how the steps of a pipeline's stage ride on its transforms' first and last launches. */
#include "gpu/fft/kernel.h"

#include <inttypes.h>

epi_status fft_find_transforms(fft_schedule *schedule)
{
    const epi_problem *problem = schedule->problem;
    for (int i = 0; i < problem->step_count; i++) {
        const epi_step *step = problem->steps[i];
        if (step->kind == EPI_STEP_REDUCE)
            return FAIL(EPI_ERROR_UNSUPPORTED, "a reduction is not fused with a transform");
        if (step->kind == EPI_STEP_TRANSFORM) {
            if (!schedule->transform[FFT_SOURCE]) schedule->transform[FFT_SOURCE] = i;
            schedule->transform[FFT_TARGET] = i;
        }
        for (int d = 0; d < step->rank; d++)
            schedule->box.count[d] = max_i64(schedule->box.count[d], step->shape[d]);
    }
    return EPI_OK;
}

epi_status fft_attach_steps(fft_schedule *schedule, fft_launch *launch)
{
    const gpu_caps *caps = &schedule->caps;
    const epi_problem *problem = schedule->problem;
    bool reads = launch->array[FFT_SOURCE]->slot == STEPS_SLOT;
    bool writes = launch->array[FFT_TARGET]->slot == STEPS_SLOT;
    gpu_steps *steps = &launch->steps;
    TRY(gpu_steps_init(steps, &schedule->memory, problem, reads ? 0 : schedule->transform[FFT_TARGET],
                       writes ? problem->step_count : schedule->transform[FFT_SOURCE]));
    gpu_steps_lay_out(steps, caps, schedule->box.count);

    int buffers = steps->buffer_count + !reads + !writes + (launch->tables.size > 0);
    if (buffers > caps->max_buffers || FFT_WORD_STEPS + steps->word_count > GPU_MAX_PARAMETERS)
        return FAIL(EPI_ERROR_UNSUPPORTED, "the steps have more operands than one kernel takes");
    if ((steps->wide && !caps->has_i64) ||
        (!caps->has_addresses && gpu_steps_span(steps, schedule->box.count) > caps->binding_bytes))
        return FAIL(EPI_ERROR_UNSUPPORTED,
                    "an operand of the steps spans more than the %" PRId64 " bytes of a binding",
                    caps->binding_bytes);
    return EPI_OK;
}
