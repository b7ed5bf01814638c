/* Plans how a stage's other steps are fused into its transforms' first and last launches. */
#include "gpu/fft/emit/kernel.h"

#include <inttypes.h>
#include <string.h>

#define MOST_TURNS 32       /* a sum's error grows with the terms that it takes in a row */
#define POINTS_A_UNIT 16384 /* keep one compute unit busy */
#define MOST_LANES 256      /* of a group, that merge their totals in shared memory */
#define LEAST_LANE_TERMS 4

/* ---- The stage's form ---- */

static epi_status check_step(fft_schedule *schedule, int number)
{
    const gpu_steps *steps = &schedule->steps;
    const gpu_step *step = &steps->step[number];
    fft_ending *ending = &schedule->ending;
    if (step->step.kind == EPI_STEP_TRANSFORM || gpu_is_pointwise(steps, number) ||
        gpu_is_final_reduction(steps, number))
        return EPI_OK;
    if (number < schedule->transform[FFT_SOURCE] && gpu_is_inline_link(steps, number))
        return EPI_OK;
    if (number > schedule->transform[FFT_TARGET] && step->step.kind == EPI_STEP_MATRIX &&
        !ending->matrix && !ending->reducers.count) {
        ending->matrix = number;
        return EPI_OK;
    }
    return FAIL(EPI_ERROR_UNSUPPORTED, "step %d, of kind %d, is not fused with a transform there",
                number, step->step.kind);
}

epi_status fft_read_problem(fft_schedule *schedule)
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
    if (problem->is_plain) return EPI_OK;
    TRY(gpu_steps_init(&schedule->steps, &schedule->memory, problem));
    TRY(gpu_reducers_add_final(&schedule->ending.reducers, &schedule->steps,
                               &schedule->ending.along));
    for (int i = 0; i < problem->step_count; i++) TRY(check_step(schedule, i));
    return EPI_OK;
}

/* ---- What follows the last transform ---- */

static const epi_step *last_transform(const fft_schedule *schedule)
{
    return schedule->problem->steps[schedule->transform[FFT_TARGET]];
}

/* Groups take turns along the longest dimension that is reduced, for as long as there are enough
 * groups left to occupy the device. */
static epi_status plan_turns(fft_schedule *schedule)
{
    fft_ending *ending = &schedule->ending;
    const epi_step *value = last_transform(schedule);
    if (!ending->along)
        return FAIL(EPI_ERROR_UNSUPPORTED, "a reduction of one term is not fused with a transform");
    int64_t elements = 1;
    ending->dimension = __builtin_ctz(ending->along);
    for (int d = 0; d < value->rank; d++) {
        elements *= value->shape[d];
        if (ending->along >> d & 1 && value->shape[d] > value->shape[ending->dimension])
            ending->dimension = d;
    }
    int64_t length = value->shape[ending->dimension];
    int64_t turns = elements / (POINTS_A_UNIT * (int64_t)schedule->caps.compute_units);
    ending->turn_length =
        divide_up(length, max_i64(min_i64(min_i64(turns, MOST_TURNS), length / 2), 1));
    return EPI_OK;
}

static int64_t kept_line_bytes(const fft_schedule *schedule)
{
    const gpu_step *matrix = &schedule->steps.step[schedule->ending.matrix];
    epi_type type = gpu_operand(&schedule->steps, matrix, 0)->step.type;
    return fft_kept_pitch(schedule) * epi_type_size(type);
}

/* It leaves the tiles less shared memory, by what the ending needs. */
epi_status fft_plan_ending(fft_schedule *schedule)
{
    fft_ending *ending = &schedule->ending;
    const fft_axis_pass *pass = &schedule->pass[schedule->axis_pass_count - 1];
    int64_t room = schedule->caps.shared_bytes;
    if (ending->matrix) {
        if (schedule->steps.step[ending->matrix].step.axis != pass->spec.axis)
            return FAIL(EPI_ERROR_UNSUPPORTED, "a matrix is fused only along its transform's axis");
        double line = (double)pass->length * 2 * fft_scalar_bytes(pass->spec.precision);
        schedule->caps.shared_bytes =
            (int64_t)((double)(room - 32) * line / (line + (double)kept_line_bytes(schedule)));
    } else if (ending->along >> pass->spec.axis & 1) {
        schedule->caps.shared_bytes -=
            min_i64(gpu_shared_totals_bytes(&ending->reducers, MOST_LANES), room / 4);
    } else if (ending->reducers.count) {
        TRY(plan_turns(schedule));
    }
    ending->shared_bytes = room;
    return EPI_OK;
}

