/* The signal operations' entry points, and their submission as jobs. */
#include "graph/signal_request.h"

static epi_status launch(const job *self, void *queue, const epi_ref *operands, epi_ref scratch)
{
    const signal_work *work = self->work;
    return signal_launch(work, work->context, queue, operands, scratch);
}

static bool is_in_place(const signal_request *request, const signal_operand *input)
{
    const region *in = &input->area, *out = &request->out.area;
    if (input->is_constant || request->row->kind == EPI_OP_KIND_REDUCTION ||
        !same_place(&input->at, &request->out.at) || in->rank != out->rank)
        return false;
    if (request->op == EPI_OP_UPSAMPLE || request->op == EPI_OP_DOWNSAMPLE) return true;
    for (int d = 0; d < in->rank; d++)
        if (in->shape[d] != out->shape[d] || (in->shape[d] > 1 && in->stride[d] != out->stride[d]))
            return false;
    return true;
}

/* A driver works in place only where each result lands on its own input. Otherwise it reads a copy.
 */
static job_operand input_operand(const signal_request *request, const signal_operand *input)
{
    const bool in_place = is_in_place(request, input);
    const bool moves = request->row->kind == EPI_OP_KIND_MOVEMENT ||
                       epi_type_size(input->area.type) != epi_type_size(request->out.area.type);
    return (job_operand){.name = input->name,
                         .at = input->at,
                         .area = input->is_constant ? NULL : &input->area,
                         .reads = true,
                         .is_private = in_place && moves,
                         .may_share = in_place ? 1U << request->input_count : 0};
}

static epi_status check_device(const epi_context *context, const signal_request *request)
{
    if (!context->driver.signal)
        return FAIL(EPI_ERROR_UNSUPPORTED, "the backend %s has no signal operations",
                    context->info.backend);
    if (context->info.features & EPI_FEATURE_F64) return EPI_OK;
    if (epi_type_scalar(request->input[0].area.type) != EPI_F64 &&
        epi_type_scalar(request->out.area.type) != EPI_F64)
        return EPI_OK;
    return FAIL(EPI_ERROR_UNSUPPORTED, "%s of %s to %s needs double precision, which %s lacks",
                request->row->name, epi_type_name(request->input[0].area.type),
                epi_type_name(request->out.area.type), context->info.name);
}

/* `numbers` holds a rotation's shift, or a resampling's factor and phase. */
static epi_status submit_job(epi_queue *queue, epi_op op, const epi_view *const *inputs,
                             const int64_t *numbers, const epi_view *out,
                             const epi_op_options *options)
{
    signal_request request;
    request.op = op;
    request.row = op_row_of(op);
    if (!queue)
        return FAIL(EPI_ERROR_NULL, "%s: queue is NULL; pass a queue, or epi_context_queue()",
                    request.row->name);
    request.input_count =
        request.row->kind == EPI_OP_KIND_MOVEMENT ? 1 : op_input_count(request.row);
    request.shift = request.factor = numbers ? numbers[0] : 0;
    request.phase = numbers ? numbers[1] : 0;
    TRY(signal_request_read(&request, inputs, out, options));
    epi_context *context = queue->context;
    TRY(check_device(context, &request));

    epi_signal_call calls[MAX_SIGNAL_CALLS];
    signal_work work = {.request = &request, .context = context, .call = calls};
    signal_lower(&work);

    job_operand operands[EPI_MAX_OPERANDS + 1];
    for (int i = 0; i < request.input_count; i++)
        operands[i] = input_operand(&request, &request.input[i]);
    operands[request.input_count] =
        (job_operand){"out", request.out.at, &request.out.area, .writes = true};
    job whole = {request.input_count + 1, operands, .work = &work, .launch = launch,
                 .judge = judge_signal};
    for (int i = 0; context->driver.signal_scratch && i < work.call_count; i++) {
        int64_t bytes = 0;
        TRY(context->driver.signal_scratch(context->device, &calls[i], &bytes));
        if (bytes > whole.scratch_bytes) whole.scratch_bytes = bytes;
    }
    return job_submit(queue, &whole);
}

