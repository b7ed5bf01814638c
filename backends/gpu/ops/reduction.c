/* A stage that ends in reductions. Its first pass reads the data once, and leaves a total for each
 * chunk. A second pass merges those, unless each line is one chunk. */
#include "gpu/ops/reduction.h"

#include "gpu/ops/lines.h"

#include <string.h>

#define MOST_PASSES 16
#define MOST_CHUNKS 4096           /* of a line, so that one group merges them quickly */
#define ENOUGH_THREADS (1 << 20)   /* for any device */
#define FEW_THREADS (1 << 16)      /* for a large GPU */
#define LEAST_POINTS_OF_LANE 16    /* in a chunk, where a line is cut at all */
#define LEAST_POINTS_OF_THREAD 256 /* the same, where there are no lanes */

/* ---- The kernel ---- */

typedef struct kernel {
    const line_pass *self;
    const gpu_reducers *reducers;
    gpu_step_writer *writer;
    line_thread thread;
    int result_count; /* of a thread: more than 1 where runs lie across the lines */
    gpu_running_total running[GPU_WIDEST_ACCESS];
} kernel;

static int last_along(const line_pass *self)
{
    return 31 - __builtin_clz(self->lines.along | 1);
}

static ir_value term_of_batch(const kernel *k, ir_value first, int i)
{
    return ir_add(first, ir_mul_k(k->thread.lane_count, i));
}

static void take_records(const kernel *k, const gpu_point *points, int count)
{
    const gpu_step *source = k->self->source;
    gpu_total totals[GPU_BATCH];
    for (int i = 0; i < count; i++)
        totals[i] = gpu_record_load(k->reducers, gpu_step_buffer(k->writer, source),
                                    gpu_point_offset(&points[i], source, 0), points[i].exists);
    for (int i = 0; i < count; i++) gpu_running_add(k->running, totals[i]);
}

/* A few terms are totalled together, which is cheaper than adding each to the running total. */
static void take_terms(const kernel *k, gpu_point *points, int count)
{
    gpu_term terms[GPU_WIDEST_ACCESS];
    int run = k->self->pass.run;
    if (k->result_count == run) {
        for (int j = 0; j < run; j++) {
            for (int i = 0; i < count; i++) terms[i] = (gpu_term){&points[i], j};
            gpu_running_add(&k->running[j], gpu_total_of_terms(k->reducers, terms, count));
        }
        return;
    }
    for (int i = 0; i < count; i++) {
        for (int j = 0; j < run; j++) terms[j] = (gpu_term){&points[i], j};
        gpu_running_add(k->running, gpu_total_of_terms(k->reducers, terms, run));
    }
}

/* Takes `count` of the lane's points, from term `first` on. */
static void take_points(const kernel *k, ir_value first, int count, bool are_whole)
{
    gpu_point points[GPU_BATCH];
    for (int i = 0; i < count; i++) {
        lines_place(k->self, &k->thread, k->writer, term_of_batch(k, first, i), &points[i]);
        if (are_whole) points[i].live = NULL;
    }
    if (k->self->source) {
        take_records(k, points, count);
        return;
    }
    for (int i = 0; i < k->reducers->count; i++)
        gpu_points_load(points, count, k->reducers->each[i].step);
    take_terms(k, points, count);
    for (int i = 0; i < count; i++) gpu_point_store(&points[i]);
}

static ir_value runs_are_whole(const kernel *k, ir_value first)
{
    ir_value are_whole = gpu_all_are_aligned(k->writer);
    for (int i = 0; i < GPU_BATCH; i++) {
        gpu_point point;
        lines_place(k->self, &k->thread, k->writer, term_of_batch(k, first, i), &point);
        are_whole = ir_and(are_whole, ir_or(ir_not(point.exists), ir_ge_k(point.live, point.run)));
    }
    return are_whole;
}

/* Runs along a line have a branch that needs no test for each element. Both branches add in the
 * same order, so the result does not depend on the data's alignment. */
static void take_batch(const kernel *k, ir_value first)
{
    if (k->self->pass.run == k->result_count) {
        take_points(k, first, GPU_BATCH, false);
        return;
    }
    gpu_alignment usual = k->writer->alignment;
    ir_if(runs_are_whole(k, first));
    k->writer->alignment = GPU_ALIGNED;
    take_points(k, first, GPU_BATCH, true);
    k->writer->alignment = usual;
    ir_else(k->writer->builder);
    take_points(k, ir_loop(first, term_of_batch(k, first, GPU_BATCH), k->thread.lane_count), 1,
                false);
    ir_end(k->writer->builder);
    ir_end(k->writer->builder);
}

