/* Signals in the graph: their rates and lengths, and the loads that read their history. */
#include "builder/builder.h"

#include <math.h>
#include <stdlib.h>

#define MAX_RATE ((int64_t)1 << 44)

int64_t common_divisor(int64_t a, int64_t b)
{
    while (b) {
        const int64_t rest = a % b;
        a = b;
        b = rest;
    }
    return a;
}

epi_status intern_timing(graph *g, const timing *wanted, int *made)
{
    for (*made = 1; *made < g->timing_count; ++*made)
        if (memcmp(&g->timings[*made], wanted, sizeof *wanted) == 0) return EPI_OK;
    timing *grown = realloc(g->timings, (*made + 1) * sizeof *grown);
    if (!grown) return OUT_OF_MEMORY();
    g->timings = grown;
    g->timings[0] = (timing){0};
    g->timings[*made] = *wanted;
    g->timing_count = *made + 1;
    return EPI_OK;
}

epi_status add_timing(graph *g, int parent, int64_t up, int64_t add, int64_t down, int *made)
{
    const timing *from = &g->timings[parent];
    timing wanted = {parent, 0, up, add, down, .rate_up = 0};
    *made = parent;
    if (up == down && add >= 0 && add < down) return EPI_OK;
    if (__builtin_mul_overflow(from->rate_up, up, &wanted.rate_up) ||
        __builtin_mul_overflow(from->rate_down, down, &wanted.rate_down))
        wanted.rate_up = wanted.rate_down = 0;
    const int64_t divisor = common_divisor(wanted.rate_up, wanted.rate_down);
    if (!divisor || greater(wanted.rate_up, wanted.rate_down) / divisor > MAX_RATE)
        return FAIL(EPI_ERROR_SIZE, "the signal's rate against the input is a ratio of numbers "
                                    "above 2^44; use simpler ratios");
    wanted.rate_up /= divisor;
    wanted.rate_down /= divisor;
    return intern_timing(g, &wanted, made);
}

int64_t input_samples(const graph *g, int timing_index, int64_t count)
{
    const timing *t = &g->timings[timing_index];
    return (int64_t)fminl(ceill((long double)count * t->rate_down / t->rate_up), MAX_VALUES);
}

typedef struct timed_window {
    window frames;
    int timing;
} timed_window;

void instant_shape(const node *signal, int64_t parts, int64_t shape[DIMS])
{
    memcpy(shape, signal->shape, sizeof signal->shape);
    if (parts) memmove(shape + 2, shape + 1, (DIMS - 2) * sizeof *shape);
}

epi_access history_access(const graph *g, epi_type type, const int64_t *shape, int64_t *time_stride)
{
    const epi_access access = packed_access(type, shape);
    *time_stride = access.stride[0] * (g->is_planar ? 1 : shape[0]);
    return access;
}

static epi_status add_window_on_value(graph *g, const void *parameters, int *value)
{
    const timed_window *w = parameters;
    node made = node_after(g, EPI_STEP_LOAD, *value);
    made.timing = w->timing;
    made.frames = w->frames;
    const int64_t ahead = greater(w->frames.span - w->frames.lead, w->frames.hop) - 1;
    made.latency = g->nodes[*value].latency +
                   input_samples(g, g->nodes[*value].timing,
                                 steps_to_cover(ahead, greater(1, w->frames.parts)));
    made.bytes.area.type = made.type;
    instant_shape(&g->nodes[*value], w->frames.parts, made.shape);
    if (w->frames.parts && made.row_rank > 1) made.row_rank--;
    int64_t time_stride;
    made.memory =
        (array){{.kind = HOME_SIGNAL}, history_access(g, made.type, made.shape, &time_stride)};
    if (w->frames.span > 1) {
        epi_access *access = &made.memory.access;
        if (made.row_rank > 1 || made.shape[LAST_DIM] > 1) made.row_rank++;
        int64_t *const lists[] = {made.shape, access->stride, access->extent};
        for (int i = 0; i < COUNT_OF(lists); i++)
            memmove(lists[i] + 1, lists[i] + 2, (DIMS - 2) * sizeof(int64_t));
        made.shape[LAST_DIM] = access->extent[LAST_DIM] = w->frames.span;
        access->stride[LAST_DIM] = time_stride;
    }
    return add_node(g, &made, value);
}

epi_status add_window(graph *g, window frames, int timing_index, int *value)
{
    const timing *mine = &g->timings[timing_index];
    if (g->timings[g->nodes[*value].timing].rate_up == 0)
        return FAIL(EPI_ERROR_ARGUMENT, "a total over time is one row, and has no time any more");
    /* It reads no zeros if it starts inside the signal, and has only rows that end inside it. */
    const bool stays_inside = frames.lead <= 0 && mine->parent == g->nodes[*value].timing &&
                              !mine->other && mine->up == 1 && mine->down == frames.hop &&
                              mine->add <= frames.hop + frames.lead - frames.span;
    return add_below_scalings(g, !stays_inside, add_window_on_value,
                              &(timed_window){frames, timing_index}, value);
}