static epi_status submit(epi_queue *queue, epi_op op, const epi_view *const *inputs,
                         const int64_t *numbers, const epi_view *out, const epi_op_options *options)
{
    if (!queue) return submit_job(queue, op, inputs, numbers, out, options);
    const epi_context *context = queue->context;
    epi_signal_call call;
    if (context->in_host_memory && !context->judge && context->driver.signal &&
        !context->driver.signal_scratch && context->info.features & EPI_FEATURE_F64 &&
        signal_describe_vectors(context, op, inputs, out, options, &call))
        return context->driver.signal(context->device, NULL, &call, (epi_ref){0});
    return submit_job(queue, op, inputs, numbers, out, options);
}

static epi_status read_number(const char *name, const epi_view *theirs, int64_t *number)
{
    epi_view view;
    TRY(read_view(name, theirs, &view));
    if (!view.is_constant) return FAIL(EPI_ERROR_ARGUMENT, "%s is an array; pass a constant", name);
    TRY(signal_check_constant(name, view.constant, EPI_I64));
    *number = (int64_t)view.constant[0];
    return EPI_OK;
}

epi_status epi_apply(epi_queue *queue, epi_op op, const epi_view *const *inputs, int input_count,
                     const epi_view *out, const epi_op_options *options)
{
    REQUIRE(inputs);
    const op_row *row = op_row_of(op);
    if (!row) return EPI_ERROR_ARGUMENT;
    if (input_count != op_input_count(row))
        return FAIL(EPI_ERROR_ARGUMENT, "input_count is %d, but %s takes %d", input_count,
                    row->name, op_input_count(row));
    int64_t numbers[2] = {0};
    for (int i = 1; row->kind == EPI_OP_KIND_MOVEMENT && i < input_count; i++)
        TRY(read_number(row->input_name[i], inputs[i], &numbers[i - 1]));
    return submit(queue, op, inputs, numbers, out, options);
}

epi_status epi_rotate(epi_queue *queue, const epi_view *in, int64_t shift, const epi_view *out,
                      const epi_op_options *options)
{
    return submit(queue, EPI_OP_ROTATE, &in, (int64_t[]){shift, 0}, out, options);
}

epi_status epi_upsample(epi_queue *queue, const epi_view *in, int64_t factor, int64_t phase,
                        const epi_view *out, const epi_op_options *options)
{
    return submit(queue, EPI_OP_UPSAMPLE, &in, (int64_t[]){factor, phase}, out, options);
}

epi_status epi_downsample(epi_queue *queue, const epi_view *in, int64_t factor, int64_t phase,
                          const epi_view *out, const epi_op_options *options)
{
    return submit(queue, EPI_OP_DOWNSAMPLE, &in, (int64_t[]){factor, phase}, out, options);
}

/* NOLINTBEGIN(bugprone-macro-parentheses): the arguments are declarations */
#define DEFINE(function, op, inputs, ...)                                                          \
    epi_status function(epi_queue *queue, __VA_ARGS__, const epi_view *out,                        \
                        const epi_op_options *options)                                             \
    {                                                                                              \
        return submit(queue, op, (const epi_view *[]){LIST inputs}, NULL, out, options);           \
    }
#define LIST(...) __VA_ARGS__
#define UNARY(function, op, a) DEFINE(function, op, (a), const epi_view *a)
#define BINARY(function, op, a, b)                                                                 \
    DEFINE(function, op, (a, b), const epi_view *a, const epi_view *b)
#define TERNARY(function, op, a, b, c)                                                             \
    DEFINE(function, op, (a, b, c), const epi_view *a, const epi_view *b, const epi_view *c)
/* NOLINTEND(bugprone-macro-parentheses) */

