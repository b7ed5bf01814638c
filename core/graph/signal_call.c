/* The type rules of signal operations, and the normal form in which drivers get them. */
#include "graph/signal_call.h"

#include <math.h>
#include <stdio.h>
#include <stdlib.h>

static epi_status refuse_type(const op_row *row, int input, epi_type type)
{
    char taken[160] = "";
    int length = 0;
    for (int t = 0; t < 32; t++) {
        if (!(row->types >> t & 1)) continue;
        length += snprintf(taken + length, sizeof taken - length, "%s%s", length ? ", " : "",
                           epi_type_name((epi_type)t));
    }
    return FAIL(EPI_ERROR_TYPE, "%s: %s has type %s (%d); the operation takes %s", row->name,
                row->input_name[input], epi_type_name(type), (int)type, taken);
}

epi_status signal_check_inputs(epi_op op, const epi_type *inputs, int count, epi_type *result)
{
    const op_row *row = op_row_of(op);
    if (!row) return EPI_ERROR_ARGUMENT;
    const int lead = op == EPI_OP_MUL && is_complex_by_real(inputs[1], inputs[0]);
    *result = epi_op_result_type(op, inputs[lead]);
    if (*result == EPI_TYPE_DEFAULT) return refuse_type(row, lead, inputs[lead]);

    const bool may_mix = op == EPI_OP_MUL || op == EPI_OP_DIV;
    for (int i = 0; i < count; i++) {
        if (inputs[i] == inputs[lead]) continue;
        if (may_mix && is_complex_by_real(inputs[lead], inputs[i])) continue;
        return FAIL(EPI_ERROR_TYPE, "%s: %s has type %s, but %s has %s; convert one of them",
                    row->name, row->input_name[lead], epi_type_name(inputs[lead]),
                    row->input_name[i], epi_type_name(inputs[i]));
    }
    return EPI_OK;
}

epi_status signal_check_output(epi_op op, epi_type result, epi_type out,
                               const epi_op_options *options)
{
    const op_row *row = op_row_of(op);
    if (op != EPI_OP_CONVERT) {
        if (out != result)
            return FAIL(EPI_ERROR_TYPE, "%s: out has type %s, but these inputs give %s", row->name,
                        epi_type_name(out), epi_type_name(result));
    } else if (!epi_type_size(out)) {
        return FAIL(EPI_ERROR_TYPE, "convert: out has type %d, which is no epi_type", (int)out);
    } else if (epi_type_is_complex(result) && !epi_type_is_complex(out)) {
        return FAIL(EPI_ERROR_TYPE,
                    "convert: in has type %s, but out is real (%s); take real, imag or magnitude",
                    epi_type_name(result), epi_type_name(out));
    }
    if ((unsigned)options->rounding > EPI_ROUND_ZERO)
        return FAIL(EPI_ERROR_ARGUMENT, "%s: rounding is %d, which is no epi_rounding", row->name,
                    (int)options->rounding);
    if (options->scale == 0 || op == EPI_OP_CONVERT) return EPI_OK;
    if (row->is_scaled && !epi_type_is_float(out)) return EPI_OK;
    return FAIL(EPI_ERROR_ARGUMENT, "%s: scale is %d, but %s; set it to 0, or use convert",
                row->name, (int)options->scale,
                row->is_scaled ? "only integer results are scaled" : "the operation takes none");
}

epi_status signal_check_constant(const char *name, const double value[2], epi_type type)
{
    if (value[1] != 0 && !epi_type_is_complex(type))
        return FAIL(EPI_ERROR_TYPE, "the constant %s has the imaginary part %g, but %s is real",
                    name, value[1], epi_type_name(type));
    if (epi_type_is_float(type)) return EPI_OK;

    const epi_type scalar = epi_type_scalar(type);
    const bool is_unsigned = scalar == EPI_U8 || scalar == EPI_U16 || scalar == EPI_U32;
    const double limit = (double)((uint64_t)1 << (8 * epi_type_size(scalar) - !is_unsigned));
    for (int part = 0; part < 2; part++) {
        const double x = value[part];
        if (x >= (is_unsigned ? 0 : -limit) && x < limit && x == trunc(x)) continue;
        return FAIL(EPI_ERROR_ARGUMENT,
                    "the constant %s is %.17g, which %s cannot hold; give a whole number in its "
                    "range, and a scale for a fraction",
                    name, x, epi_type_name(type));
    }
    return EPI_OK;
}

