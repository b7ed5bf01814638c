/* The buffers and parameters of a kernel's steps: their order, and their values at a launch. */
#include "gpu/ops/step_words.h"

#include <stdlib.h>
#include <string.h>

#define WIDEST_ACCESS 16 /* bytes */
#define NARROW_LIMIT ((int64_t)1 << 30)

typedef struct range {
    int64_t low, high; /* both included */
} range;

/* The positions, before padding, that a box reaches along dimension d. */
static range positions(const gpu_step *step, const gpu_box *box, int d)
{
    const epi_access *access = &step->access;
    const int64_t *shape = step->step.shape;
    range reach = {box->first[d] - access->first[d],
                   min_i64(box->first[d] + box->count[d], shape[d]) - 1 - access->first[d]};
    if (d == step->step.rank - 1 && access->hop) {
        int64_t f = access->frame_dim;
        reach.low += access->hop * box->first[f];
        reach.high += access->hop * (min_i64(box->first[f] + box->count[f], shape[f]) - 1);
    }
    return reach;
}

static gpu_box box_at_origin(const int64_t *count, int rank)
{
    gpu_box box = {0};
    memcpy(box.count, count, (size_t)rank * sizeof *count);
    return box;
}

static void find_padding(gpu_step *step)
{
    epi_access *access = &step->access;
    int last = step->step.rank - 1;
    gpu_box whole = box_at_origin(step->step.shape, last + 1);
    for (int d = 0; d <= last; d++) {
        range reach = positions(step, &whole, d);
        if (reach.low < 0 || reach.high >= access->extent[d]) step->padded |= 1u << d;
    }
    if (!access->hop) return;
    if (step->padded & (1u << last | 1u << access->frame_dim)) {
        step->padded |= 1u << last;
    } else {
        access->stride[access->frame_dim] += access->hop * access->stride[last];
        access->hop = 0;
    }
}

epi_status gpu_steps_init(gpu_steps *steps, arena *owner, const epi_problem *problem, int first,
                          int end)
{
    *steps = (gpu_steps){.first = first, .end = end, .rank = problem->steps[0]->rank};
    steps->step = arena_alloc(owner, (size_t)problem->step_count * sizeof *steps->step);
    if (!steps->step) return EPI_ERROR_MEMORY;
    for (int i = 0; i < problem->step_count; i++) {
        gpu_step *step = &steps->step[i];
        step->step = *problem->steps[i];
        if (step->step.access) step->access = *step->step.access;
        if (step->step.kind == EPI_STEP_STORE) {
            const epi_step *stored = problem->steps[step->step.operand[0]];
            step->is_result = stored->kind == EPI_STEP_REDUCE && stored->op != EPI_OP_CUMSUM;
        }
        if (is_access(step) && !step->is_result) find_padding(step);
    }
    return EPI_OK;
}

int64_t gpu_step_span(const gpu_step *step, const int64_t *count)
{
    if (!is_access(step)) return 0;
    gpu_box box = box_at_origin(count, step->step.rank);
    int64_t elements = 1;
    for (int d = 0; d < step->step.rank; d++) {
        range reach = positions(step, &box, d);
        int64_t length = reach.high - reach.low;
        if (step->padded >> d & 1) length = min_i64(length, max_i64(step->access.extent[d] - 1, 0));
        elements += length * llabs(step->access.stride[d]);
    }
    return elements * epi_type_size(step->access.stored);
}

int64_t gpu_steps_span(const gpu_steps *steps, const int64_t *count)
{
    int64_t span = 0;
    for (int i = steps->first; i < steps->end; i++)
        span = max_i64(span, gpu_step_span(&steps->step[i], count));
    return span;
}

