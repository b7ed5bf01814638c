/* Emits a stage's other steps in place of a kernel's arrays, and between a transform and its
 * inverse. */
#include "gpu/fft/emit/kernel.h"

#include <string.h>

bool fft_steps_move_pairs(const fft_kernel *kernel, fft_side side)
{
    fft_segment segment = fft_side_steps(kernel->schedule, side);
    if (side == FFT_TARGET && kernel->launch->keeps_lines)
        segment.end = kernel->schedule->ending.matrix;
    for (int i = segment.first; i < segment.end; i++) {
        const gpu_step *step = &kernel->launch->steps.step[i];
        if (gpu_is_access(step) && !step->is_result && epi_type_is_complex(step->access.stored))
            return true;
    }
    return kernel->launch->step_run[side] == 2;
}

/* The steps at one element of a line. */
typedef struct step_point {
    gpu_step_writer writer;
    gpu_point point;
} step_point;

/* For a place that is in neither arm of fft_each_alignment. */
static gpu_point *place_point(const fft_kernel *kernel, const fft_line *line, ir_value index,
                              step_point *at)
{
    *at = (step_point){kernel->steps, {.writer = &at->writer}};
    at->writer.alignment = kernel->tile->assumes_alignment   ? GPU_ALIGNED
                           : kernel->tile->vector_width == 2 ? GPU_ALIGNED_IF_POSSIBLE
                                                             : GPU_UNALIGNED;
    memcpy(at->point.index, line->at, sizeof line->at);
    at->point.index[kernel->pass->spec.axis] = index;
    return &at->point;
}

/* The same at one side of the launch, where an element may be a run of two samples. */
static gpu_point *place_at_side(const fft_kernel *kernel, fft_side side, const fft_line *line,
                                ir_value index, step_point *at)
{
    int run = kernel->launch->step_run[side];
    gpu_point *point = place_point(kernel, line, run ? ir_mul_k(index, run) : index, at);
    at->writer.alignment = kernel->aligned[side] ? GPU_ALIGNED : GPU_UNALIGNED;
    point->run = run;
    return point;
}

static ir_complex operand_of(const fft_kernel *kernel, gpu_point *point, fft_side side)
{
    const fft_schedule *schedule = kernel->schedule;
    int operand = schedule->problem->steps[schedule->transform[side]]->operand[0];
    ir_complex value = gpu_point_value(point, operand, 0);
    if (point->run == 2) value.im = gpu_point_value(point, operand, 1).re;
    return value.im ? value : fft_real_value(value.re);
}

ir_complex fft_apply_steps(const fft_kernel *kernel, const fft_line *line, ir_value index,
                           ir_complex value)
{
    step_point at;
    gpu_point *point = place_point(kernel, line, index, &at);
    if (kernel->pass->pair_scale != 1)
        value = ir_cscale(value, ir_parameter(kernel->ir, kernel->type, FFT_WORD_PAIR_SCALE));
    gpu_point_give(point, kernel->schedule->transform[FFT_SOURCE], 0, value);
    return operand_of(kernel, point, FFT_TARGET);
}

ir_complex fft_load_through_steps(const fft_kernel *kernel, const fft_line *line, ir_value index)
{
    step_point at;
    return operand_of(kernel, place_at_side(kernel, FFT_SOURCE, line, index, &at), FFT_SOURCE);
}

/* ---- Reductions across lines ---- */

/* The same thread meets this partial result in every turn, and starts it in the first. */
static void accumulate(const fft_kernel *kernel, gpu_point *point, int element)
{
    const fft_ending *ending = &kernel->schedule->ending;
    gpu_total term = gpu_total_of_point(&ending->reducers, point, element);
    ir_value index = point->index[ending->dimension];
    point->index[ending->dimension] = ir_sub(index, kernel->turn);
    ir_value at = gpu_point_offset(point, ending->partials, element);
    point->index[ending->dimension] = index;

    ir_buffer records = gpu_step_buffer(point->writer, ending->partials);
    gpu_total earlier = gpu_record_load(&ending->reducers, records, at, ir_gt_k(kernel->turn, 0));
    gpu_record_store(&ending->reducers, records, at, NULL,
                     gpu_total_merge(&ending->reducers, earlier, term));
}

/* ---- Reductions along lines ---- */

static void store_line_total(const fft_kernel *kernel, const fft_line *line, gpu_total total)
{
    const fft_ending *ending = &kernel->schedule->ending;
    step_point at;
    gpu_point *point = place_point(kernel, line, line->part, &at);
    if (ending->partials) {
        gpu_record_store(&ending->reducers, gpu_step_buffer(point->writer, ending->partials),
                         gpu_point_offset(point, ending->partials, 0), NULL, total);
    } else {
        gpu_total_give(&ending->reducers, total, point, 0);
        gpu_point_store_results(point);
    }
}

static void emit_as_lane(fft_kernel *kernel, fft_lane *own, fft_writing *write)
{
    kernel->own = own;
    write(kernel);
    kernel->own = NULL;
}