epi_status align_signals(graph *g, node *made)
{
    made->timing = 0;
    for (int i = 0; i < made->operand_count; i++) {
        const int other = g->nodes[made->operand[i]].timing;
        if (!made->timing) made->timing = other;
        if (!other || other == made->timing) continue;
        const timing a = g->timings[made->timing], b = g->timings[other];
        if (a.rate_up != b.rate_up || a.rate_down != b.rate_down)
            return FAIL(EPI_ERROR_ARGUMENT,
                        "one signal has %" PRId64 "/%" PRId64 " of the input's rate, and the other "
                        "%" PRId64 "/%" PRId64 "; resample one of them",
                        a.rate_up, a.rate_down, b.rate_up, b.rate_down);
        TRY(intern_timing(g, &(timing){made->timing, other, 1, 0, 1, a.rate_up, a.rate_down, 0},
                          &made->timing));
    }
    /* A signal that ends first is read from its history, which goes on with zeros. */
    for (int i = 0; i < made->operand_count; i++) {
        const int own = g->nodes[made->operand[i]].timing;
        if (own && own != made->timing && g->timings[own].rate_up)
            TRY(add_window(g, (window){.span = 1, .hop = 1}, made->timing, &made->operand[i]));
    }
    return EPI_OK;
}

epi_status add_frames(graph *g, int64_t length, int64_t hop, int64_t lead, int64_t tail, int *value)
{
    const node before = g->nodes[*value];
    const bool is_scalar = before.timing && before.row_rank == 1 && before.shape[LAST_DIM] == 1;
    if (before.row_rank == EPI_MAX_PIPE_RANK)
        return FAIL(EPI_ERROR_SIZE, "frames add an axis, and a row has at most %d",
                    EPI_MAX_PIPE_RANK);
    if (!before.timing) {
        const int64_t n = lead + before.shape[LAST_DIM] + tail;
        if (n < length)
            return FAIL(EPI_ERROR_SIZE,
                        "the rows have %" PRId64 " elements, and so are shorter than one frame of "
                        "%" PRId64,
                        n, length);
        TRY(add_pad(g, LAST_DIM, -lead, n, EPI_PAD_ZERO, value));
        return add_array_frames(g, length, hop, value);
    }
    int made;
    TRY(add_timing(g, before.timing, 1, lead + tail - length + hop, hop, &made));
    TRY(add_window(g, (window){length, hop, .lead = lead}, made, value));
    if (length > 1 || is_scalar) return EPI_OK;
    int64_t n[DIMS];
    memcpy(n, before.shape + DIMS - before.row_rank, before.row_rank * sizeof *n);
    n[before.row_rank] = 1;
    return add_reshape(g, before.row_rank + 1, n, value);
}

epi_status add_overlap_sum(graph *g, int64_t hop, int *value)
{
    const int64_t overlaps = steps_to_cover(g->nodes[*value].shape[LAST_DIM], hop);
    if (overlaps == 1) return EPI_OK;
    int longer;
    node diagonal;
    TRY(add_pad(g, LAST_DIM, 0, overlaps * hop, EPI_PAD_ZERO, value));
    TRY(add_timing(g, g->nodes[*value].timing, 1, overlaps - 1, 1, &longer));
    TRY(add_window(g, (window){overlaps, 1, .lead = overlaps - 1}, longer, value));
    /* The oldest frame gives its last hop, and each later one the hop before. */
    TRY(load_of(g, *value, true, &diagonal));
    epi_access *access = &diagonal.memory.access;
    const int64_t step = access->stride[LAST_DIM - 1];
    diagonal.memory.at.offset += (overlaps - 1) * hop * step * epi_type_size(diagonal.type);
    access->stride[LAST_DIM - 1] = access->stride[LAST_DIM] - hop * step;
    access->stride[LAST_DIM] = step;
    diagonal.shape[LAST_DIM - 1] = access->extent[LAST_DIM - 1] = overlaps;
    diagonal.shape[LAST_DIM] = access->extent[LAST_DIM] = hop;
    TRY(add_node(g, &diagonal, value));
    TRY(add_reduction(g, EPI_OP_SUM, value, LAST_DIM - 1, LAST_DIM - 1, value));
    return add_regrouping(g, 2, 1, &hop, value);
}

/* ---- The input ---- */

epi_status check_samples(epi_type type, double zero, double *gain)
{
    if (!epi_type_size(type))
        return FAIL(EPI_ERROR_TYPE, "type is %d, which is no type", (int)type);
    if (!isfinite(zero)) return FAIL(EPI_ERROR_ARGUMENT, "zero is %g; it must be finite", zero);
    if (!isfinite(*gain)) return FAIL(EPI_ERROR_ARGUMENT, "gain is %g; it must be finite", *gain);
    if (*gain == 0) *gain = 1;
    return EPI_OK;
}

