/* Plans a problem that has no transform: its levels, their threads, and boxes within the limits. */
#include "gpu/ops/stage.h"

#include <stdlib.h>
#include <string.h>

#define GPU_GROUP_SIZE 256
#define CPU_GROUP_SIZE 64
#define RUN_BYTES 16
#define COALESCED_THREADS 32
#define SCRATCH_ALIGNMENT 256

stage_work stage_work_of(const stage_level *level, const int64_t *count)
{
    stage_work work = {1, 1, 1, 1};
    int last = level->steps.rank - 1;
    for (int d = 0; d <= last; d++)
        *(is_reduced(level, d) ? &work.terms : &work.outputs) *=
            d == last ? divide_up(count[d], level->run) : count[d];
    work.chunks = divide_up(work.terms, (int64_t)GPU_SERIAL_TERMS << level->lane_bits);
    work.groups = divide_up(work.outputs, level->group_size >> level->lane_bits) * work.chunks;
    return work;
}

/* ---- Threads ---- */

static epi_status find_reduced(stage_level *level)
{
    const gpu_steps *steps = &level->steps;
    for (int i = 0; i < steps->end; i++) {
        const gpu_step *step = &steps->step[i];
        if (step->step.kind != EPI_STEP_REDUCE) continue;
        level->is_scan = step->step.op == EPI_OP_CUMSUM;
        unsigned reduced = 0;
        for (int d = 0; d < steps->rank; d++) reduced |= (unsigned)(step->step.shape[d] == 1) << d;
        if (level->is_scan) reduced = 1u << (steps->rank - 1);
        if (level->reduced && reduced != level->reduced)
            return FAIL(EPI_ERROR_UNSUPPORTED, "a kernel's reductions must share their dimensions");
        level->reduced = reduced;
    }
    return EPI_OK;
}

/* Whether the first load's neighbours in memory are terms of one result. */
static bool terms_are_neighbours(const stage_level *level)
{
    const gpu_step *step = level->steps.step;
    while (step->step.kind != EPI_STEP_LOAD && step->step.kind != EPI_STEP_STORE) step++;
    int nearest = level->steps.rank - 1;
    int64_t least = INT64_MAX;
    for (int d = 0; d < level->steps.rank; d++) {
        int64_t stride = llabs(step->access.stride[d]);
        if (level->shape[d] == 1 || stride == 0 || stride >= least) continue;
        least = stride;
        nearest = d;
    }
    return is_reduced(level, nearest);
}

static int bits_to_count(int64_t count)
{
    return count > 1 ? 64 - __builtin_clzll((uint64_t)count - 1) : 0;
}

static void share_threads(stage_level *level, const gpu_caps *caps)
{
    int widest = 1, shared_bytes = 0;
    for (int i = 0; i < level->steps.end; i++) {
        const gpu_step *step = &level->steps.step[i];
        widest = (int)max_i64(widest, epi_type_size(step->access.stored));
        if (step->is_result) shared_bytes += (int)max_i64(epi_type_size(step->step.type), 4);
    }
    level->group_size = caps->runs_on_cpu ? CPU_GROUP_SIZE : GPU_GROUP_SIZE;
    while (level->group_size > 1 && (level->group_size > caps->max_group_size ||
                                     level->group_size * shared_bytes > caps->shared_bytes))
        level->group_size /= 2;
    level->shared_bytes = level->group_size * shared_bytes;
    /* A CPU's compiler makes its own vectors, of neighbouring threads. */
    level->may_be_wide = !caps->runs_on_cpu;
    level->run =
        level->may_be_wide && !level->reduced ? (int)min_i64(RUN_BYTES / widest, GPU_MAX_RUN) : 1;
    if (!level->reduced || level->is_scan) return;

    /* As many lanes as there are serial sums, leaving enough neighbours for coalesced loads. */
    stage_work work = stage_work_of(level, level->shape);
    level->lanes_first = terms_are_neighbours(level);
    int64_t lanes = work.chunks, most = level->group_size;
    if (level->lanes_first)
        lanes = max_i64(lanes, min_i64(work.terms, COALESCED_THREADS));
    else
        most = max_i64(most >> bits_to_count(min_i64(work.outputs, COALESCED_THREADS)), 1);
    level->lane_bits = bits_to_count(min_i64(lanes, most));
}

/* ---- Partial results ---- */

static int64_t partial_count(const stage_level *level, const int64_t *box)
{
    int64_t count = stage_work_of(level, box).chunks;
    for (int d = 0; d < level->steps.rank; d++)
        if (is_reduced(level, d)) count *= divide_up(level->shape[d], box[d]);
    return count;
}

/* Sends a store to scratch, with each result's partials side by side. Returns its bytes. */
static int64_t store_partials(const stage_level *level, int64_t partials, gpu_step *store)
{
    store->access.slot = SCRATCH_SLOT;
    int64_t elements = partials;
    for (int d = level->steps.rank - 1; d >= 0; d--) {
        store->access.stride[d] = is_reduced(level, d) ? 1 : elements;
        if (!is_reduced(level, d)) elements *= level->shape[d];
    }
    store->step.shape[last_reduced(level)] = partials;
    return elements * epi_type_size(store->access.stored);
}

/* ---- Boxes ---- */

static double excess(double amount, int64_t limit)
{
    return amount > (double)limit ? amount / (double)limit : 0;
}

