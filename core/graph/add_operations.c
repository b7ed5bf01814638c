/* Adding the steps that compute: operations, reductions and transforms. */
#include "graph/builder.h"

#include "graph/fft_spec.h"
#include "graph/signal_call.h"

/* Sums of so many 32-bit integers, or products of 16-bit ones, fit in 64 bits. */
#define LONGEST_INTEGER_REDUCTION ((int64_t)1 << 30)

static epi_status broadcast_operands(const graph *built, const op_row *row, node *made)
{
    work_shape(built, made, made->shape);
    for (int i = 0; i < made->operand_count; i++) {
        const node *operand = &built->nodes[made->operand[i]];
        if (made->row_rank < operand->row_rank) made->row_rank = operand->row_rank;
        for (int d = 1; d < PIPE_DIMS; d++) {
            if (operand->shape[d] == 1 || operand->shape[d] == made->shape[d]) continue;
            const int other = built->nodes[made->operand[0]].shape[d] == 1;
            char first[SHAPE_TEXT_BYTES], second[SHAPE_TEXT_BYTES];
            format_shape(&built->nodes[made->operand[other]], first);
            format_shape(operand, second);
            return FAIL(EPI_ERROR_SIZE, "%s has rows of %s, and %s of %s, which do not broadcast",
                        row->input_name[other], first, row->input_name[i], second);
        }
    }
    return EPI_OK;
}

static epi_status check_types(const graph *built, const epi_pipe_op_desc *desc, node *made)
{
    epi_type types[EPI_MAX_OPERANDS] = {0}, result;
    for (int i = 0; i < made->operand_count; i++) types[i] = built->nodes[made->operand[i]].type;
    TRY(signal_check_inputs(desc->op, types, made->operand_count, &result));
    made->type = desc->op == EPI_OP_CONVERT || desc->type ? desc->type : result;
    TRY(signal_check_output(desc->op, result, made->type,
                            EPI_OP_OPTIONS(.scale = desc->scale, .rounding = desc->rounding)));

    /* Drivers get a step as they would a call: its scale bounded, and a real factor second. */
    epi_signal_call call = {desc->op, .scale = desc->scale, .input_count = made->operand_count,
                            .out.type = made->type};
    for (int i = 0; i < made->operand_count; i++) call.input[i].type = types[i];
    signal_call_normalise(&call);
    made->scale = call.scale;
    if (made->op == EPI_OP_MUL && types[0] != result) {
        const int real = made->operand[0];
        made->operand[0] = made->operand[1];
        made->operand[1] = real;
    }
    return EPI_OK;
}

static epi_status read_axis(int64_t axis, node *made)
{
    const int rank = made->row_rank;
    if (axis != EPI_AXIS_BATCH && (axis < -rank || axis >= rank))
        return FAIL(EPI_ERROR_ARGUMENT,
                    "axis is %" PRId64 "; with rank %d use %d to %d, or EPI_AXIS_BATCH", axis, rank,
                    -rank, rank - 1);
    made->axis = axis == EPI_AXIS_BATCH ? 0 : (int)(PIPE_DIMS + (axis < 0 ? axis : axis - rank));
    return EPI_OK;
}

