/* Adding reductions and scans. Drivers have a few of them; the others are rewritten here, as
 * element-wise steps and one of those, so that all of them fuse. */
#include "builder/builder.h"

#include "graph/signal_call.h"

typedef struct reduction {
    int first, last;
    int64_t shape[DIMS]; /* of the operands, broadcast */
    epi_type result;
} reduction;

static int64_t term_count(const reduction *r)
{
    int64_t count = 1;
    for (int d = r->first; d <= r->last; d++) count *= r->shape[d];
    return count;
}

static epi_status add_over_time(graph *g, node *made, int *value)
{
    const epi_op op = made->op;
    if (!is_arithmetic(made->type) || made->type != g->nodes[made->operand[0]].type ||
        (op != EPI_OP_SUM && op != EPI_OP_MEAN && op != EPI_OP_REDUCE_MIN &&
         op != EPI_OP_REDUCE_MAX))
        return FAIL(EPI_ERROR_UNSUPPORTED,
                    "over the time of a signal there are only the sum, mean, minimum and maximum "
                    "of floats; use those, or reduce frames");
    TRY(add_timing(g, made->timing, 0, 1, 1, &made->timing));
    return add_node(g, made, value);
}

static epi_status add_primitive(graph *g, const reduction *r, epi_op op, const int *operands,
                                int *value)
{
    node made = {op == EPI_OP_CUMSUM ? EPI_STEP_SCAN : EPI_STEP_REDUCE,
                 .operand_count = op_input_count(op_row_of(op)), .op = op, .axis = r->first};
    memcpy(made.operand, operands, made.operand_count * sizeof *operands);
    TRY(combine_operands(g, EPI_PIPE_OP(.op = op), &made));
    made.type = r->result;
    if (r->first == TIME_DIM) return add_over_time(g, &made, value);
    for (int d = r->first; d <= r->last && op != EPI_OP_CUMSUM; d++) made.shape[d] = 1;
    const bool keeps_one_term = op == EPI_OP_SUM || op == EPI_OP_MEAN || op == EPI_OP_CUMSUM ||
                                op == EPI_OP_REDUCE_MIN || op == EPI_OP_REDUCE_MAX;
    /* Drivers give every integer result as i64, an extreme too. */
    if (!epi_type_is_float(made.type)) made.type = with_scalar(made.type, EPI_I64);
    *value = operands[0];
    if (term_count(r) > 1 || !keeps_one_term) TRY(add_node(g, &made, value));
    return add_conversion(g, r->result, value);
}

/* |a|, or |a - b|. Real integers stay exact, which their own abs and sub would not. */
static epi_status add_distance(graph *g, const int *operands, bool has_second, int *value)
{
    *value = operands[0];
    if (!epi_type_is_complex(g->nodes[*value].type))
        return has_second ? add_binary(g, EPI_OP_ABS_DIFF, value, operands[1])
               : epi_type_is_float(g->nodes[*value].type)
                   ? add_unary(g, EPI_OP_ABS, value)
                   : add_with_number(g, EPI_OP_ABS_DIFF, value, 0, 0);
    if (has_second) TRY(add_binary(g, EPI_OP_SUB, value, operands[1]));
    return add_unary(g, EPI_OP_MAGNITUDE, value);
}

static epi_status add_range_test(graph *g, const int *operands, int *value)
{
    int below = operands[0];
    *value = operands[0];
    TRY(add_binary(g, EPI_OP_GREATER_EQUAL, value, operands[1]));
    TRY(add_binary(g, EPI_OP_LESS_EQUAL, &below, operands[2]));
    TRY(add_binary(g, EPI_OP_MIN, value, below));
    return add_conversion(g, EPI_U8, value);
}

/* The batch cannot be shifted, but its rows can be frames of one long signal that is. The first row
 * then meets padding, which the codes 1 and 2 tell from a sign. */
