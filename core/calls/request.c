/* Checking a signal operation's views: their types, constants and shapes. */
#include "calls/request.h"

#include <math.h>
#include <stdio.h>

static epi_status read_operand(const char *name, const epi_view *theirs, signal_operand *operand)
{
    epi_view view;
    TRY(read_view(name, theirs, &view));
    operand->name = name;
    operand->is_constant = view.is_constant != 0;
    operand->constant[0] = view.constant[0];
    operand->constant[1] = view.constant[1];
    operand->at = view_place(&view);
    operand->area.type = view.type;
    operand->area.rank = 0;
    return operand->is_constant ? EPI_OK : read_view_area(name, &view, &operand->area);
}

/* ---- Types ---- */

static epi_status check_ramp(const signal_request *request)
{
    const epi_type type = request->out.area.type;
    const epi_type wide = epi_type_is_complex(type) ? EPI_CI64 : EPI_I64;
    for (int i = 0; i < 2; i++) {
        const signal_operand *input = &request->input[i];
        if (!input->is_constant)
            return FAIL(EPI_ERROR_ARGUMENT, "ramp: %s is an array; pass a constant", input->name);
        TRY(signal_check_constant(input->name, input->constant,
                                  epi_type_is_float(type) ? type : wide));
    }
    if (epi_type_is_float(type)) return EPI_OK;
    const double length = (double)request->out.area.shape[request->out.area.rank - 1];
    for (int part = 0; part < 2; part++) {
        const double start = request->input[0].constant[part],
                     step = request->input[1].constant[part];
        if (fabs(start) + fabs(step) * length > 0x1p62)
            return FAIL(EPI_ERROR_ARGUMENT,
                        "ramp: %g steps of %g from %g exceed 2^62; use a "
                        "floating-point type",
                        length, step, start);
    }
    return EPI_OK;
}

static epi_status check_types(signal_request *request)
{
    const signal_operand *typed =
        request->row->kind == EPI_OP_KIND_GENERATOR ? &request->out : NULL;
    for (int i = request->input_count - 1; i >= 0; i--)
        if (!request->input[i].is_constant) typed = &request->input[i];
    if (!typed)
        return FAIL(EPI_ERROR_ARGUMENT, "%s: every input is a constant; pass an array, or use fill",
                    request->row->name);

    epi_type types[EPI_MAX_OPERANDS] = {0}, result;
    for (int i = 0; i < request->input_count; i++) {
        signal_operand *input = &request->input[i];
        if (input->is_constant)
            input->area.type =
                signal_constant_type(request->op, i, input->constant, typed->area.type);
        types[i] = input->area.type;
    }
    TRY(signal_check_inputs(request->op, types, request->input_count, &result));
    TRY(signal_check_output(request->op, result, request->out.area.type, &request->options));
    if (request->op == EPI_OP_RAMP) return check_ramp(request);
    for (int i = 0; i < request->input_count; i++) {
        const signal_operand *input = &request->input[i];
        if (input->is_constant) TRY(signal_check_constant(input->name, input->constant, types[i]));
    }
    return EPI_OK;
}

/* ---- Shapes ---- */

typedef struct shape_text {
    char text[EPI_MAX_DIMS * 22];
} shape_text;

static shape_text format_shape(int rank, const int64_t *shape)
{
    shape_text result = {""};
    int used = 0;
    for (int d = 0; d < rank; d++)
        used += snprintf(result.text + used, sizeof result.text - used, "%s%" PRId64, d ? "x" : "",
                         shape[d]);
    return result;
}

/* Widens the request's shape to take in an operand's, aligned at their last dimensions. */
static epi_status broadcast(signal_request *request, const signal_operand *operand)
{
    const region *area = &operand->area;
    int64_t *shape = request->shape + request->rank - area->rank;
    for (int d = 0; d < area->rank; d++) {
        if (shape[d] == area->shape[d] || shape[d] == 1 || area->shape[d] == 1) continue;
        return FAIL(EPI_ERROR_SIZE,
                    "%s: %s has shape %s, which does not fit the other operands' %s",
                    request->row->name, operand->name, format_shape(area->rank, area->shape).text,
                    format_shape(request->rank, request->shape).text);
    }
    for (int d = 0; d < area->rank; d++)
        if (shape[d] == 1) shape[d] = area->shape[d];
    return EPI_OK;
}

/* Checks that out has the request's shape, but for rows of `length`. */
static epi_status expect_shape(const signal_request *request, int64_t length)
{
    const region *out = &request->out.area;
    int64_t shape[EPI_MAX_DIMS];
    bool fits = out->rank == request->rank;
    for (int d = 0; d < request->rank; d++) {
        shape[d] = d == request->rank - 1 ? length : request->shape[d];
        fits = fits && shape[d] == out->shape[d];
    }
    if (fits) return EPI_OK;
    return FAIL(EPI_ERROR_SIZE, "%s: out has shape %s, but these inputs give %s",
                request->row->name, format_shape(out->rank, out->shape).text,
                format_shape(request->rank, shape).text);
}