/* ---- Launches ---- */

/* The launch's groups take turns at the rest of the dimension. */
static void shorten_digit(const fft_ending *ending, const fft_axis_pass *pass, fft_launch *launch)
{
    for (fft_digit *digit = launch->digit; digit < launch->digit + launch->digit_count; digit++) {
        if (digit->dimension != ending->dimension) continue;
        digit->count = ending->turn_length;
        digit->per_row = 0;
    }
    launch->accumulates = true;
    launch->tile.turns = (int)divide_up(pass->spec.lines[ending->dimension], ending->turn_length);
}

/* Of the inline links in steps `first` to `end`, for each of a line's points. */
static int64_t link_iterations(const fft_schedule *schedule, const fft_axis_pass *pass, int first,
                               int end)
{
    int64_t elements = schedule->steps.step[end - 1].step.shape[pass->spec.axis];
    int64_t iterations = gpu_steps_iterations(&schedule->steps, first, end) - 1;
    return divide_up(2 * iterations * elements, pass->length); /* some are read twice */
}

void fft_request_fusion(const fft_schedule *schedule, const fft_axis_pass *pass, fft_launch *launch)
{
    const fft_ending *ending = &schedule->ending;
    fft_tile *tile = &launch->tile;
    if (launch->array[FFT_SOURCE]->slot == STEPS_SLOT) {
        tile->link_iterations = link_iterations(schedule, pass, 0, schedule->transform[FFT_SOURCE]);
        /* A butterfly would have the links' loops once for each of its points. */
        tile->staged[FFT_SOURCE] |= tile->link_iterations > 0;
    }
    if (launch->array[FFT_TARGET]->slot != STEPS_SLOT) return;
    if (ending->matrix) {
        launch->keeps_lines = true;
        tile->link_iterations +=
            link_iterations(schedule, pass, ending->matrix, ending->matrix + 1);
    } else if (ending->turn_length) {
        shorten_digit(ending, pass, launch);
    } else if (ending->reducers.count) {
        launch->line_lanes = 1;
        tile->staged[FFT_TARGET] = true;
    }
}

int64_t fft_shared_bytes(const fft_schedule *schedule, const fft_launch *launch)
{
    const fft_tile *tile = &launch->tile;
    int64_t bytes = round_up((int64_t)tile->shared_elements * fft_shared_point_bytes(tile), 16);
    if (launch->keeps_lines) bytes += round_up(tile->lines * kept_line_bytes(schedule), 16);
    if (fft_line_lanes(launch) > 1)
        bytes += gpu_shared_totals_bytes(&schedule->ending.reducers,
                                         fft_line_lanes(launch) * fft_numbered_lines(tile));
    return bytes;
}

static void choose_line_lanes(const fft_schedule *schedule, fft_launch *launch)
{
    const fft_tile *tile = &launch->tile;
    int most =
        (int)min_i64(tile->group_size / fft_numbered_lines(tile), tile->length / LEAST_LANE_TERMS);
    while (2 * launch->line_lanes <= most) launch->line_lanes *= 2;
    while (launch->line_lanes > 1 &&
           fft_shared_bytes(schedule, launch) > schedule->ending.shared_bytes)
        launch->line_lanes /= 2;
}