static epi_status count_crossings_over_batch(graph *g, const reduction *r, int *value)
{
    const node signal = g->nodes[*value];
    const int64_t length = count_of_shape(signal.shape) / signal.shape[0];
    if (signal.timing)
        return FAIL(EPI_ERROR_UNSUPPORTED, "a signal has no zero crossings across its channels");
    TRY(add_reshape(g, 1, &length, value));
    TRY(add_with_number(g, EPI_OP_LESS, value, 0, 0));
    TRY(add_conversion(g, EPI_U8, value));
    TRY(add_with_number(g, EPI_OP_ADD, value, 1, 0));
    node earlier;
    TRY(load_of(g, *value, true, &earlier));
    epi_access *access = &earlier.memory.access;
    access->hop = access->first[LAST_DIM] = length;
    access->stride[0] = 0;
    access->extent[LAST_DIM] = length * (signal.shape[0] - 1);
    int previous;
    TRY(add_node(g, &earlier, &previous));
    TRY(add_binary(g, EPI_OP_MUL, value, previous));
    TRY(add_with_number(g, EPI_OP_EQUAL, value, 2, 0));
    TRY(add_primitive(g, r, EPI_OP_SUM, value, value));
    return add_reshape(g, signal.row_rank, signal.shape + DIMS - signal.row_rank, value);
}

static epi_status count_crossings(graph *g, const reduction *r, int *value)
{
    const int64_t n = r->shape[r->first];
    if (r->first == 0 && n > 1) return count_crossings_over_batch(g, r, value);
    int next = *value;
    if (n > 1) {
        TRY(add_slice(g, r->first, 0, n - 1, 1, value));
        TRY(add_slice(g, r->first, 1, n - 1, 1, &next));
    }
    TRY(add_with_number(g, EPI_OP_LESS, value, 0, 0));
    TRY(add_with_number(g, EPI_OP_LESS, &next, 0, 0));
    TRY(add_binary(g, EPI_OP_NOT_EQUAL, value, next));
    TRY(add_conversion(g, EPI_U8, value));
    return add_primitive(g, r, EPI_OP_SUM, value, value);
}

epi_status add_reduction(graph *g, epi_op op, const int *operands, int first, int last, int *value)
{
    node checked = {.operand_count = op_input_count(op_row_of(op)), .op = op};
    int *in = checked.operand;
    memcpy(in, operands, checked.operand_count * sizeof *in);
    TRY(combine_operands(g, EPI_PIPE_OP(.op = op), &checked));
    reduction r = {first, last, .result = checked.type};
    memcpy(r.shape, checked.shape, sizeof r.shape);
    if (first == TIME_DIM) return add_primitive(g, &r, op, in, value);
    TRY(signal_check_sum_fits(op, g->nodes[in[0]].type, term_count(&r)));
    for (int i = 0; i < checked.operand_count && epi_type_is_float(r.result); i++)
        TRY(add_floats(g, r.result, &in[i]));

    switch (op) {
    case EPI_OP_NORM_L1:
    case EPI_OP_NORM_DIFF_L1:
        TRY(add_distance(g, in, op == EPI_OP_NORM_DIFF_L1, value));
        return add_primitive(g, &r, EPI_OP_SUM, value, value);
    case EPI_OP_NORM_MAX:
    case EPI_OP_NORM_DIFF_MAX:
        TRY(add_distance(g, in, op == EPI_OP_NORM_DIFF_MAX, value));
        return add_primitive(g, &r, EPI_OP_REDUCE_MAX, value, value);
    case EPI_OP_NORM_DIFF_L2:
        TRY(add_binary(g, EPI_OP_SUB, &in[0], in[1]));
        return add_primitive(g, &r, EPI_OP_NORM_L2, in, value);
    case EPI_OP_COUNT_IN_RANGE:
        TRY(add_range_test(g, in, value));
        return add_primitive(g, &r, EPI_OP_SUM, value, value);
    case EPI_OP_ZERO_CROSSINGS: *value = in[0]; return count_crossings(g, &r, value);
    default: return add_primitive(g, &r, op, in, value); /* drivers have the rest */
    }
}
