/* Running a signal operation one element at a time. */
#include "element.h"
#include "operations.h"

#include <math.h>
#include <string.h>

static char *address(const epi_signal_call *call, const epi_operand *operand, int64_t position)
{
    int64_t offset = 0;
    for (int d = call->rank - 1; d > 0; d--) {
        offset += position % call->shape[d] * operand->stride[d];
        position /= call->shape[d];
    }
    offset += position * operand->stride[0];
    return (char *)operand->ref.memory + operand->ref.offset +
           offset * epi_type_size(operand->type);
}

value operand_read(const epi_signal_call *call, const epi_operand *operand, int64_t position)
{
    const epi_type scalar = epi_type_scalar(operand->type);
    if (operand->is_constant) {
        if (scalar == EPI_F32)
            return (value){(float)operand->constant[0], (float)operand->constant[1]};
        return (value){operand->constant[0], operand->constant[1]};
    }
    const char *at = address(call, operand, position);
    return (value){element_read(scalar, at),
                   scalar == operand->type ? 0 : element_read(scalar, at + epi_type_size(scalar))};
}

static long double saturate(epi_type scalar, long double x)
{
    static const long double limits[][2] = {
        [EPI_U8] = {0, UINT8_MAX},          [EPI_I8] = {INT8_MIN, INT8_MAX},
        [EPI_U16] = {0, UINT16_MAX},        [EPI_I16] = {INT16_MIN, INT16_MAX},
        [EPI_U32] = {0, UINT32_MAX},        [EPI_I32] = {INT32_MIN, INT32_MAX},
        [EPI_I64] = {INT64_MIN, INT64_MAX},
    };
    if (scalar > EPI_I64) return x;
    if (isnan(x)) return 0;
    return x < limits[scalar][0]   ? limits[scalar][0]
           : x > limits[scalar][1] ? limits[scalar][1]
                                   : x;
}

void result_write(const epi_signal_call *call, int64_t position, value result)
{
    const epi_type scalar = epi_type_scalar(call->out.type);
    char *at = address(call, &call->out, position);
    element_write(scalar, at, saturate(scalar, result.re));
    if (scalar != call->out.type)
        element_write(scalar, at + epi_type_size(scalar), saturate(scalar, result.im));
}

static void map_element(const epi_signal_call *call, int64_t position)
{
    const epi_operand *first = &call->input[0];
    if (call->op == EPI_OP_COPY && !first->is_constant) {
        memmove(address(call, &call->out, position), address(call, first, position),
                (size_t)epi_type_size(first->type));
        return;
    }
    value in[EPI_MAX_OPERANDS] = {{0}};
    for (int i = 0; i < call->input_count; i++)
        in[i] = operand_read(call, &call->input[i], position);
    /* A ramp's index is its third input. */
    if (call->op == EPI_OP_RAMP) in[2].re = (long double)(position % call->shape[call->rank - 1]);
    const bool has_float = epi_type_is_float(first->type) || epi_type_is_float(call->out.type);
    result_write(call, position, has_float ? float_formula(call, in) : integer_formula(call, in));
}

epi_status reference_signal(void *device, void *queue, const epi_signal_call *call, epi_ref scratch)
{
    (void)device;
    (void)queue;
    (void)scratch;
    int64_t total = 1, row = 1;
    for (int d = 0; d < call->rank; d++) {
        total *= call->shape[d];
        if (d >= call->rank - call->inner_rank) row *= call->shape[d];
    }
    if (call->kind == EPI_OP_KIND_REDUCTION)
        for (int64_t first = 0; first < total; first += row) reduce_row(call, first, row);
    else if (call->kind == EPI_OP_KIND_SCAN)
        for (int64_t first = 0; first < total; first += row) scan_row(call, first, row);
    else
        for (int64_t position = 0; position < total; position++) map_element(call, position);
    return EPI_OK;
}