UNARY(epi_sqr, EPI_OP_SQR, in)
UNARY(epi_abs, EPI_OP_ABS, in)
UNARY(epi_neg, EPI_OP_NEG, in)
UNARY(epi_sqrt, EPI_OP_SQRT, in)
UNARY(epi_flip, EPI_OP_FLIP, in)
UNARY(epi_flip_conj, EPI_OP_FLIP_CONJ, in)
UNARY(epi_conj, EPI_OP_CONJ, in)
UNARY(epi_mul_i, EPI_OP_MUL_I, in)
UNARY(epi_real, EPI_OP_REAL, in)
UNARY(epi_imag, EPI_OP_IMAG, in)
UNARY(epi_magnitude, EPI_OP_MAGNITUDE, in)
UNARY(epi_power, EPI_OP_POWER, in)
UNARY(epi_phase, EPI_OP_PHASE, in)
UNARY(epi_expj, EPI_OP_EXPJ, phase)
UNARY(epi_exp, EPI_OP_EXP, in)
UNARY(epi_log, EPI_OP_LOG, in)
UNARY(epi_log10, EPI_OP_LOG10, in)
UNARY(epi_cbrt, EPI_OP_CBRT, in)
UNARY(epi_sin, EPI_OP_SIN, in)
UNARY(epi_cos, EPI_OP_COS, in)
UNARY(epi_floor, EPI_OP_FLOOR, in)
UNARY(epi_ceil, EPI_OP_CEIL, in)
UNARY(epi_trunc, EPI_OP_TRUNC, in)
UNARY(epi_round, EPI_OP_ROUND, in)
UNARY(epi_decibels, EPI_OP_DECIBELS, in)
UNARY(epi_not, EPI_OP_NOT, in)
UNARY(epi_convert, EPI_OP_CONVERT, in)
UNARY(epi_copy_view, EPI_OP_COPY, in)
UNARY(epi_fill, EPI_OP_FILL, value)
UNARY(epi_reverse, EPI_OP_REVERSE, in)
UNARY(epi_sum, EPI_OP_SUM, in)
UNARY(epi_mean, EPI_OP_MEAN, in)
UNARY(epi_stddev, EPI_OP_STDDEV, in)
UNARY(epi_reduce_min, EPI_OP_REDUCE_MIN, in)
UNARY(epi_reduce_max, EPI_OP_REDUCE_MAX, in)
UNARY(epi_argmin, EPI_OP_ARGMIN, in)
UNARY(epi_argmax, EPI_OP_ARGMAX, in)
UNARY(epi_norm_l1, EPI_OP_NORM_L1, in)
UNARY(epi_norm_l2, EPI_OP_NORM_L2, in)
UNARY(epi_norm_max, EPI_OP_NORM_MAX, in)
UNARY(epi_zero_crossings, EPI_OP_ZERO_CROSSINGS, in)
UNARY(epi_cumsum, EPI_OP_CUMSUM, in)

BINARY(epi_add, EPI_OP_ADD, a, b)
BINARY(epi_sub, EPI_OP_SUB, a, b)
BINARY(epi_mul, EPI_OP_MUL, a, b)
BINARY(epi_div, EPI_OP_DIV, a, b)
BINARY(epi_min, EPI_OP_MIN, a, b)
BINARY(epi_max, EPI_OP_MAX, a, b)
BINARY(epi_mul_conj, EPI_OP_MUL_CONJ, a, b)
BINARY(epi_compose, EPI_OP_COMPOSE, re, im)
BINARY(epi_from_polar, EPI_OP_FROM_POLAR, magnitude, phase)
BINARY(epi_pow, EPI_OP_POW, base, exponent)
BINARY(epi_atan2, EPI_OP_ATAN2, y, x)
BINARY(epi_and, EPI_OP_AND, a, b)
BINARY(epi_or, EPI_OP_OR, a, b)
BINARY(epi_xor, EPI_OP_XOR, a, b)
BINARY(epi_shift_left, EPI_OP_SHIFT_LEFT, in, count)
BINARY(epi_shift_right, EPI_OP_SHIFT_RIGHT, in, count)
BINARY(epi_ramp, EPI_OP_RAMP, start, step)
BINARY(epi_norm_diff_l1, EPI_OP_NORM_DIFF_L1, a, b)
BINARY(epi_norm_diff_l2, EPI_OP_NORM_DIFF_L2, a, b)
BINARY(epi_norm_diff_max, EPI_OP_NORM_DIFF_MAX, a, b)
BINARY(epi_dot, EPI_OP_DOT, a, b)
BINARY(epi_dot_conj, EPI_OP_DOT_CONJ, a, b)

TERNARY(epi_add_product, EPI_OP_ADD_PRODUCT, a, b, c)
TERNARY(epi_threshold_below, EPI_OP_THRESHOLD_BELOW, in, level, value)
TERNARY(epi_threshold_above, EPI_OP_THRESHOLD_ABOVE, in, level, value)
TERNARY(epi_clamp, EPI_OP_CLAMP, in, low, high)
TERNARY(epi_count_in_range, EPI_OP_COUNT_IN_RANGE, in, low, high)