static epi_status check_resampling(const signal_request *request, int64_t n)
{
    const int64_t factor = request->factor, phase = request->phase;
    if (factor < 1 || phase < 0 || phase >= factor)
        return FAIL(EPI_ERROR_ARGUMENT,
                    "%s: factor is %" PRId64 " and phase %" PRId64
                    "; they must have 0 <= phase < factor",
                    request->row->name, factor, phase);
    int64_t length = phase < n ? (n - phase - 1) / factor + 1 : 0;
    if (request->op == EPI_OP_UPSAMPLE && __builtin_mul_overflow(n, factor, &length))
        return FAIL(EPI_ERROR_SIZE,
                    "upsample: rows of %" PRId64 " overflow at a factor of %" PRId64, n, factor);
    return expect_shape(request, length);
}

static epi_status check_reduced_shape(const signal_request *request)
{
    const region *out = &request->out.area;
    const int last = request->rank - 1;
    const bool by_rows_only = request->op == EPI_OP_ZERO_CROSSINGS;
    if (out->rank == 1 && out->count == 1 && (!by_rows_only || last == 0)) return EPI_OK;

    bool fits = out->rank == request->rank || out->rank == last;
    for (int d = 0; fits && d < out->rank; d++) {
        const bool may_keep = !by_rows_only || d < last;
        const bool may_reduce = out->rank == request->rank && (!by_rows_only || d == last);
        fits =
            (may_keep && out->shape[d] == request->shape[d]) || (may_reduce && out->shape[d] == 1);
    }
    /* A vector is not reduced over nothing: that is a forgotten length. */
    if (fits && last > 0) return EPI_OK;
    return FAIL(EPI_ERROR_SIZE, "%s: out has shape %s for inputs of %s; %s", request->row->name,
                format_shape(out->rank, out->shape).text,
                format_shape(request->rank, request->shape).text,
                by_rows_only ? "give it one element for each row"
                             : "give it one element, one for each row, or their shape with 1 for "
                               "each dimension to reduce");
}

static epi_status check_shapes(signal_request *request)
{
    const epi_op_kind kind = request->row->kind;
    request->rank = kind == EPI_OP_KIND_GENERATOR ? request->out.area.rank : 1;
    for (int i = 0; i < request->input_count; i++)
        if (request->input[i].area.rank > request->rank)
            request->rank = request->input[i].area.rank;
    for (int d = 0; d < EPI_MAX_DIMS; d++) request->shape[d] = 1;
    if (kind == EPI_OP_KIND_GENERATOR) TRY(broadcast(request, &request->out));
    for (int i = 0; i < request->input_count; i++) TRY(broadcast(request, &request->input[i]));

    const int64_t n = request->shape[request->rank - 1];
    if (request->op == EPI_OP_UPSAMPLE || request->op == EPI_OP_DOWNSAMPLE)
        return check_resampling(request, n);
    if (kind == EPI_OP_KIND_SCAN)
        TRY(signal_check_sum_fits(request->op, request->input[0].area.type, n));
    if (kind != EPI_OP_KIND_REDUCTION) return expect_shape(request, n);

    TRY(check_reduced_shape(request));
    int64_t elements = 1;
    for (int d = 0; d < request->rank; d++)
        if (__builtin_mul_overflow(elements, request->shape[d], &elements) ||
            elements > MAX_BYTES / 16)
            return FAIL(EPI_ERROR_SIZE,
                        "%s: the inputs broadcast to %s; the limit is 2^56 elements",
                        request->row->name, format_shape(request->rank, request->shape).text);
    return signal_check_sum_fits(request->op, request->input[0].area.type,
                                 elements / request->out.area.count);
}

epi_status signal_request_read(signal_request *request, const epi_view *const *inputs,
                               const epi_view *out, const epi_op_options *options)
{
    request->options = (epi_op_options){0};
    if (options) TRY(read_struct("options", options, &request->options, sizeof request->options));
    for (int i = 0; i < request->input_count; i++)
        TRY(read_operand(request->row->input_name[i], inputs[i], &request->input[i]));
    TRY(read_operand("out", out, &request->out));
    if (request->out.is_constant)
        return FAIL(EPI_ERROR_ARGUMENT, "%s: out is a constant; pass an array", request->row->name);
    TRY(check_types(request));
    TRY(check_shapes(request));
    return region_check_distinct("out", &request->out.area);
}

void signal_strides(const signal_request *request, const signal_operand *operand, int64_t *stride)
{
    const region *area = &operand->area;
    /* An input may lack the first dimensions, and the output of a reduction the last. */
    const int first = operand == &request->out ? 0 : request->rank - area->rank;
    for (int d = 0; d < EPI_MAX_DIMS; d++) stride[d] = 0;
    for (int d = 0; d < area->rank; d++)
        stride[first + d] = area->shape[d] > 1 ? area->stride[d] : 0;
}