epi_status signal_check_sum_fits(epi_op op, epi_type type, int64_t terms)
{
    const op_row *row = op_row_of(op);
    const bool is_sum = row->result == RESULT_SUM || row->result == RESULT_DOT ||
                        op == EPI_OP_NORM_L1 || op == EPI_OP_NORM_DIFF_L1;
    if (!is_sum || epi_type_is_float(epi_op_result_type(op, type))) return EPI_OK;
    const int spare_bits =
        63 - (row->result == RESULT_DOT ? 16 : 8) * epi_type_size(epi_type_scalar(type));
    if (terms <= (int64_t)1 << spare_bits) return EPI_OK;
    return FAIL(EPI_ERROR_SIZE,
                "%s: %" PRId64 " elements of %s could overflow 64 bits; the limit is 2^%d",
                row->name, terms, epi_type_name(type), spare_bits);
}

int32_t signal_bounded_scale(int32_t scale, epi_type in, epi_type out)
{
    const int32_t limit =
        epi_type_is_float(in) || epi_type_is_float(out) ? FLOAT_SCALE_LIMIT : INTEGER_SCALE_LIMIT;
    return scale > limit ? limit : scale < -limit ? -limit : scale;
}

static void swap(int64_t *a, int64_t *b)
{
    const int64_t kept = *a;
    *a = *b;
    *b = kept;
}

static void swap_dimensions(epi_signal_call *call, int a, int b)
{
    swap(&call->shape[a], &call->shape[b]);
    swap(&call->out.stride[a], &call->out.stride[b]);
    for (int i = 0; i < call->input_count; i++)
        swap(&call->input[i].stride[a], &call->input[i].stride[b]);
}

static void remove_dimension(epi_signal_call *call, int d)
{
    call->rank--;
    for (; d < call->rank; d++) swap_dimensions(call, d, d + 1);
}

static void append_unit_dimension(epi_signal_call *call)
{
    const int d = call->rank++;
    call->shape[d] = 1;
    call->out.stride[d] = 0;
    for (int i = 0; i < call->input_count; i++) call->input[i].stride[d] = 0;
}

/* Whether dimension d + 1 runs on into d, for this operand. */
static bool continues(const epi_signal_call *call, const epi_operand *operand, int d)
{
    int64_t span;
    return !__builtin_mul_overflow(operand->stride[d + 1], call->shape[d + 1], &span) &&
           span == operand->stride[d];
}

/* Orders, drops and merges all dimensions but the last `kept`. Sorting by the output's strides
 * keeps its writes in order, and brings reduced dimensions to the end in their own order. */
static void simplify(epi_signal_call *call, int kept)
{
    for (int d = call->rank - kept - 1; d >= 0; d--)
        if (call->shape[d] == 1) remove_dimension(call, d);

    const int64_t *out = call->out.stride;
    for (int next = 1; next < call->rank - kept; next++)
        for (int d = next; d > 0 && llabs(out[d - 1]) < llabs(out[d]); d--)
            swap_dimensions(call, d - 1, d);

    for (int d = call->rank - kept - 2; d >= 0; d--) {
        bool merges = continues(call, &call->out, d);
        for (int i = 0; i < call->input_count; i++) merges &= continues(call, &call->input[i], d);
        if (!merges) continue;
        call->shape[d + 1] *= call->shape[d];
        remove_dimension(call, d);
    }
}

void signal_call_normalise(epi_signal_call *call)
{
    call->kind = op_row_of(call->op)->kind;
    call->cost = op_cost(op_row_of(call->op));
    call->scale = signal_bounded_scale(call->scale, call->input[0].type, call->out.type);
    call->inner_rank = call->op == EPI_OP_RAMP || call->op == EPI_OP_ZERO_CROSSINGS ||
                       call->kind == EPI_OP_KIND_SCAN;
    simplify(call, call->inner_rank);
    if (call->kind == EPI_OP_KIND_REDUCTION && !call->inner_rank) {
        for (int d = 0; d < call->rank; d++) call->inner_rank += call->out.stride[d] == 0;
        if (!call->inner_rank) {
            append_unit_dimension(call);
            call->inner_rank = 1;
        }
    }
    if (call->rank == 0) append_unit_dimension(call);
}
