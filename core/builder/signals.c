/* Signals in the graph: their rates and lengths, and the loads that read their history. */
#include "builder/builder.h"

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
