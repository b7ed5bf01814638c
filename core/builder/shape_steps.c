/* The public steps of shape.h: their checks, in front of the views. */
#include "builder/builder.h"

#include "design/design.h"

static epi_status check_distance(const char *name, int64_t distance, int64_t least)
{
    if (distance >= least && distance <= MAX_COUNT) return EPI_OK;
    return FAIL(EPI_ERROR_SIZE, "%s is %" PRId64 "; it must be from %s to 2^44", name, distance,
                least ? "-2^44" : "0");
}

static epi_status read_row_axis(const node *n, int32_t axis, int *dim)
{
    TRY(read_axis(n, axis, false, dim));
    if (*dim != TIME_DIM) return EPI_OK;
    return FAIL(EPI_ERROR_ARGUMENT, "a signal has no end, so this cannot work along its time; make "
                                    "frames of it first");
}

static epi_status reshape(graph *g, int32_t rank, const int64_t *n, int *value)
{
    if (!n) return FAIL(EPI_ERROR_NULL, "n is NULL");
    if (rank < 1 || rank > EPI_MAX_PIPE_RANK)
        return FAIL(EPI_ERROR_SIZE, "rank is %d; use 1 to %d", rank, EPI_MAX_PIPE_RANK);
    return add_reshape(g, rank, n, value);
}

static epi_status transpose(graph *g, const int32_t *axes, int *value)
{
    const node *n = &g->nodes[*value];
    int8_t order[DIMS];
    unsigned seen = 0;
    for (int d = 0; d < DIMS; d++) {
        const int axis = d - (DIMS - n->row_rank);
        int from = d;
        if (axis >= 0) TRY(read_row_axis(n, axes ? axes[axis] : -1 - axis, &from));
        if (seen >> from & 1)
            return FAIL(EPI_ERROR_ARGUMENT, "order[%d] repeats an axis; list each once", axis);
        seen |= 1u << from;
        order[d] = (int8_t)from;
    }
    return add_transposition(g, order, value);
}

static epi_status slice_time(graph *g, int64_t first, int64_t count, int64_t step, int *value)
{
    if (count != EPI_TO_END)
        return FAIL(EPI_ERROR_ARGUMENT, "count is %" PRId64 "; in time use EPI_TO_END", count);
    TRY(check_distance("first", first, 0));
    TRY(check_count("step", step));
    int made;
    TRY(add_timing(g, g->nodes[*value].timing, 1, step - 1 - first, step, &made));
    return add_window(g, (window){1, step, .lead = -first}, made, value);
}

static epi_status slice(graph *g, int32_t axis, int64_t first, int64_t count, int64_t step,
                        int *value)
{
    int dim;
    TRY(read_axis(&g->nodes[*value], axis, false, &dim));
    if (dim == TIME_DIM) return slice_time(g, first, count, step, value);
    const int64_t n = g->nodes[*value].shape[dim];
    TRY(check_distance("step", step, -MAX_COUNT));
    const bool starts_inside = first >= 0 && first < n;
    const int64_t most = !starts_inside ? 0
                         : step > 0     ? (n - 1 - first) / step + 1
                         : step < 0     ? first / -step + 1
                                        : MAX_VALUES;
    if (count == EPI_TO_END && step) count = most;
    if (count < 1 || count > most)
        return FAIL(EPI_ERROR_SIZE,
                    "%" PRId64 " elements from index %" PRId64 ", %" PRId64
                    " apart, do not lie within the axis's %" PRId64,
                    count, first, step, n);
    return add_slice(g, dim, first, count, step, value);
}

static epi_status pad(graph *g, int32_t axis, int64_t before, int64_t after, epi_padding padding,
                      int *value)
{
    int dim, made;
    TRY(read_axis(&g->nodes[*value], axis, false, &dim));
    TRY(check_distance("before", before, 0));
    TRY(check_distance("after", after, 0));
    if ((unsigned)padding > (dim == TIME_DIM ? EPI_PAD_ZERO : EPI_PAD_WRAP))
        return FAIL(EPI_ERROR_ARGUMENT,
                    "padding is %d; use an epi_padding, and in time EPI_PAD_ZERO", (int)padding);
    if (dim != TIME_DIM)
        return add_pad(g, dim, -before, before + g->nodes[*value].shape[dim] + after, padding,
                       value);
    TRY(add_timing(g, g->nodes[*value].timing, 1, before + after, 1, &made));
    return add_window(g, (window){1, 1, .lead = before}, made, value);
}

