/* Adding element-wise operations, and the public steps that name an operation. */
#include "builder/builder.h"

#include "graph/signal_call.h"

static epi_status broadcast_operands(const graph *g, const op_row *row, node *made)
{
    for (int d = 0; d < DIMS; d++) made->shape[d] = 1;
    for (int i = 0; i < made->operand_count; i++) {
        const node *operand = &g->nodes[made->operand[i]];
        if (made->row_rank < operand->row_rank) made->row_rank = operand->row_rank;
        for (int d = 0; d < DIMS; d++) {
            if (made->shape[d] == 1) made->shape[d] = operand->shape[d];
            if (operand->shape[d] == 1 || operand->shape[d] == made->shape[d]) continue;
            const int other = g->nodes[made->operand[0]].shape[d] == 1;
            char first[SHAPE_TEXT_BYTES], second[SHAPE_TEXT_BYTES];
            format_shape(&g->nodes[made->operand[other]], first);
            format_shape(operand, second);
            return FAIL(EPI_ERROR_SIZE, "%s has rows of %s, and %s of %s, which do not broadcast",
                        row->input_name[other], first, row->input_name[i], second);
        }
    }
    return EPI_OK;
}

epi_status combine_operands(graph *g, const epi_pipe_op_desc *desc, node *made)
{
    TRY(broadcast_operands(g, op_row_of(made->op), made));
    epi_type types[EPI_MAX_OPERANDS] = {0}, result;
    for (int i = 0; i < made->operand_count; i++) types[i] = g->nodes[made->operand[i]].type;
    TRY(signal_check_inputs(made->op, types, made->operand_count, &result));
    made->type = made->op == EPI_OP_CONVERT || desc->type ? desc->type : result;
    TRY(signal_check_output(made->op, result, made->type,
                            EPI_OP_OPTIONS(.scale = desc->scale, .rounding = desc->rounding)));
    made->scale = signal_bounded_scale(desc->scale, types[0], made->type);
    made->rounding = desc->rounding;
    /* Drivers get the real factor of a complex product second. */
    if (made->op == EPI_OP_MUL && types[0] != result) {
        const int real = made->operand[0];
        made->operand[0] = made->operand[1];
        made->operand[1] = real;
    }
    return align_signals(g, made);
}

epi_status add_operation(graph *g, const epi_pipe_op_desc *desc, const int *operands, int *value)
{
    node made = {EPI_STEP_OP, .operand_count = op_input_count(op_row_of(desc->op)), .op = desc->op};
    memcpy(made.operand, operands, made.operand_count * sizeof *operands);
    TRY(combine_operands(g, desc, &made));
    const bool is_copy = made.op == EPI_OP_COPY || made.op == EPI_OP_CONVERT;
    if (!is_copy || made.scale || made.type != g->nodes[made.operand[0]].type)
        return add_node(g, &made, value);
    *value = made.operand[0];
    return EPI_OK;
}

epi_status add_unary(graph *g, epi_op op, int *value)
{
    return add_operation(g, EPI_PIPE_OP(.op = op), value, value);
}

epi_status add_binary(graph *g, epi_op op, int *value, int second)
{
    return add_operation(g, EPI_PIPE_OP(.op = op), (int[]){*value, second}, value);
}

epi_status add_conversion(graph *g, epi_type type, int *value)
{
    if (g->nodes[*value].type == type) return EPI_OK;
    return add_operation(g, EPI_PIPE_OP(.op = EPI_OP_CONVERT, .type = type), value, value);
}

epi_status add_with_number(graph *g, epi_op op, int *value, double re, double im)
{
    const constant given = {CONSTANT_FIXED, {re, im}};
    int number;
    TRY(add_constant(g, signal_constant_type(op, 1, given.value, g->nodes[*value].type), given,
                     &number));
    return add_binary(g, op, value, number);
}

epi_status add_number_test(graph *g, int *value)
{
    const epi_type type = g->nodes[*value].type;
    if (epi_type_is_complex(type)) TRY(add_unary(g, EPI_OP_POWER, value));
    TRY(add_binary(g, EPI_OP_EQUAL, value, *value));
    return add_conversion(g, type, value);
}

epi_status add_floats(graph *g, epi_type precision, int *value)
{
    const epi_type type = g->nodes[*value].type;
    if (is_arithmetic(type)) return EPI_OK;
    if (!precision) precision = epi_type_size(epi_type_scalar(type)) < 4 ? EPI_F32 : EPI_F64;
    return add_conversion(g, with_scalar(type, epi_type_scalar(precision)), value);
}

/* ---- Public steps ---- */

typedef enum expected_kind { ANY_KIND, ELEMENTWISE, REDUCTION } expected_kind;