static epi_status add_reduction(epi_pipeline *pipeline, int64_t axis, node *made, int *index)
{
    TRY(read_axis(axis, made));
    const int64_t length = made->shape[made->axis];
    const epi_type type = pipeline->built.nodes[made->operand[0]].type;
    if (!epi_type_is_float(type) && length > LONGEST_INTEGER_REDUCTION)
        return FAIL(EPI_ERROR_SIZE,
                    "the axis has %" PRId64 " integers, whose sum could overflow; "
                    "the limit is 2^30",
                    length);
    made->kind = EPI_STEP_REDUCE;
    if (made->op != EPI_OP_CUMSUM) made->shape[made->axis] = 1;

    /* A mean is a sum, which drivers fuse, and then a division. */
    const bool is_mean = made->op == EPI_OP_MEAN && is_arithmetic(type);
    if (is_mean) made->op = EPI_OP_SUM;
    if (length == 1 && made->type == type &&
        (made->op == EPI_OP_SUM || made->op == EPI_OP_REDUCE_MIN ||
         made->op == EPI_OP_REDUCE_MAX)) {
        *index = made->operand[0];
        return EPI_OK;
    }
    TRY(add_node(pipeline, made, index));
    if (!is_mean) return EPI_OK;
    int operands[] = {*index, 0};
    const constant count = {made->axis ? CONSTANT_FIXED : CONSTANT_ROWS, {(double)length}};
    TRY(add_constant(pipeline, epi_type_scalar(type), count, &operands[1]));
    return add_operation(pipeline, EPI_PIPE_OP(.op = EPI_OP_DIV), operands, index);
}

epi_status add_operation(epi_pipeline *pipeline, const epi_pipe_op_desc *desc, const int *operands,
                         int *index)
{
    const op_row *row = op_row_of(desc->op);
    node made = {EPI_STEP_OP, .operand_count = op_input_count(row), .op = desc->op,
                 .rounding = desc->rounding};
    memcpy(made.operand, operands, made.operand_count * sizeof *operands);
    TRY(broadcast_operands(&pipeline->built, row, &made));
    TRY(check_types(&pipeline->built, desc, &made));
    if (row->kind != EPI_OP_KIND_ELEMENTWISE)
        return add_reduction(pipeline, desc->axis, &made, index);

    const bool is_copy = made.op == EPI_OP_COPY || made.op == EPI_OP_CONVERT;
    if (!is_copy || made.scale || made.type != pipeline->built.nodes[made.operand[0]].type)
        return add_node(pipeline, &made, index);
    *index = made.operand[0];
    return EPI_OK;
}

typedef enum expected_kind { ANY_KIND, ELEMENTWISE, REDUCTION } expected_kind;

static epi_status check_and_add(epi_pipeline *pipeline, const epi_pipe_op_desc *desc,
                                expected_kind expected, int *index)
{
    const op_row *row = op_row_of(desc->op);
    if (!row) return EPI_ERROR_ARGUMENT;
    if (row->kind == EPI_OP_KIND_GENERATOR || row->kind == EPI_OP_KIND_MOVEMENT)
        return FAIL(EPI_ERROR_ARGUMENT,
                    "a pipeline makes and moves elements with constants, tables "
                    "and the layouts of its loads and stores; use those");
    if (expected && (expected == ELEMENTWISE) != (row->kind == EPI_OP_KIND_ELEMENTWISE))
        return FAIL(EPI_ERROR_ARGUMENT, expected == REDUCTION
                                            ? "the operation is element-wise, and not a reduction"
                                            : "the operation needs an axis; use epi_pipe_reduce");
    const int count = op_input_count(row);
    int operands[EPI_MAX_OPERANDS] = {0};
    for (int i = 0; i < EPI_MAX_OPERANDS; i++) {
        if ((i < count) != (desc->operand[i] != 0))
            return FAIL(EPI_ERROR_ARGUMENT, "operand %d is %s, and the operation takes %d", i + 1,
                        i < count ? "missing" : "given", count);
        if (i < count)
            TRY(find_value(pipeline, row->input_name[i], desc->operand[i], &operands[i]));
    }
    return add_operation(pipeline, desc, operands, index);
}