static epi_status roll(graph *g, int32_t axis, int64_t shift, int *value)
{
    int dim;
    TRY(read_row_axis(&g->nodes[*value], axis, &dim));
    const int64_t n = g->nodes[*value].shape[dim];
    return add_pad(g, dim, -((shift % n + n) % n), n, EPI_PAD_WRAP, value);
}

static epi_status delay(graph *g, int64_t count, int *value)
{
    TRY(check_distance("count", count, -MAX_COUNT));
    const node *n = &g->nodes[*value];
    if (!n->timing) return add_pad(g, LAST_DIM, -count, n->shape[LAST_DIM], EPI_PAD_ZERO, value);
    return add_window(g, (window){1, 1, .lead = count}, n->timing, value);
}

static epi_status frame(graph *g, int64_t length, int64_t hop, int *value)
{
    TRY(check_count("length", length));
    TRY(check_count("hop", hop));
    return add_frames(g, length, hop, 0, 0, value);
}

static epi_status overlap_add(graph *g, int64_t hop, int *value)
{
    const node frames = g->nodes[*value];
    const int64_t length = frames.shape[LAST_DIM];
    if (!frames.timing) return FAIL(EPI_ERROR_ARGUMENT, "frames is an array; pass a signal");
    if (hop < 1 || hop > length)
        return FAIL(EPI_ERROR_SIZE,
                    "hop is %" PRId64 "; it must be from 1 to the frames' length, %" PRId64, hop,
                    length);
    int made;
    TRY(add_overlap_sum(g, hop, value));
    TRY(add_timing(g, frames.timing, hop, length - hop, 1, &made));
    return add_window(g, (window){1, 1, .parts = hop}, made, value);
}

epi_value epi_pipe_reshape(epi_pipeline *pipeline, epi_value a, int32_t rank, const int64_t *n)
{
    PIPE_STEP_ON(pipeline, "reshape", a, reshape(g, rank, n, &value));
}

epi_value epi_pipe_transpose(epi_pipeline *pipeline, epi_value a, const int32_t *order)
{
    PIPE_STEP_ON(pipeline, "transpose", a, transpose(g, order, &value));
}

epi_value epi_pipe_slice(epi_pipeline *pipeline, epi_value a, int32_t axis, int64_t first,
                         int64_t count, int64_t step)
{
    PIPE_STEP_ON(pipeline, "slice", a, slice(g, axis, first, count, step, &value));
}

epi_value epi_pipe_pad(epi_pipeline *pipeline, epi_value a, int32_t axis, int64_t before,
                       int64_t after, epi_padding padding)
{
    PIPE_STEP_ON(pipeline, "pad", a, pad(g, axis, before, after, padding, &value));
}

epi_value epi_pipe_roll(epi_pipeline *pipeline, epi_value a, int32_t axis, int64_t shift)
{
    PIPE_STEP_ON(pipeline, "roll", a, roll(g, axis, shift, &value));
}

epi_value epi_pipe_delay(epi_pipeline *pipeline, epi_value a, int64_t count)
{
    PIPE_STEP_ON(pipeline, "delay", a, delay(g, count, &value));
}

epi_value epi_pipe_frame(epi_pipeline *pipeline, epi_value a, int64_t length, int64_t hop)
{
    PIPE_STEP_ON(pipeline, "frame", a, frame(g, length, hop, &value));
}

epi_value epi_pipe_overlap_add(epi_pipeline *pipeline, epi_value frames, int64_t hop)
{
    PIPE_STEP_ON(pipeline, "overlap_add", frames, overlap_add(g, hop, &value));
}

/* ---- Picking ---- */