static epi_status check_and_reduce(graph *g, const epi_pipe_op_desc *desc, const int *operands,
                                   int *value)
{
    node checked = {.operand_count = op_input_count(op_row_of(desc->op)), .op = desc->op};
    memcpy(checked.operand, operands, sizeof checked.operand);
    TRY(combine_operands(g, desc, &checked));
    int dim;
    TRY(read_axis(&checked, desc->axis, true, &dim));
    return add_reduction(g, desc->op, checked.operand, dim, dim, value);
}

static epi_status check_and_add(epi_pipeline *pipeline, const epi_pipe_op_desc *theirs,
                                expected_kind expected, const char **name, int *value)
{
    epi_pipe_op_desc desc;
    TRY(read_struct("desc", theirs, &desc, sizeof desc));
    const op_row *row = op_row_of(desc.op);
    if (!row) return EPI_ERROR_ARGUMENT;
    *name = row->name;
    if (row->kind == EPI_OP_KIND_GENERATOR || row->kind == EPI_OP_KIND_MOVEMENT)
        return FAIL(EPI_ERROR_ARGUMENT, "a pipeline makes and moves elements with constants, "
                                        "tables and the steps of shape.h; use those");
    const bool is_elementwise = row->kind == EPI_OP_KIND_ELEMENTWISE;
    if (expected && (expected == ELEMENTWISE) != is_elementwise)
        return FAIL(EPI_ERROR_ARGUMENT, expected == REDUCTION
                                            ? "the operation is element-wise, and not a reduction"
                                            : "the operation needs an axis; use epi_pipe_reduce");
    const int count = op_input_count(row);
    int operands[EPI_MAX_OPERANDS] = {0};
    for (int i = 0; i < EPI_MAX_OPERANDS; i++) {
        if ((i < count) != (desc.operand[i] != 0))
            return FAIL(EPI_ERROR_ARGUMENT, "operand %d is %s, and the operation takes %d", i + 1,
                        i < count ? "missing" : "given", count);
        if (i < count) TRY(find_value(pipeline, row->input_name[i], desc.operand[i], &operands[i]));
    }
    return (is_elementwise ? add_operation : check_and_reduce)(&pipeline->built, &desc, operands,
                                                               value);
}

static epi_value operation_step(epi_pipeline *pipeline, const epi_pipe_op_desc *desc,
                                expected_kind expected)
{
    const char *name = "op";
    PIPE_STEP(pipeline, name, check_and_add(pipeline, desc, expected, &name, &value));
}

epi_value epi_pipe_op(epi_pipeline *pipeline, const epi_pipe_op_desc *desc)
{
    return operation_step(pipeline, desc, ANY_KIND);
}

epi_value epi_pipe_unary(epi_pipeline *pipeline, epi_op op, epi_value a)
{
    return operation_step(pipeline, EPI_PIPE_OP(.op = op, .operand = {a}), ELEMENTWISE);
}

epi_value epi_pipe_binary(epi_pipeline *pipeline, epi_op op, epi_value a, epi_value b)
{
    return operation_step(pipeline, EPI_PIPE_OP(.op = op, .operand = {a, b}), ELEMENTWISE);
}

epi_value epi_pipe_convert(epi_pipeline *pipeline, epi_value a, epi_type type)
{
    return epi_pipe_op(pipeline, EPI_PIPE_OP(.op = EPI_OP_CONVERT, .operand = {a}, .type = type));
}

epi_value epi_pipe_reduce(epi_pipeline *pipeline, epi_op op, epi_value a, int32_t axis)
{
    return operation_step(pipeline, EPI_PIPE_OP(.op = op, .operand = {a}, .axis = axis), REDUCTION);
}

/* The condition becomes 0 or 1 first, since a conversion could round it to zero. */
static epi_status add_selection(epi_pipeline *pipeline, epi_value a, epi_value b, int *value)
{
    graph *g = &pipeline->built;
    int operands[] = {*value, 0, 0};
    TRY(find_value(pipeline, "a", a, &operands[1]));
    TRY(find_value(pipeline, "b", b, &operands[2]));
    const epi_type type = g->nodes[operands[1]].type;
    if (g->nodes[*value].type != type) {
        if (g->nodes[*value].type == EPI_I64) TRY(add_conversion(g, EPI_I32, &operands[0]));
        TRY(add_with_number(g, EPI_OP_NOT_EQUAL, &operands[0], 0, 0));
        TRY(add_conversion(g, type, &operands[0]));
    }
    return add_operation(g, EPI_PIPE_OP(.op = EPI_OP_SELECT), operands, value);
}

epi_value epi_pipe_select(epi_pipeline *pipeline, epi_value condition, epi_value a, epi_value b)
{
    PIPE_STEP_ON(pipeline, "select", condition, add_selection(pipeline, a, b, &value));
}