static void store_totals(const kernel *k)
{
    const line_pass *self = k->self;
    gpu_point point = {k->writer,
                       .exists = ir_and(k->thread.exists, ir_eq_k(k->thread.lanes.lane, 0))};
    memcpy(point.index, k->thread.index, sizeof point.index);
    if (k->result_count > 1) gpu_pass_set_run(&self->pass, &point);
    if (self->partials->is_held) point.index[last_along(self)] = k->thread.chunk;

    gpu_total total = gpu_running_get(k->running);
    if (self->lines.lane_bits) total = gpu_merge_lanes(k->reducers, &k->thread.lanes, total);
    ir_if(point.exists);
    point.exists = NULL;
    for (int i = 0; i < k->result_count; i++) {
        if (i > 0) total = gpu_running_get(&k->running[i]);
        if (self->partials->is_held)
            gpu_record_store(k->reducers, gpu_step_buffer(k->writer, self->partials),
                             gpu_point_offset(&point, self->partials, i), gpu_point_has(&point, i),
                             total);
        else
            gpu_total_give(k->reducers, total, &point, i);
    }
    gpu_point_store_results(&point);
    ir_end(k->writer->builder);
}

static void emit(const gpu_pass *pass, gpu_step_writer *writer)
{
    const line_pass *self = (const line_pass *)pass;
    bool is_across = !(self->lines.along >> (pass->steps.rank - 1) & 1);
    kernel k = {self, &self->lines.reducers, writer, lines_locate(self, writer->builder),
                .result_count = is_across ? pass->run : 1};
    for (int i = 0; i < k.result_count; i++)
        k.running[i] = gpu_running_start(k.reducers, writer->builder);
    take_batch(&k, ir_loop(ir_add(k.thread.first, k.thread.lanes.lane), k.thread.end,
                           ir_mul_k(k.thread.lane_count, GPU_BATCH)));
    ir_end(writer->builder);
    store_totals(&k);
}

/* ---- Launches ----
 *
 * Along each reduced dimension the partials have one index for each box, and along the last of
 * those, one for each chunk of each box. */

/* A short box has as many chunks as a whole one, if only empty ones. But the chunks of a run's rows
 * are counted exactly, since they are the next pass's rows. */
static int64_t chunks_in(const line_pass *self, const int64_t *count)
{
    return lines_chunks(self,
                        self->lines.along == 1 || self->first_partial ? count : self->pass.box);
}

static int64_t partials_along(const line_pass *self, int d, int64_t length)
{
    const int64_t *box = self->pass.box;
    if (!(self->lines.along >> d & 1)) return length;
    if (d != last_along(self)) return divide_up(length, box[d]);
    int64_t rest[EPI_MAX_DIMS];
    memcpy(rest, box, sizeof rest);
    rest[d] = (length - 1) % box[d] + 1;
    return (length - 1) / box[d] * chunks_in(self, box) + chunks_in(self, rest);
}

static int64_t next_rows(const gpu_pass *pass, int64_t rows)
{
    return partials_along((const line_pass *)pass, 0, rows);
}

static int64_t arrange(const gpu_pass *pass, const epi_launch *launch, gpu_box *boxes,
                       uint32_t *words)
{
    (void)launch;
    const line_pass *self = (const line_pass *)pass;
    gpu_box *results = &boxes[GPU_OTHER_BOX];
    int64_t chunks = chunks_in(self, boxes[GPU_MAIN_BOX].count);
    for (int d = 0; d < pass->steps.rank; d++) {
        if (!(self->lines.along >> d & 1)) continue;
        bool is_last = d == last_along(self);
        results->first[d] =
            results->first[d] / pass->box[d] * (is_last ? chunks_in(self, pass->box) : 1);
        results->count[d] = is_last ? chunks : 1;
        if (self->first_partial) results->first[d] = self->first_partial;
    }
    return lines_arrange(self, &boxes[GPU_MAIN_BOX], chunks, words);
}

static int64_t pack_partials(const line_pass *self)
{
    int64_t shape[EPI_MAX_DIMS];
    for (int d = 0; d < self->pass.steps.rank; d++)
        shape[d] = partials_along(self, d, self->pass.shape[d]);
    return lines_pack_partials(self, shape);
}

/* The pass stores either partials or the results. */
static void adapt(gpu_pass *pass)
{
    line_pass *self = (line_pass *)pass;
    if (self->first_partial) return;
    pack_partials(self);
    self->partials->is_held = false;
    for (int d = 0; d < pass->steps.rank; d++)
        self->partials->is_held |= self->lines.along >> d & 1 && self->partials->step.shape[d] > 1;
    for (gpu_step *step = pass->steps.step; step < pass->steps.step + pass->steps.count; step++)
        if (step->is_result) step->is_held = !self->partials->is_held;
}

