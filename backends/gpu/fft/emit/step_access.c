/* Emits a pipeline's steps in place of a kernel's arrays, and between a transform and its inverse.
 */
#include "gpu/fft/emit/kernel.h"
#include "ir/formulas/formulas.h"

#include <string.h>

bool fft_steps_move_pairs(const fft_kernel *kernel, fft_side side)
{
    const fft_schedule *schedule = kernel->schedule;
    fft_segment segment = fft_side_steps(schedule, side);
    for (int i = segment.first; i < segment.end; i++) {
        const epi_step *step = schedule->problem->steps[i];
        bool accesses = step->kind == EPI_STEP_LOAD || step->kind == EPI_STEP_STORE;
        if (accesses && epi_type_is_complex(step->access->stored)) return true;
    }
    return kernel->launch->step_run[side] == 2;
}

/* The steps at one element of a line. */
typedef struct step_point {
    gpu_step_writer writer;
    gpu_point point;
} step_point;

static gpu_point *place_point(const fft_kernel *kernel, const fft_line *line, ir_value index,
                              gpu_alignment alignment, step_point *at)
{
    *at = (step_point){kernel->steps, {.writer = &at->writer}};
    at->writer.alignment = alignment;
    memcpy(at->point.index, line->at, sizeof line->at);
    at->point.index[kernel->pass->spec.axis] = index;
    return &at->point;
}

/* The same at one side of the launch, where an element may be a run of two samples. */
static gpu_point *place_at_side(const fft_kernel *kernel, fft_side side, const fft_line *line,
                                ir_value index, step_point *at)
{
    int run = kernel->launch->step_run[side];
    gpu_point *point = place_point(kernel, line, run ? ir_mul_k(index, run) : index,
                                   kernel->aligned[side] ? GPU_ALIGNED : GPU_UNALIGNED, at);
    point->run = run;
    point->live = fft_unsigned(kernel, run);
    return point;
}

static ir_complex operand_of(const fft_kernel *kernel, gpu_point *point, fft_side side)
{
    const fft_schedule *schedule = kernel->schedule;
    int operand = schedule->problem->steps[schedule->transform[side]]->operand[0];
    ir_complex value = gpu_point_value(point, operand);
    if (point->run == 2) value.im = point->value[operand][1].re;
    return value.im ? value : fft_real_value(value.re);
}

ir_complex fft_apply_steps(const fft_kernel *kernel, const fft_line *line, ir_value index,
                           ir_complex value)
{
    step_point at;
    gpu_alignment alignment = kernel->tile->assumes_alignment   ? GPU_ALIGNED
                              : kernel->tile->vector_width == 2 ? GPU_ALIGNED_IF_POSSIBLE
                                                                : GPU_UNALIGNED;
    gpu_point *point = place_point(kernel, line, index, alignment, &at);
    if (kernel->pass->pair_scale != 1)
        value = ir_cscale(value, ir_parameter(kernel->ir, kernel->type, FFT_WORD_PAIR_SCALE));
    gpu_point_give(point, kernel->schedule->transform[FFT_SOURCE], value);
    return operand_of(kernel, point, FFT_TARGET);
}

ir_complex fft_load_through_steps(const fft_kernel *kernel, const fft_line *line, ir_value index)
{
    step_point at;
    return operand_of(kernel, place_at_side(kernel, FFT_SOURCE, line, index, &at), FFT_SOURCE);
}

/* The same thread meets this partial result in every turn, and starts it in the first. */
static void accumulate(const fft_kernel *kernel, gpu_point *point, int reduction)
{
    const fft_partials *partials = &kernel->schedule->partials;
    const epi_step *step = kernel->schedule->problem->steps[partials->step[reduction]];
    int parts = epi_type_is_complex(step->type) ? 2 : 1;
    ir_value at = fft_unsigned(kernel, partials->start[reduction] / fft_scalar_bytes(step->type));
    for (int d = 0; d < step->rank; d++) {
        ir_value index = point->index[d];
        if (d == partials->dimension) index = ir_sub(index, kernel->turn);
        if (index) at = ir_add(at, ir_mul_k(index, partials->stride[d] * parts));
    }

    ir_value continues = ir_gt_k(kernel->turn, 0), earlier[2] = {0};
    ir_load(kernel->partials, step->type, at, continues, parts, earlier);
    ir_complex value = gpu_point_value(point, step->operand[0]);
    epi_op op = step->op == EPI_OP_SUM          ? EPI_OP_ADD
                : step->op == EPI_OP_REDUCE_MIN ? EPI_OP_MIN
                                                : EPI_OP_MAX;
    ir_value zero = ir_int(kernel->ir, IR_I32, 0);
    ir_complex both = formula_result(&(formula){
        op, step->type, step->type, {{earlier[0], earlier[1]}, value}, zero, .rounding = zero});
    ir_value result[2] = {ir_select(continues, both.re, value.re),
                          parts == 2 ? ir_select(continues, both.im, value.im) : NULL};
    ir_store(kernel->partials, step->type, at, NULL, parts, result);
}

void fft_store_through_steps(const fft_kernel *kernel, const fft_line *line, ir_value index,
                             ir_complex value)
{
    step_point at;
    gpu_point *point = place_at_side(kernel, FFT_TARGET, line, index, &at);
    int transform = kernel->schedule->transform[FFT_TARGET];
    gpu_point_give(point, transform, value);
    if (point->run == 2) point->value[transform][1].re = value.im;
    gpu_point_store(point);
    for (int i = 0; i < kernel->schedule->partials.count; i++) accumulate(kernel, point, i);
}
