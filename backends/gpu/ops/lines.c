/* Shares lines of terms among threads, for reductions and scans. */
#include "gpu/ops/lines.h"

#include <stdlib.h>
#include <string.h>

#define USUAL_SERIAL_POINTS 16
#define BUSY_TERMS (1 << 20) /* with so many, threads need no lanes to keep a GPU busy */

/* ---- Planning ---- */

static int bits_to_count(int64_t count)
{
    return count > 1 ? 64 - __builtin_clzll((uint64_t)count - 1) : 0;
}

/* The dimension along which an access's elements lie closest; -1 if it has just one element. */
static int nearest_dimension(const gpu_pass *pass, const gpu_step *step)
{
    int nearest = -1;
    for (int d = 0; d < pass->steps.rank; d++) {
        int64_t stride = llabs(step->access.stride[d]);
        if (pass->shape[d] > 1 && stride &&
            (nearest < 0 || stride <= llabs(step->access.stride[nearest])))
            nearest = d;
    }
    return nearest;
}

/* The access that moves the most memory. NULL if there is none. */
static const gpu_step *main_access(const line_pass *self)
{
    const gpu_steps *steps = &self->pass.steps;
    const gpu_step *largest = NULL;
    double most = 0;
    for (const gpu_step *step = steps->step; step < steps->step + steps->count; step++) {
        if (!step->is_held || !gpu_is_access(step) || step->is_result || step == self->partials)
            continue;
        double bytes = step->size;
        for (int d = 0; d < steps->rank; d++)
            bytes *= step->access.stride[d] ? (double)step->step.shape[d] : 1;
        if (bytes <= most) continue;
        most = bytes;
        largest = step;
    }
    return largest;
}

/* Whether a run is one access, given an aligned origin. */
static bool may_take_runs(const gpu_pass *pass, const gpu_step *step, int run)
{
    int last = pass->steps.rank - 1;
    for (int d = 0; d < last; d++)
        if (pass->shape[d] > 1 && step->access.stride[d] % run) return false;
    return step->access.stride[last] == 1 && !step->moves_singly;
}

static void choose_run(line_pass *self, int run)
{
    gpu_pass *pass = &self->pass;
    const gpu_step *largest = main_access(self);
    while (run > 1 && largest && !may_take_runs(pass, largest, run)) run /= 2;
    pass->run = run;
    for (gpu_step *step = pass->steps.step; step < pass->steps.step + pass->steps.count; step++)
        if (step->is_result || (run > 1 && !may_take_runs(pass, step, run)))
            step->moves_singly = true;
}

void lines_share(line_pass *self, const gpu_caps *caps, int longest_run)
{
    gpu_pass *pass = &self->pass;
    line_layout *lines = &self->lines;
    const gpu_step *largest = main_access(self);
    int last = pass->steps.rank - 1, nearest = largest ? nearest_dimension(pass, largest) : -1;
    lines->binding_bytes = caps->binding_bytes;
    lines->lanes_first = lines->along >> (nearest < 0 ? last : nearest) & 1;

    int64_t count = lines_count(self, pass->shape), terms = lines_terms(self, pass->shape);
    bool is_across = !(lines->along >> last & 1);
    bool is_busy = count >= 4 * IR_WARP_SIZE && count * terms >= BUSY_TERMS;
    choose_run(self, is_across && (lines->lanes_first || !is_busy) ? 1 : longest_run);
    /* On a processor barriers are slow, and neighbouring threads share nothing. */
    if (caps->runs_on_cpu || (is_across && pass->run > 1)) return;

    terms = lines_terms(self, pass->shape);
    int64_t lanes = divide_up(terms, USUAL_SERIAL_POINTS), most = pass->group_size;
    if (lines->lanes_first) {
        /* A warp reads neighbours, or else the lanes fill at least a sector. */
        int64_t sector = IR_SECTOR_BYTES / (pass->run * (largest ? largest->size : 4));
        lanes = max_i64(lanes, min_i64(divide_up(terms, GPU_BATCH), IR_WARP_SIZE));
        lanes = max_i64(lanes, min_i64(terms, sector));
    } else {
        most = max_i64(most >> bits_to_count(min_i64(count, IR_WARP_SIZE)), 1);
    }
    lines->lane_bits = bits_to_count(min_i64(lanes, most));
    while (lines->lane_bits && pass->kind->shared_bytes(pass) > caps->shared_bytes) {
        pass->group_size /= 2;
        lines->lane_bits = (int)min_i64(lines->lane_bits, bits_to_count(pass->group_size));
    }
}