static int64_t shared_bytes(const gpu_pass *pass)
{
    const line_layout *lines = &((const line_pass *)pass)->lines;
    return lines->lane_bits ? gpu_shared_totals_bytes(&lines->reducers, pass->group_size) : 0;
}

const gpu_pass_kind reduction_pass = {"reduction", sizeof(line_pass), LINE_WORDS, emit, arrange,
                                      adapt,       shared_bytes,      next_rows};

/* ---- Planning ---- */

/* Partial results are merged in one pass if they can be. Data is cut into enough chunks to occupy a
 * device. The batch's length is left out of that, so that it does not change a row's bits. */
static void choose_chunk(line_pass *self)
{
    const gpu_pass *pass = &self->pass;
    int bits = self->lines.lane_bits;
    int64_t points = divide_up(lines_terms(self, pass->shape), (int64_t)1 << bits);
    int64_t threads = gpu_count_points(pass, ~self->lines.along & ~1u, pass->shape) << bits;
    int64_t chunks = self->source ? 1 : min_i64(divide_up(ENOUGH_THREADS, threads), MOST_CHUNKS);
    int64_t least = bits ? LEAST_POINTS_OF_LANE : LEAST_POINTS_OF_THREAD;
    if (!bits && pass->run > 1 && points * lines_count(self, pass->shape) < least * FEW_THREADS)
        least /= 4;
    int64_t serial = points <= 4 * least && (bits || self->lines.lanes_first)
                         ? points
                         : max_i64(divide_up(points, chunks), least);
    self->lines.chunk = min_i64(round_up(serial, GPU_BATCH), lines_serial_limit(self)) << bits;
}

/* Adds a pass over the steps' own terms, or else over `source`. */
static epi_status add_pass(gpu_stage *stage, const gpu_steps *steps, const gpu_step *source,
                           line_pass **added)
{
    const gpu_caps *caps = &stage->device->caps;
    line_layout lines = {0};
    TRY(gpu_reducers_add_final(&lines.reducers, steps, &lines.along));
    const gpu_step *terms = gpu_operand(steps, &steps->step[lines.reducers.each[0].step], 0);
    line_pass *self = *added =
        gpu_stage_add_pass(stage, &reduction_pass, steps, (source ? source : terms)->step.shape);
    if (!self) return EPI_ERROR_MEMORY;
    gpu_pass *pass = &self->pass;
    self->lines = lines;
    pass->steps.any_layout = pass->steps.loads_are_apart = true;
    if (source) {
        pass->is_minor = true;
        while (pass->steps.step[pass->steps.count - 1].is_array) pass->steps.count--;
        for (int i = 0; i < pass->steps.count; i++)
            pass->steps.step[i].is_held = gpu_is_final_reduction(steps, i);
        self->source = gpu_steps_add_array(&pass->steps, SCRATCH_SLOT, source->size);
        *self->source = *source;
        self->source->box = GPU_MAIN_BOX;
        self->source->whole = 0;
    }
    self->partials = gpu_steps_add_array(&pass->steps, SCRATCH_SLOT, lines.reducers.record_bytes);
    /* On a processor, runs pay only across lines, where they use more of each cache line. */
    bool takes_runs = !source && !(caps->runs_on_cpu && lines.along >> (steps->rank - 1) & 1);
    lines_share(self, caps, takes_runs ? gpu_longest_run(pass) : 1);
    choose_chunk(self);
    TRY(gpu_pass_fit(pass, caps));
    if (self->partials->is_held)
        self->partials->offset = gpu_stage_take_scratch(stage, pack_partials(self));
    return lines_check_iterations(self, caps, 0);
}

epi_status gpu_plan_merging(gpu_stage *stage, const gpu_steps *steps, const gpu_step *partials)
{
    for (int count = 0; partials->is_held; count++) {
        if (count == MOST_PASSES)
            return FAIL(EPI_ERROR_LIMIT,
                        "a reduction needs more than %d passes within the device's binding limit",
                        MOST_PASSES);
        line_pass *added;
        TRY(add_pass(stage, steps, partials, &added));
        partials = added->partials;
    }
    return EPI_OK;
}

epi_status gpu_plan_reduction(gpu_stage *stage, gpu_steps *steps, int link)
{
    (void)link;
    gpu_steps_merge_dimensions(steps);
    line_pass *first;
    TRY(add_pass(stage, steps, NULL, &first));
    return gpu_plan_merging(stage, steps, first->partials);
}
