/* One signal operation on arrays in host memory. */
#include "cli/commands/operation.h"

#include <math.h>
#include <string.h>

void operation_init(operation *work, epi_op op)
{
    *work = (operation){.op = op, .info = EPI_OP_INFO(), .options = *EPI_OP_OPTIONS()};
    epi_op_describe(op, &work->info); /* which fails only for a number that is no operation */
}

void operation_free(operation *work)
{
    for (int i = 0; i < EPI_MAX_OPERANDS; i++) array_free(&work->input[i].values);
}

bool operation_needs_constant(const operation *work, int input)
{
    return work->info.kind == EPI_OP_KIND_GENERATOR ||
           (work->info.kind == EPI_OP_KIND_MOVEMENT && input > 0);
}

/* The names of the types in a mask of epi_op_info. */
static phrase types_phrase(uint64_t types)
{
    phrase names = {""};
    for (epi_type type = EPI_U8; type <= EPI_CF64; type++)
        if (types >> type & 1)
            names = phrase_of("%s%s%s", names.text, *names.text ? " " : "", epi_type_name(type));
    return names;
}

static bool broadcast(array_shape *shape, const array_shape *other)
{
    array_shape both = shape->rank > other->rank ? *shape : *other;
    const array_shape *shorter = shape->rank > other->rank ? other : shape;
    for (int d = 0; d < shorter->rank; d++) {
        int64_t *length = &both.length[both.rank - shorter->rank + d];
        if (*length == 1) *length = shorter->length[d];
        if (shorter->length[d] != 1 && shorter->length[d] != *length)
            return FAIL("the inputs' shapes %s and %s do not broadcast", shape_phrase(shape).text,
                        shape_phrase(other).text);
    }
    *shape = both;
    return true;
}

static bool resample_row(const operation *work, int64_t *length)
{
    const double factor = work->input[1].constant[0], phase = work->input[2].constant[0];
    const double n = (double)*length;
    if (!(phase >= 0 && phase < factor && factor >= 1 && n * factor < 0x1p62))
        return WRONG_CALL("%s's factor is %g and its phase %g; they must have 0 <= phase < factor, "
                          "and the factor must be of a size that memory can hold",
                          work->info.name, factor, phase);
    *length =
        (int64_t)(work->op == EPI_OP_UPSAMPLE ? n * factor : fmax(ceil((n - phase) / factor), 0));
    return true;
}

bool operation_allocate_result(const operation *work, array *result)
{
    const bool generates = work->info.kind == EPI_OP_KIND_GENERATOR;
    epi_type type = generates ? work->made_type : EPI_TYPE_DEFAULT;
    array_shape shape = {generates ? 1 : 0, {work->made_length}};
    for (int i = 0; i < work->info.input_count; i++) {
        const array *values = &work->input[i].values;
        if (!values->data) continue;
        if (!broadcast(&shape, &values->shape)) return false;
        if (!type || values->type == epi_type_complex(type)) type = values->type;
    }
    if (!type) return WRONG_CALL("at least one input of %s must be a file", work->info.name);

    *result = (array){epi_op_result_type(work->op, type), shape, NULL};
    if (!result->type)
        return FAIL("%s does not take %s; it takes %s", work->info.name, epi_type_name(type),
                    types_phrase(work->info.types).text);
    if (work->op == EPI_OP_CONVERT) result->type = work->made_type;
    if (work->info.kind == EPI_OP_KIND_REDUCTION && shape.rank > 0) result->shape.rank--;
    if (work->op == EPI_OP_UPSAMPLE || work->op == EPI_OP_DOWNSAMPLE) {
        if (shape.rank == 0) result->shape = (array_shape){1, {1}};
        if (!resample_row(work, &result->shape.length[result->shape.rank - 1])) return false;
    }
    return array_allocate(result, "the result");
}

static epi_view view_of(const array *values)
{
    epi_view view = *EPI_ARRAY(values->type, values->data, 1);
    if (values->shape.rank > 0) view.rank = values->shape.rank;
    memcpy(view.shape, values->shape.length, values->shape.rank * sizeof *view.shape);
    return view;
}

epi_status operation_apply(const operation *work, epi_context *context, const array *result)
{
    if (shape_count(&result->shape) == 0) return EPI_OK;
    epi_view views[EPI_MAX_OPERANDS];
    const epi_view *inputs[EPI_MAX_OPERANDS];
    for (int i = 0; i < work->info.input_count; i++) {
        const operand *input = &work->input[i];
        views[i] = input->values.data ? view_of(&input->values)
                                      : *EPI_CONSTANT(input->constant[0], input->constant[1]);
        inputs[i] = &views[i];
    }
    const epi_view out = view_of(result);
    return epi_apply(epi_context_queue(context), work->op, inputs, work->info.input_count, &out,
                     &work->options);
}