/* How far a box is past the limits; 0 if it is within them all. */
static double box_excess(const stage_level *level, const gpu_caps *caps, const int64_t *box)
{
    stage_work work = stage_work_of(level, box);
    double total = excess((double)work.outputs * (double)work.terms * level->run, GPU_MAX_BOX) +
                   excess((double)work.groups, min_i64(caps->max_groups[0], GPU_MAX_BOX));
    int64_t partials = partial_count(level, box), results[EPI_MAX_DIMS];
    memcpy(results, box, sizeof results);
    if (level->reduced) results[last_reduced(level)] = work.chunks;
    for (int i = 0; i < level->steps.end; i++) {
        gpu_step step = level->steps.step[i];
        if (step.is_result && partials > 1) store_partials(level, partials, &step);
        int64_t span = gpu_step_span(&step, step.is_result ? results : box);
        total += excess((double)span, gpu_box_bytes(caps));
    }
    return total;
}

/* Boxes of a long dimension start where runs do. */
static int64_t halved(int64_t count)
{
    return round_up(divide_up(count, 2), count > 2 * GPU_MAX_RUN ? GPU_MAX_RUN : 1);
}

/* Halves whichever dimension helps most, the outermost if several do, until the box fits. */
static epi_status fit_box(stage_level *level, const gpu_caps *caps)
{
    int64_t *box = level->box;
    memcpy(box, level->shape, sizeof level->box);
    while (box_excess(level, caps, box) > 0) {
        int best = -1;
        double least = 0;
        for (int d = 0; d < level->steps.rank; d++) {
            int64_t count = box[d];
            if (count == 1 || (level->is_scan && is_reduced(level, d))) continue;
            box[d] = halved(count);
            double left = box_excess(level, caps, box);
            box[d] = count;
            if (best >= 0 && left >= least) continue;
            best = d;
            least = left;
        }
        if (best < 0)
            return FAIL(EPI_ERROR_LIMIT,
                        "neighbouring elements lie further apart than the device's binding limit "
                        "of %lld bytes: use smaller strides",
                        (long long)caps->binding_bytes);
        box[best] = halved(box[best]);
    }
    return EPI_OK;
}

/* ---- Levels ---- */

/* Gives the level's reductions scratch to store to, and the next level a load, a reduction and the
 * original store for each. */
static epi_status add_level(gpu_stage *stage, stage_level *level, int64_t partials)
{
    if (stage->level_count == GPU_MAX_LEVELS)
        return FAIL(EPI_ERROR_LIMIT,
                    "a reduction needs more than %d passes within the device's "
                    "binding and grid limits",
                    GPU_MAX_LEVELS);
    gpu_step *made = arena_alloc(&stage->memory, 2 * (size_t)level->steps.end * sizeof *made);
    if (!made) return EPI_ERROR_MEMORY;
    stage_level *next = &stage->level[stage->level_count++];
    next->steps = (gpu_steps){.step = made, .rank = level->steps.rank, .any_layout = true};
    next->reduced = level->reduced;
    for (int i = 0; i < level->steps.end; i++) {
        gpu_step *store = &level->steps.step[i];
        if (!store->is_result) continue;
        gpu_step *load = &made[next->steps.end];
        load[1] = level->steps.step[store->step.operand[0]];
        load[1].step.operand[0] = next->steps.end;
        load[2] = *store;
        load[2].step.operand[0] = next->steps.end + 1;
        next->steps.end += 3;

        store->offset = stage->scratch_bytes;
        stage->scratch_bytes += round_up(store_partials(level, partials, store), SCRATCH_ALIGNMENT);
        *load = (gpu_step){.step = store->step, .access = store->access, .offset = store->offset};
        load->step.kind = EPI_STEP_LOAD;
        load->step.operand_count = load->step.operand[0] = 0;
        memcpy(next->shape, load->step.shape, sizeof next->shape);
    }
    return EPI_OK;
}

static epi_status plan_level(gpu_stage *stage, stage_level *level)
{
    const gpu_caps *caps = &stage->device->caps;
    gpu_steps *steps = &level->steps;
    share_threads(level, caps);
    TRY(fit_box(level, caps));
    int64_t partials = partial_count(level, level->box);
    if (partials > 1) TRY(add_level(stage, level, partials));
    gpu_steps_lay_out(steps, caps, level->box);
    if (steps->buffer_count > caps->max_buffers ||
        STAGE_WORD_COUNTS + steps->rank + steps->word_count > GPU_MAX_PARAMETERS)
        return FAIL(EPI_ERROR_UNSUPPORTED, "the steps' %d arrays are too many for one kernel",
                    steps->buffer_count);
    return EPI_OK;
}

epi_status gpu_stage_plan(gpu_device *device, const epi_problem *problem, bool any_scale,
                          gpu_stage *stage)
{
    *stage = (gpu_stage){device, stage->memory, .level_count = 1};
    stage_level *first = &stage->level[0];
    TRY(gpu_steps_init(&first->steps, &stage->memory, problem, 0, problem->step_count));
    first->steps.any_layout = true;
    first->steps.any_scale = any_scale;
    memcpy(first->shape, problem->steps[0]->shape, sizeof first->shape);
    TRY(find_reduced(first));
    for (int i = 0; i < stage->level_count; i++) TRY(plan_level(stage, &stage->level[i]));
    return EPI_OK;
}