static epi_status subtract_from_parts(graph *g, double zero, int *value)
{
    if (zero == 0) return EPI_OK;
    return add_with_number(g, EPI_OP_SUB, value, zero,
                           epi_type_is_complex(g->nodes[*value].type) ? zero : 0);
}

/* f32 holds the high 24 bits of a 32-bit integer, and its low 8, but not both. So the zero is taken
 * from each of the two, and only their sum is rounded. */
static epi_status centre_wide_integers(graph *g, epi_type type, double zero, int *value)
{
    const int low_bits = 8;
    const double high_zero = ldexp(trunc(ldexp(zero, -low_bits)), low_bits);
    epi_pipe_op_desc shift = *EPI_PIPE_OP(.op = EPI_OP_CONVERT, .type = g->nodes[*value].type,
                                          .scale = low_bits, .rounding = EPI_ROUND_ZERO);
    int high;
    TRY(add_operation(g, &shift, value, &high));
    shift.scale = -low_bits;
    TRY(add_operation(g, &shift, &high, &high));
    TRY(add_binary(g, EPI_OP_SUB, value, high));
    TRY(add_conversion(g, type, value));
    TRY(add_conversion(g, type, &high));
    TRY(subtract_from_parts(g, zero - high_zero, value));
    TRY(subtract_from_parts(g, high_zero, &high));
    return add_binary(g, EPI_OP_ADD, value, high);
}

/* The zero is taken off before anything is rounded. */
static epi_status centre_samples(graph *g, epi_type precision, double zero, int *value)
{
    const epi_type stored = g->nodes[*value].type, type = with_scalar(stored, precision);
    const int bytes = epi_type_size(epi_type_scalar(stored));
    if (zero != 0 && precision == EPI_F32 && bytes == 4 && !epi_type_is_float(stored))
        return centre_wide_integers(g, type, zero, value);
    TRY(add_conversion(g, zero != 0 && bytes == 8 ? with_scalar(stored, EPI_F64) : type, value));
    /* A zero that f32 cannot hold is taken off in two parts. */
    const double rounded = epi_type_scalar(g->nodes[*value].type) == EPI_F32 ? (float)zero : zero;
    TRY(subtract_from_parts(g, rounded, value));
    TRY(subtract_from_parts(g, zero - rounded, value));
    return add_conversion(g, type, value);
}

static epi_status add_input(graph *g, const epi_pipe_signal_desc *theirs, int *value)
{
    epi_pipe_signal_desc desc;
    TRY(read_struct("desc", theirs, &desc, sizeof desc));
    if (g->timing_count) return FAIL(EPI_ERROR_ARGUMENT, "the pipeline has a signal already");
    if (desc.type == EPI_TYPE_DEFAULT) desc.type = EPI_F32;
    TRY(check_samples(desc.type, desc.zero, &desc.gain));
    const epi_type scalar = epi_type_scalar(desc.type);
    if (!desc.precision)
        desc.precision = scalar == EPI_F32 || epi_type_size(scalar) < 4 ? EPI_F32 : EPI_F64;
    if (desc.precision != EPI_F32 && desc.precision != EPI_F64)
        return FAIL(EPI_ERROR_TYPE, "precision is %s; use EPI_F32 or EPI_F64",
                    epi_type_name(desc.precision));
    if (desc.latency < EPI_NO_LATENCY)
        return FAIL(EPI_ERROR_ARGUMENT,
                    "latency is %" PRId64 "; use a number of samples, or EPI_NO_LATENCY",
                    desc.latency);
    if (g->batch > INT32_MAX) return FAIL(EPI_ERROR_SIZE, "a stream has fewer than 2^31 channels");
    g->is_planar = desc.planar != 0;
    g->most_latency = desc.latency ? greater(0, desc.latency) : INT64_MAX;

    node made = {EPI_STEP_LOAD, desc.type, .frames = {.span = 1, .hop = 1},
                 .bytes.area.type = desc.type};
    TRY(shape_node(1, (int64_t[]){desc.n ? desc.n : 1}, desc.shared ? 1 : g->batch, &made));
    made.memory = (array){{.kind = HOME_SIGNAL}, packed_access(desc.type, made.shape)};
    TRY(intern_timing(g, &(timing){.up = 1, .down = 1, .rate_up = 1, .rate_down = 1},
                      &made.timing));
    TRY(add_node(g, &made, value));
    TRY(centre_samples(g, desc.precision, desc.zero, value));
    return desc.gain == 1 ? EPI_OK : add_with_number(g, EPI_OP_MUL, value, desc.gain, 0);
}

epi_value epi_pipe_signal(epi_pipeline *pipeline, const epi_pipe_signal_desc *desc)
{
    PIPE_STEP(pipeline, "signal", add_input(g, desc, &value));
}