/* Each thread takes whole lines. */
static void emit_serial_totals(fft_kernel *kernel, fft_writing *write)
{
    fft_item item = fft_begin_items(kernel, fft_numbered_lines(kernel->tile), 1, true);
    fft_keep_live_lines(kernel, &item);
    fft_lane own = {item.line, fft_unsigned(kernel, 0),
                    gpu_running_start(&kernel->schedule->ending.reducers, kernel->ir)};
    emit_as_lane(kernel, &own, write);
    store_line_total(kernel, &item.line, gpu_running_get(&own.total));
    fft_end_items(kernel, &item);
}

void fft_emit_line_totals(fft_kernel *kernel, fft_writing *write)
{
    const gpu_reducers *reducers = &kernel->schedule->ending.reducers;
    int lines = fft_numbered_lines(kernel->tile), count = fft_line_lanes(kernel->launch);
    if (count == 1) {
        emit_serial_totals(kernel, write);
        return;
    }
    bool across = kernel->tile->across[FFT_TARGET];
    ir_value thread = ir_thread_id(kernel->ir);
    ir_value lane = across ? ir_div_k(thread, lines) : ir_mod_k(thread, count);
    gpu_lanes lanes = {ir_select(ir_lt_k(thread, lines * count), lane, ir_like(lane, count)),
                       ir_like(lane, __builtin_ctz((unsigned)count)),
                       ir_like(lane, across ? lines : 1), lines * count};
    fft_lane own = {
        fft_locate_line(kernel, across ? ir_mod_k(thread, lines) : ir_div_k(thread, count)), lane,
        gpu_running_start(reducers, kernel->ir)};
    ir_if(ir_lt_k(thread, lines * count));
    emit_as_lane(kernel, &own, write);
    ir_end(kernel->ir);

    gpu_total total = gpu_merge_lanes(reducers, &lanes, gpu_running_get(&own.total));
    ir_if(ir_eq_k(lanes.lane, 0));
    fft_item item = {own.line, .open_blocks = 1};
    fft_keep_live_lines(kernel, &item);
    store_line_total(kernel, &own.line, total);
    fft_end_items(kernel, &item);
}

/* ---- A matrix along the lines ---- */

static const gpu_step *matrix_of(const fft_kernel *kernel)
{
    return &kernel->launch->steps.step[kernel->schedule->ending.matrix];
}

void fft_declare_kept_lines(fft_kernel *kernel)
{
    epi_type type = gpu_operand(&kernel->launch->steps, matrix_of(kernel), 0)->step.type;
    kernel->kept = ir_new_shared(kernel->ir, ir_loaded_type(type), gpu_part_count(type),
                                 kernel->tile->lines * (int)fft_kept_pitch(kernel->schedule));
}

static gpu_shared_line kept_line(const fft_kernel *kernel, const fft_line *line)
{
    bool in_lanes = kernel->tile->in_lanes;
    return (gpu_shared_line){
        matrix_of(kernel)->step.operand[0], kernel->kept,
        ir_mul_k(line->in_tile, in_lanes ? 1 : fft_kept_pitch(kernel->schedule)),
        in_lanes ? kernel->tile->lines : 1};
}

static void keep(const fft_kernel *kernel, const fft_line *line, ir_value index, gpu_point *point)
{
    gpu_shared_line kept = kept_line(kernel, line);
    ir_complex value = gpu_point_value(point, kept.step, 0);
    ir_shared_store(kept.array, ir_add(kept.first, ir_mul_k(index, kept.pitch)),
                    (ir_value[]){value.re, value.im});
}

void fft_emit_matrix(const fft_kernel *kernel)
{
    const fft_tile *tile = kernel->tile;
    int rows = (int)matrix_of(kernel)->step.shape[kernel->pass->spec.axis];
    fft_emit_barrier(kernel);
    fft_item item = fft_begin_items(kernel, tile->lines, rows, tile->across[FFT_TARGET]);
    fft_keep_live_lines(kernel, &item);
    gpu_shared_line kept = kept_line(kernel, &item.line);
    step_point at;
    gpu_point *point = place_point(kernel, &item.line, item.index.value, &at);
    point->line = &kept;
    gpu_point_store(point);
    fft_end_items(kernel, &item);
}

/* ---- One element of the result ---- */

void fft_store_through_steps(const fft_kernel *kernel, const fft_line *line, ir_value index,
                             ir_complex value)
{
    step_point at;
    gpu_point *point = place_at_side(kernel, FFT_TARGET, line, index, &at);
    int transform = kernel->schedule->transform[FFT_TARGET], count = point->run == 2 ? 2 : 1;
    gpu_point_give(point, transform, 0, value);
    if (count == 2) gpu_point_give(point, transform, 1, (ir_complex){value.im, NULL});
    if (kernel->launch->keeps_lines) {
        keep(kernel, line, index, point);
        return;
    }
    gpu_point_store(point);
    for (int i = 0; i < count; i++) {
        if (kernel->launch->accumulates) accumulate(kernel, point, i);
        if (kernel->own)
            gpu_running_add(&kernel->own->total,
                            gpu_total_of_point(&kernel->schedule->ending.reducers, point, i));
    }
}