static epi_status add_search(graph *g, epi_step_kind kind, int32_t axis, int64_t count, int *value)
{
    node made = node_after(g, kind, *value);
    TRY(read_row_axis(&made, axis, &made.axis));
    if (epi_type_is_complex(made.type) || made.type == EPI_I64)
        return FAIL(EPI_ERROR_TYPE,
                    "a has type %s; convert it to floats, or to integers of at most "
                    "32 bits",
                    epi_type_name(made.type));
    TRY(check_count(kind == EPI_STEP_FIND ? "most" : "count", count));
    if (kind == EPI_STEP_TOP && count > made.shape[made.axis])
        return FAIL(EPI_ERROR_SIZE, "count is %" PRId64 ", and the axis has %" PRId64, count,
                    made.shape[made.axis]);
    made.type = EPI_I64;
    made.shape[made.axis] = count;
    return add_node(g, &made, value);
}

static epi_status add_take(graph *g, int32_t axis, int indices, int *value)
{
    if (g->nodes[indices].type != EPI_I64)
        return FAIL(EPI_ERROR_TYPE, "indices has type %s; convert it to i64",
                    epi_type_name(g->nodes[indices].type));
    node made = {EPI_STEP_TAKE, g->nodes[*value].type, .operand_count = 2,
                 .operand = {indices, *value},
                 .row_rank = (int)greater(g->nodes[*value].row_rank, g->nodes[indices].row_rank)};
    TRY(read_row_axis(&g->nodes[*value], axis, &made.axis));
    TRY(align_signals(g, &made));
    for (int d = 0; d < DIMS; d++) {
        const int64_t from = g->nodes[*value].shape[d], picks = g->nodes[indices].shape[d];
        made.shape[d] = d == made.axis ? picks : greater(from, picks);
        if (d != made.axis && from != picks && lesser(from, picks) != 1)
            return FAIL(EPI_ERROR_SIZE, "a and indices do not broadcast along the other axes");
    }
    if (made.timing && !(g->nodes[indices].timing && g->nodes[*value].timing))
        return FAIL(EPI_ERROR_UNSUPPORTED, "a and indices must both be signals, or both arrays");
    int64_t shape[DIMS];
    memcpy(shape, made.shape, sizeof shape);
    TRY(add_broadcast(g, made.row_rank, shape, &made.operand[0]));
    shape[made.axis] = g->nodes[*value].shape[made.axis];
    TRY(add_broadcast(g, made.row_rank, shape, &made.operand[1]));
    return add_node(g, &made, value);
}

static epi_status take(epi_pipeline *pipeline, epi_value indices, int32_t axis, int *value)
{
    int picks;
    TRY(find_value(pipeline, "indices", indices, &picks));
    return add_take(&pipeline->built, axis, picks, value);
}

epi_value epi_pipe_find(epi_pipeline *pipeline, epi_value a, int32_t axis, int64_t most)
{
    PIPE_STEP_ON(pipeline, "find", a, add_search(g, EPI_STEP_FIND, axis, most, &value));
}

epi_value epi_pipe_top(epi_pipeline *pipeline, epi_value a, int32_t axis, int64_t count)
{
    PIPE_STEP_ON(pipeline, "top", a, add_search(g, EPI_STEP_TOP, axis, count, &value));
}

epi_value epi_pipe_take(epi_pipeline *pipeline, epi_value a, epi_value indices, int32_t axis)
{
    PIPE_STEP_ON(pipeline, "take", a, take(pipeline, indices, axis, &value));
}

epi_found epi_pipe_find_above(epi_pipeline *pipeline, epi_value a, epi_value level, int64_t most)
{
    const epi_value is_above =
        epi_pipe_convert(pipeline, epi_pipe_binary(pipeline, EPI_OP_GREATER, a, level), EPI_U8);
    epi_found found;
    found.indices = epi_pipe_find(pipeline, is_above, -1, most);
    found.values = epi_pipe_take(pipeline, a, found.indices, -1);
    found.count = epi_pipe_reduce(pipeline, EPI_OP_SUM, is_above, -1);
    return found;
}
