/* A short way for the commonest call: packed vectors of one length, on a backend that works in
 * host memory. The general way would take as long as a few thousand elements do. Anything else,
 * and so every error, is left to it. */
#include "calls/request.h"

#define MOST_ELEMENTS ((int64_t)1 << 31) /* no sum of as many can overflow */

/* Describes a view that is plainly a constant, or a vector within the context's reach. */
static bool read_vector(const epi_context *context, const epi_view *view, epi_operand *operand)
{
    if (!view || view->size < FIRST_SIZE(view) || view->size > sizeof *view ||
        (view->size == sizeof *view && view->repeats))
        return false;
    operand->type = view->type;
    operand->is_constant = view->is_constant;
    operand->stride[0] = !view->is_constant;
    if (view->is_constant) {
        operand->constant[0] = view->constant[0];
        operand->constant[1] = view->constant[1];
        return !view->buffer && !view->host;
    }
    const int64_t size = epi_type_size(view->type), count = view->shape[0];
    if (!size || view->rank != 1 || (uint64_t)view->stride[0] > 1 || count < 1 ||
        count > MOST_ELEMENTS)
        return false;
    const epi_buffer *buffer = view->buffer;
    if (!buffer == !view->host || (uint64_t)view->offset > MAX_BYTES) return false;
    if (buffer &&
        (buffer->context != context || view->offset + count * size > buffer->allocation.bytes))
        return false;

    const place at = view_place(view);
    operand->ref = place_ref(&at);
    const uintptr_t scalar_size = (uintptr_t)size >> epi_type_is_complex(view->type);
    return (((uintptr_t)operand->ref.memory + (uintptr_t)view->offset) & (scalar_size - 1)) == 0;
}

static bool is_apart_or_in_place(const epi_signal_call *call, const epi_operand *input,
                                 int64_t results)
{
    const int64_t size = epi_type_size(input->type), out_size = epi_type_size(call->out.type);
    const int64_t distance =
        (int64_t)((uintptr_t)call->out.ref.memory - (uintptr_t)input->ref.memory) +
        call->out.ref.offset - input->ref.offset;
    if (distance == 0) return size == out_size && call->kind == EPI_OP_KIND_ELEMENTWISE;
    return distance >= call->shape[0] * size || distance <= -results * out_size;
}

bool signal_describe_vectors(const epi_context *context, epi_op op, const epi_view *const *inputs,
                             const epi_view *out, const epi_op_options *options,
                             epi_signal_call *call)
{
    static const epi_op_options defaults = {.size = sizeof defaults};
    if (!options) options = &defaults;
    const op_row *row = op_row_of(op);
    const bool reduces = row->kind == EPI_OP_KIND_REDUCTION;
    if ((!reduces && row->kind != EPI_OP_KIND_ELEMENTWISE) || options->size != sizeof *options ||
        options->scale < -INTEGER_SCALE_LIMIT || options->scale > INTEGER_SCALE_LIMIT)
        return false;
    if (!read_vector(context, out, &call->out) || out->is_constant) return false;
    if (!read_vector(context, inputs[0], call->input) || inputs[0]->is_constant) return false;

    call->op = op;
    call->kind = row->kind;
    call->cost = op_cost(row);
    call->scale = options->scale;
    call->rounding = options->rounding;
    call->rank = 1;
    call->inner_rank = reduces;
    call->shape[0] = inputs[0]->shape[0];
    call->input_count = op_input_count(row);
    call->out.stride[0] = !reduces;
    const epi_type type = inputs[0]->type, result = epi_op_result_type(op, type);
    if (!result || out->shape[0] != (reduces ? 1 : call->shape[0])) return false;

    for (int i = 0; i < call->input_count; i++) {
        epi_operand *input = &call->input[i];
        if (i && !read_vector(context, inputs[i], input)) return false;
        if (input->is_constant) {
            input->type = signal_constant_type(op, i, input->constant, type);
            if (signal_check_constant("", input->constant, input->type) != EPI_OK) return false;
        } else if (inputs[i]->shape[0] != call->shape[0] ||
                   !is_apart_or_in_place(call, input, out->shape[0])) {
            return false;
        }
        if (input->type != type && !(op == EPI_OP_MUL && is_complex_by_real(type, input->type)))
            return false;
    }
    return signal_check_output(op, result, out->type, options) == EPI_OK;
}
