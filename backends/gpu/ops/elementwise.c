/* A stage whose steps are all computed index by index: one thread takes each run of elements. */
#include "gpu/ops/positions.h"
#include "gpu/ops/stage.h"

static void emit(const gpu_pass *pass, gpu_step_writer *writer)
{
    gpu_point point = {.writer = writer};
    gpu_pass_open_point(pass, &point);
    gpu_point_store(&point);
    ir_end(writer->builder);
}

static int64_t arrange(const gpu_pass *pass, const epi_launch *launch, gpu_box *boxes,
                       uint32_t *words)
{
    (void)launch, (void)words;
    return gpu_count_points(pass, gpu_all_dimensions(pass), boxes[GPU_MAIN_BOX].count);
}

static const gpu_pass_kind elementwise = {"element-wise steps", sizeof(gpu_pass), 0, emit,
                                          .arrange = arrange};

epi_status gpu_plan_elementwise(gpu_stage *stage, gpu_steps *steps, int link)
{
    (void)link;
    const gpu_caps *caps = &stage->device->caps;
    gpu_steps_merge_dimensions(steps);
    gpu_pass *pass =
        gpu_stage_add_pass(stage, &elementwise, steps, steps->step[steps->count - 1].step.shape);
    if (!pass) return EPI_ERROR_MEMORY;
    pass->run = gpu_longest_run(pass, caps);

    gpu_box all[GPU_BOXES] = {whole_box(&steps->step[steps->count - 1])};
    for (gpu_step *step = pass->steps.step; step < pass->steps.step + steps->count; step++)
        step->stops_at_seams = is_periodic(step) && !step->access.hop && !step->whole &&
                               !caps->has_addresses &&
                               gpu_step_span(step, all) > caps->binding_bytes;
    TRY(gpu_check_iterations(caps, (double)gpu_steps_iterations(steps, 0, steps->count)));
    return gpu_pass_fit(pass, caps);
}