/* Gives the launch an array for its totals, unless they are the results already. */
static void add_partials(fft_schedule *schedule, const fft_axis_pass *pass, fft_launch *launch)
{
    fft_ending *ending = &schedule->ending;
    int64_t shape[EPI_MAX_DIMS];
    memcpy(shape, last_transform(schedule)->shape, sizeof shape);
    if (launch->accumulates) {
        shape[ending->dimension] = ending->turn_length;
    } else {
        if (pass->factor_count == 1 && ending->along == 1u << pass->spec.axis) return;
        shape[pass->spec.axis] = 1;
        for (const fft_digit *digit = launch->digit; digit < launch->digit + launch->digit_count;
             digit++)
            if (digit->dimension == pass->spec.axis) shape[pass->spec.axis] *= digit->count;
    }
    gpu_steps *steps = &launch->steps;
    for (int i = 0; i < steps->count; i++) steps->step[i].is_held &= !steps->step[i].is_result;
    ending->partials = gpu_steps_add_array(steps, SCRATCH_SLOT, ending->reducers.record_bytes);
    ending->partials->whole = ~1u;
    ending->partial_bytes = gpu_step_pack(ending->partials, shape, 0);
}

/* An element of a real transform's sequence is two samples, which one access can move. */
static void pair_samples(const fft_schedule *schedule, const fft_axis_pass *pass,
                         fft_launch *launch, fft_side side)
{
    if (launch->array[side]->slot != STEPS_SLOT || launch->tile.vector_width == 1 ||
        pass->kind[side] != (side == FFT_SOURCE ? EPI_R2C : EPI_C2R) || pass->period % 2 ||
        pass->spec.axis != pass->spec.rank - 1 || (side == FFT_TARGET && launch->keeps_lines))
        return;
    launch->step_run[side] = 2;
    fft_segment segment = fft_side_steps(schedule, side);
    for (int i = segment.first; i < segment.end; i++)
        if (!launch->steps.step[i].is_result) launch->steps.step[i].run = 2;
}

static epi_status check_limits(const fft_schedule *schedule, const fft_axis_pass *pass,
                               const fft_launch *launch)
{
    const gpu_caps *caps = &schedule->caps;
    const gpu_steps *steps = &launch->steps;
    int buffers = steps->buffer_count + (launch->tables.size > 0);
    for (int side = 0; side < FFT_SIDES; side++) buffers += launch->array[side]->slot != STEPS_SLOT;
    if (buffers > caps->max_buffers || FFT_WORD_STEPS + steps->word_count > GPU_MAX_PARAMETERS)
        return FAIL(EPI_ERROR_UNSUPPORTED, "the steps have more operands than one kernel takes");
    gpu_box boxes[GPU_BOXES] = {schedule->box, schedule->box};
    if (!caps->has_addresses && gpu_steps_span(steps, boxes) > caps->binding_bytes)
        return FAIL(EPI_ERROR_UNSUPPORTED,
                    "an operand of the steps spans more than the %" PRId64 " bytes of a binding",
                    caps->binding_bytes);
    if (launch->keeps_lines && pass->factor_count > 1)
        return FAIL(EPI_ERROR_UNSUPPORTED,
                    "a matrix is fused only with a transform that fits in shared memory");
    const fft_tile *tile = &launch->tile;
    double iterations = (double)fft_tile_iterations(tile) / tile->group_size;
    if (launch->line_lanes) iterations += (double)tile->length / launch->line_lanes;
    return tile->link_iterations || launch->line_lanes ? gpu_check_iterations(caps, iterations)
                                                       : EPI_OK;
}

epi_status fft_attach_steps(fft_schedule *schedule, const fft_axis_pass *pass, fft_launch *launch)
{
    bool reads = launch->array[FFT_SOURCE]->slot == STEPS_SLOT;
    bool writes = launch->array[FFT_TARGET]->slot == STEPS_SLOT;
    gpu_steps *steps = &launch->steps;
    TRY(gpu_steps_copy(steps, &schedule->memory, &schedule->steps));
    gpu_steps_hold(steps, reads ? 0 : schedule->transform[FFT_TARGET],
                   writes ? steps->count : schedule->transform[FFT_SOURCE]);
    steps->loads_are_apart = true;
    for (int side = 0; side < FFT_SIDES; side++) pair_samples(schedule, pass, launch, side);
    if (launch->line_lanes) choose_line_lanes(schedule, launch);
    if (launch->line_lanes || launch->accumulates) add_partials(schedule, pass, launch);
    gpu_steps_lay_out(steps, &schedule->caps, (gpu_box[]){schedule->box, schedule->box});
    return check_limits(schedule, pass, launch);
}
