/* Turning a checked signal operation into calls in normal form. Fills and movements become strided
 * copies here, so that no driver has a kernel for them. */
#include "calls/request.h"

#include <math.h>
#include <string.h>

static void describe(const signal_request *request, const signal_operand *from, epi_operand *to)
{
    to->type = from->area.type;
    to->is_constant = from->is_constant;
    to->ref = (epi_ref){0};
    signal_strides(request, from, to->stride);
    to->constant[0] = from->is_constant ? from->constant[0] : 0;
    to->constant[1] = from->is_constant ? from->constant[1] : 0;
}

/* Moves an operand's start along the last dimension. */
static void advance(const epi_signal_call *call, epi_operand *operand, int64_t elements)
{
    operand->ref.offset +=
        elements * operand->stride[call->rank - 1] * epi_type_size(operand->type);
}

static epi_signal_call *repeat_call(signal_work *work)
{
    work->call[1] = work->call[0];
    work->call_count = 2;
    return &work->call[1];
}

static double round_to_even(double x)
{
    return x - remainder(x, 1); /* exact, and so the same in every rounding mode */
}

/* The bits of the nearest 16-bit float that has this many fraction bits. */
static int16_t half_bits(double value, int fraction_bits)
{
    const int bias = (1 << (14 - fraction_bits)) - 1, infinity = (2 * bias + 1) << fraction_bits;
    const double exponent = fmax(logb(value), 1 - bias);
    int bits = isnan(value) ? infinity | 1 << (fraction_bits - 1) : infinity;
    if (!isnan(value) && exponent <= bias)
        bits = (((int)exponent + bias - 1) << fraction_bits) +
               (int)round_to_even(ldexp(fabs(value), fraction_bits - (int)exponent));
    return (int16_t)(signbit(value) ? bits - 0x8000 : bits);
}

/* Drivers take no 16-bit float constant, so it travels as an integer with the same bits. */
static void lower_fill(epi_signal_call *call)
{
    epi_operand *value = &call->input[0];
    const epi_type scalar = epi_type_scalar(value->type);
    if (!value->is_constant || (scalar != EPI_F16 && scalar != EPI_BF16)) return;
    for (int part = 0; part < 2; part++)
        value->constant[part] = half_bits(value->constant[part], scalar == EPI_F16 ? 10 : 7);
    value->type = call->out.type = epi_type_is_complex(value->type) ? EPI_CI16 : EPI_I16;
}

static void lower_ramp(signal_work *work)
{
    epi_signal_call *call = work->call;
    const bool is_complex = epi_type_is_complex(call->out.type);
    const epi_type scalar = call->out.type = epi_type_scalar(call->out.type);
    call->input[0].type = call->input[1].type = epi_type_is_float(scalar) ? scalar : EPI_I64;
    if (!is_complex) return;

    for (int d = 0; d < call->rank; d++) call->out.stride[d] *= 2;
    epi_signal_call *imag = repeat_call(work);
    imag->out.ref.offset = epi_type_size(scalar);
    for (int i = 0; i < 2; i++) {
        imag->input[i].constant[0] = call->input[i].constant[1];
        imag->input[i].constant[1] = call->input[i].constant[1] = 0;
    }
}

static void lower_rotate(signal_work *work, int64_t n)
{
    const int64_t shift = (work->request->shift % n + n) % n;
    if (shift == 0) return;
    epi_signal_call *head = work->call, *tail = repeat_call(work);
    head->shape[head->rank - 1] = n - shift;
    advance(head, &head->out, shift);
    tail->shape[tail->rank - 1] = shift;
    advance(tail, &tail->input[0], n - shift);
}

/* Keeps every factor-th element of the operand's rows, from the phase. */
static void thin_out(const signal_request *request, epi_signal_call *call, epi_operand *operand)
{
    const int last = call->rank - 1;
    advance(call, operand, request->phase);
    operand->stride[last] *= call->shape[last] > 1 ? request->factor : 0;
}

static void lower_upsample(signal_work *work)
{
    epi_signal_call *zeros = work->call, *samples = repeat_call(work);
    zeros->shape[zeros->rank - 1] *= work->request->factor;
    zeros->input[0] = (epi_operand){.type = zeros->out.type, .is_constant = true};
    lower_fill(zeros);
    thin_out(work->request, samples, &samples->out);
}

void signal_lower(signal_work *work)
{
    const signal_request *request = work->request;
    const bool is_copy = request->op == EPI_OP_FILL || request->row->kind == EPI_OP_KIND_MOVEMENT;
    epi_signal_call *call = work->call;
    work->call_count = 1;
    call->op = is_copy ? EPI_OP_COPY : request->op;
    call->scale = request->options.scale;
    call->rounding = request->options.rounding;
    call->rank = request->rank;
    memcpy(call->shape, request->shape, sizeof call->shape);
    call->input_count = request->input_count;
    describe(request, &request->out, &call->out);

    work->slot[request->input_count] = request->input_count;

    /* A product's real factor goes second. */
    const bool swaps = request->op == EPI_OP_MUL && request->input[0].area.type != call->out.type;
    for (int i = 0; i < request->input_count; i++) {
        work->slot[i] = swaps ? 1 - i : i;
        describe(request, &request->input[work->slot[i]], &call->input[i]);
    }

    const int last = call->rank - 1;
    switch (request->op) {
    case EPI_OP_FILL: lower_fill(call); break;
    case EPI_OP_RAMP: lower_ramp(work); break;
    case EPI_OP_ROTATE: lower_rotate(work, call->shape[last]); break;
    case EPI_OP_UPSAMPLE: lower_upsample(work); break;
    case EPI_OP_DOWNSAMPLE:
        call->shape[last] = request->out.area.shape[last];
        thin_out(request, call, &call->input[0]);
        break;
    case EPI_OP_REVERSE:
        advance(call, &call->input[0], call->shape[last] - 1);
        call->input[0].stride[last] *= -1;
        break;
    default: break;
    }
    for (int i = 0; i < work->call_count; i++) signal_call_normalise(&work->call[i]);
}