/* Neighbouring threads take neighbouring records, unless a box could not span them then. */
int64_t lines_pack_partials(const line_pass *self, const int64_t *shape)
{
    int64_t bytes = gpu_step_pack(self->partials, shape, ~self->lines.along);
    if (self->lines.lanes_first || bytes > self->lines.binding_bytes)
        gpu_step_pack(self->partials, shape, self->lines.along);
    return bytes;
}

static int64_t link_iterations(const line_pass *self)
{
    return gpu_steps_iterations(&self->pass.steps, 0, self->pass.steps.count);
}

int64_t lines_serial_limit(const line_pass *self)
{
    return round_up(divide_up(MOST_SERIAL_POINTS, link_iterations(self)), GPU_BATCH);
}

epi_status lines_check_iterations(const line_pass *self, const gpu_caps *caps, int64_t more)
{
    int64_t points = min_i64(self->lines.chunk, lines_terms(self, self->pass.box));
    int64_t rounds = divide_up(points, GPU_BATCH << self->lines.lane_bits);
    double of_element = (double)(link_iterations(self) - 1 + more);
    double of_round = 1 + GPU_BATCH * (of_element * self->pass.run + (self->pass.run > 1));
    int64_t earlier_chunks = 0;
    if (self->first_partial) {
        of_round += self->lines.lane_bits;
        earlier_chunks = lines_chunks(self, self->pass.box) >> self->lines.lane_bits;
    }
    return gpu_check_iterations(caps, (double)rounds * of_round + (double)earlier_chunks);
}

int64_t lines_arrange(const line_pass *self, const gpu_box *box, int64_t chunks, uint32_t *words)
{
    int group_size = self->pass.group_size;
    int bits = (int)min_i64(self->lines.lane_bits, bits_to_count(group_size));
    words[LINE_WORD_CHUNK] = (uint32_t)min_i64(self->lines.chunk, lines_terms(self, box->count));
    words[LINE_WORD_CHUNKS] = (uint32_t)chunks;
    words[LINE_WORD_LANE_BITS] = (uint32_t)bits;
    words[LINE_WORD_PITCH] = self->lines.lanes_first ? 1 : (uint32_t)(group_size >> bits);
    return lines_count(self, box->count) * chunks << bits;
}

/* ---- Emitting ---- */

line_thread lines_locate(const line_pass *self, ir_builder *builder)
{
    const gpu_pass *pass = &self->pass;
    ir_value id = ir_thread_id(builder), zero = ir_like(id, 0), one = ir_like(id, 1);
    line_thread thread = {{zero, zero, one, pass->group_size}, .lane_count = one};
    ir_value item = gpu_pass_thread(pass, builder);
    if (self->lines.lane_bits) {
        gpu_lanes *lanes = &thread.lanes;
        lanes->bits = gpu_pass_word(pass, builder, LINE_WORD_LANE_BITS);
        lanes->pitch = gpu_pass_word(pass, builder, LINE_WORD_PITCH);
        thread.lane_count = ir_shl(one, lanes->bits);
        ir_value is_first = ir_eq_k(lanes->pitch, 1), last_item = ir_sub_k(lanes->pitch, 1);
        ir_value group_items = ir_shr(ir_like(id, pass->group_size), lanes->bits);
        lanes->lane = ir_select(is_first, ir_and(id, ir_sub_k(thread.lane_count, 1)),
                                ir_div_k(ir_shl(id, lanes->bits), pass->group_size));
        item = ir_add(ir_mul(gpu_group_number(builder), group_items),
                      ir_select(is_first, ir_shr(id, lanes->bits), ir_and(id, last_item)));
    }

    ir_value count = gpu_pass_points(pass, builder, ~self->lines.along);
    ir_value length = gpu_pass_word(pass, builder, LINE_WORD_CHUNK);
    thread.chunk = ir_div(item, count);
    gpu_pass_spread(pass, ~self->lines.along, ir_sub(item, ir_mul(thread.chunk, count)),
                    thread.index);
    thread.exists = ir_lt(thread.chunk, gpu_pass_word(pass, builder, LINE_WORD_CHUNKS));
    thread.first = ir_select(thread.exists, ir_mul(thread.chunk, length), zero);
    ir_value terms = gpu_pass_points(pass, builder, self->lines.along);
    thread.end = ir_select(thread.exists, ir_min(ir_add(thread.first, length), terms), zero);
    return thread;
}

void lines_place(const line_pass *self, const line_thread *thread, const gpu_step_writer *writer,
                 ir_value term, gpu_point *point)
{
    *point = (gpu_point){writer, .exists = ir_lt(term, thread->end)};
    memcpy(point->index, thread->index, sizeof point->index);
    term = ir_select(point->exists, term, ir_like(term, 0)); /* so that no offset overflows */
    gpu_pass_spread(&self->pass, self->lines.along, term, point->index);
    gpu_pass_set_run(&self->pass, point);
}