static epi_value operation_step(epi_pipeline *pipeline, const epi_pipe_op_desc *theirs,
                                expected_kind expected)
{
    if (!step_begins(pipeline)) return 0;
    epi_pipe_op_desc desc = {0};
    int made = 0;
    epi_status status = theirs ? read_struct("desc", theirs, &desc, sizeof desc)
                               : FAIL(EPI_ERROR_NULL, "desc is NULL");
    if (status == EPI_OK) status = check_and_add(pipeline, &desc, expected, &made);
    const bool is_known = desc.op >= 1 && (int)desc.op <= epi_op_count();
    return step_ends(pipeline, is_known ? op_row_of(desc.op)->name : "op", status, made);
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

static epi_status check_transform_type(epi_kind kind, epi_type type)
{
    const bool takes_complex = kind == EPI_C2C || kind == EPI_C2R;
    if (is_arithmetic(type) && takes_complex == epi_type_is_complex(type)) return EPI_OK;
    return FAIL(EPI_ERROR_TYPE, "a has type %s, and this kind of transform takes %s; convert it%s",
                epi_type_name(type), takes_complex ? "cf32 or cf64" : "f32 or f64",
                is_arithmetic(type) ? ", or choose another kind" : "");
}

/* Sets the result's length along the axis that a real transform halves. */
static epi_status resize_halved_axis(const epi_pipe_fft_desc *desc, node *made)
{
    int64_t *length = &made->shape[halved_axis(&made->transform)];
    if (desc->kind == EPI_R2C) *length = *length / 2 + 1;
    if (desc->kind != EPI_C2R)
        return desc->n
                   ? FAIL(EPI_ERROR_ARGUMENT, "n is set, but only an EPI_C2R transform takes it; "
                                              "pad or crop in a load")
                   : EPI_OK;
    const int64_t n = desc->n ? desc->n : 2 * (*length - 1);
    if (n < 1 || n / 2 + 1 != *length)
        return FAIL(EPI_ERROR_SIZE,
                    "n is %" PRId64 ", but a spectrum of %" PRId64 " values is that of %" PRId64
                    " reals, or of one fewer",
                    n, *length, 2 * *length - 1);
    *length = n;
    return EPI_OK;
}

static epi_status add_transform(epi_pipeline *pipeline, epi_direction direction, epi_value a,
                                const epi_pipe_fft_desc *theirs, int *index)
{
    epi_pipe_fft_desc desc = {0};
    if (theirs) TRY(read_struct("desc", theirs, &desc, sizeof desc));
    if ((unsigned)direction > EPI_INVERSE)
        return FAIL(EPI_ERROR_ARGUMENT, "direction is %d; use EPI_FORWARD or EPI_INVERSE",
                    (int)direction);
    node made = {EPI_STEP_TRANSFORM, .operand_count = 1};
    TRY(find_value(pipeline, "a", a, &made.operand[0]));
    const node *operand = &pipeline->built.nodes[made.operand[0]];
    made.row_rank = operand->row_rank;
    memcpy(made.shape, operand->shape, sizeof made.shape);

    if (desc.axis_count == 0) desc.axes[desc.axis_count++] = -1;
    const int skipped = LAST_DIM - made.row_rank;
    TRY(make_transform(desc.kind, desc.scaling, desc.factor, made.row_rank,
                       made.shape + skipped + 1, desc.axis_count, desc.axes, &made.transform));
    for (int i = 0; i < made.transform.axis_count; i++) made.transform.axes[i] += skipped;
    TRY(check_transform_type(desc.kind, operand->type));
    made.type = desc.kind == EPI_R2C   ? epi_type_complex(operand->type)
                : desc.kind == EPI_C2R ? epi_type_scalar(operand->type)
                                       : operand->type;
    TRY(resize_halved_axis(&desc, &made));
    TRY(direct_transform(&made.transform, desc.scaling,
                         desc.kind == EPI_C2R ? made.shape : operand->shape, direction));
    return add_node(pipeline, &made, index);
}

epi_value epi_pipe_fft(epi_pipeline *pipeline, epi_direction direction, epi_value a,
                       const epi_pipe_fft_desc *desc)
{
    if (!step_begins(pipeline)) return 0;
    int made = 0;
    const epi_status status = add_transform(pipeline, direction, a, desc, &made);
    return step_ends(pipeline, "fft", status, made);
}