/* Padded dimensions are indexed by their whole positions, and the others from the box's corner. */
static bool needs_wide_offsets(const gpu_step *step, const int64_t *count)
{
    const epi_access *access = &step->access;
    gpu_box whole = box_at_origin(step->step.shape, step->step.rank);
    long double furthest = 0;
    for (int d = 0; d < step->step.rank; d++) {
        int64_t length = min_i64(count[d], whole.count[d]) - 1, stride = llabs(access->stride[d]);
        if (step->padded >> d & 1) {
            range reach = positions(step, &whole, d);
            length = max_i64(max_i64(-reach.low, reach.high), access->extent[d]);
            stride = max_i64(stride, 1);
        }
        furthest += (long double)length * (long double)stride;
    }
    return furthest >= NARROW_LIMIT;
}

static int number_count(const gpu_steps *steps, const gpu_step *step)
{
    if (is_access(step)) return corner_number(steps, step, steps->rank);
    if (step->step.kind == GPU_STEP_INDEX) return steps->rank + 1;
    if (step->step.kind == EPI_STEP_CONSTANT) return part_count(step->step.type);
    return step->step.kind == EPI_STEP_OP && steps->any_scale ? ROUNDING_NUMBER + 1 : 0;
}

void gpu_steps_lay_out(gpu_steps *steps, const gpu_caps *caps, const int64_t *count)
{
    steps->wide = false;
    for (int i = steps->first; i < steps->end; i++)
        steps->wide |= is_access(&steps->step[i]) && needs_wide_offsets(&steps->step[i], count);

    steps->buffer_count = 0;
    steps->word_count = ALIGNED_WORD + 1;
    for (int i = steps->first; i < steps->end; i++) {
        gpu_step *step = &steps->step[i];
        step->word = steps->word_count;
        steps->word_count = number_word(steps, step, number_count(steps, step));
        if (is_access(step)) step->buffer = steps->buffer_count++;
        step->by_address = !step->is_result && gpu_step_span(step, count) > caps->binding_bytes;
    }
}

/* ---- A launch ---- */

static void put_integer(const gpu_steps *steps, const gpu_step *step, int number, int64_t value,
                        uint32_t *words)
{
    uint32_t *word = &words[number_word(steps, step, number)];
    word[0] = (uint32_t)value;
    if (ir_type_bytes(number_type(steps, step)) == 8) word[1] = (uint32_t)((uint64_t)value >> 32);
}

static int64_t bits_of_constant(ir_type type, double value)
{
    union {
        float single;
        int32_t single_bits;
        double whole;
        int64_t bits;
    } constant = {.whole = value};
    if (type == IR_F64) return constant.bits;
    if (!ir_is_float(type)) return (int64_t)value;
    constant.single = (float)value;
    return constant.single_bits;
}

static int64_t floor_divide(int64_t a, int64_t b)
{
    return a / b - (a % b < 0);
}

/* The stored positions that stand for a range of padded ones. */
static range stored_range(const epi_access *access, int d, range reach)
{
    int64_t last = max_i64(access->extent[d] - 1, 0);
    if (access->padding != EPI_PAD_MIRROR || last == 0)
        return (range){min_i64(max_i64(reach.low, 0), last), min_i64(max_i64(reach.high, 0), last)};

    /* Positions run forwards in even laps, and backwards in odd ones. */
    int64_t lap = floor_divide(reach.low, last), laps = floor_divide(reach.high, last) - lap;
    int64_t from = reach.low - lap * last, to = reach.high - lap * last;
    range forwards = {from, to};
    if (laps > 0) forwards = (range){laps > 1 ? 0 : min_i64(from, 2 * last - to), last};
    return lap % 2 == 0 ? forwards : (range){last - forwards.high, last - forwards.low};
}

static gpu_binding bind_access(const gpu_steps *steps, const gpu_step *step,
                               const epi_launch *launch, const gpu_box *box, uint32_t *words)
{
    const epi_access *access = &step->access;
    int64_t size = epi_type_size(access->stored);
    gpu_binding binding = {
        access->slot == SCRATCH_SLOT ? launch->scratch : launch->slot[access->slot], 0, size};
    binding.origin.offset += step->offset;
    for (int d = 0; d < steps->rank; d++) {
        int64_t stride = access->stride[d];
        range reach = positions(step, box, d);
        if (steps->any_layout) put_integer(steps, step, d, stride, words);
        if (step->padded >> d & 1) {
            int number = corner_number(steps, step, d);
            put_integer(steps, step, number, reach.low, words);
            if (steps->any_layout) put_integer(steps, step, number + 1, access->extent[d], words);
            reach = stored_range(access, d, reach);
        } else {
            binding.origin.offset += reach.low * stride * size;
            reach = (range){0, reach.high - reach.low};
        }
        binding.low += min_i64(reach.low * stride, reach.high * stride) * size;
        binding.high += max_i64(reach.low * stride, reach.high * stride) * size;
    }
    return binding;
}

/* Whether each run lies wholly inside the extent, or wholly in zeros. */
static bool padding_keeps_runs(const gpu_step *step, const gpu_box *box, int run)
{
    const epi_access *access = &step->access;
    int last = step->step.rank - 1;
    if (!(step->padded >> last & 1)) return true;
    bool repeats = access->padding == EPI_PAD_MIRROR || access->padding == EPI_PAD_CLAMP;
    return !repeats &&
           (positions(step, box, last).low | access->extent[last] | access->hop) % run == 0;
}

static bool runs_are_aligned(const gpu_step *step, const gpu_box *box, int run, int64_t origin)
{
    const int64_t *stride = step->access.stride;
    int last = step->step.rank - 1;
    int64_t size = epi_type_size(step->access.stored), addresses = origin;
    if (run > 1 && (stride[last] != 1 || !padding_keeps_runs(step, box, run))) return false;
    for (int d = 0; d < last; d++)
        if (box->count[d] > 1 || step->padded >> d & 1) addresses |= stride[d] * size;
    return (addresses & (min_i64(run * size, WIDEST_ACCESS) - 1)) == 0;
}

static void put_numbers(const gpu_steps *steps, const gpu_step *step, const epi_launch *launch,
                        const gpu_box *box, uint32_t *words)
{
    if (step->step.kind == GPU_STEP_INDEX) {
        int64_t corner = 0;
        for (int d = 0; d < steps->rank; d++) {
            put_integer(steps, step, d, step->access.stride[d], words);
            corner += box->first[d] * step->access.stride[d];
        }
        put_integer(steps, step, steps->rank, corner, words);
    } else if (step->step.kind == EPI_STEP_CONSTANT) {
        const double *value = launch->constant[step->access.slot];
        for (int i = 0; i < part_count(step->step.type); i++)
            put_integer(steps, step, i, bits_of_constant(number_type(steps, step), value[i]),
                        words);
    } else if (number_count(steps, step) > 0) {
        put_integer(steps, step, SCALE_NUMBER, step->step.scale, words);
        put_integer(steps, step, ROUNDING_NUMBER, step->step.rounding, words);
    }
}

void gpu_steps_bind(const gpu_steps *steps, const epi_launch *launch, const gpu_box *box,
                    const gpu_box *results, int run, gpu_binding *buffers, uint32_t *words)
{
    words[ALIGNED_WORD] = 0;
    for (int i = steps->first; i < steps->end; i++) {
        const gpu_step *step = &steps->step[i];
        if (!is_access(step)) {
            put_numbers(steps, step, launch, box, words);
            continue;
        }
        const gpu_box *covered = step->is_result ? results : box;
        buffers[step->buffer] = bind_access(steps, step, launch, covered, words);
        if (runs_are_aligned(step, covered, step->run ? step->run : run,
                             buffers[step->buffer].origin.offset))
            words[ALIGNED_WORD] |= 1u << step->buffer;
    }
}

bool gpu_steps_are_aligned(const gpu_steps *steps, const uint32_t *words, int first, int end)
{
    for (int i = first; i < end; i++)
        if (is_access(&steps->step[i]) && !(words[ALIGNED_WORD] >> steps->step[i].buffer & 1))
            return false;
    return true;
}
