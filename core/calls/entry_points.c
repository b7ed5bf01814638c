/* The signal operations' entry points, and their submission as jobs. */
#include "calls/cache.h"

#include "calls/vectors.h"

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

static epi_status submit_request(epi_queue *queue, const signal_request *request)
{
    signal_work work;
    work.request = request;
    signal_lower(&work);

    const int count = request->input_count;
    job_operand operands[EPI_MAX_OPERANDS + 1];
    for (int i = 0; i < count; i++) operands[i] = input_operand(request, &request->input[i]);
    operands[count] = (job_operand){"out", request->out.at, &request->out.area, .writes = true};
    double constants[MAX_SIGNAL_CALLS * EPI_MAX_OPERANDS][2];
    for (int i = 0; i < count; i++) {
        const job_operand *input = &operands[work.slot[i]];
        if (input->may_share && !input->is_private) work.slot[i] = count;
        for (int call = 0; call < work.call_count; call++)
            memcpy(constants[constant_slot(call, i)], work.call[call].input[i].constant,
                   sizeof *constants);
    }
    /* Planning can take seconds, so a wrong call is refused first. */
    job whole = {count + 1, operands, .run = NULL};
    lane *used;
    TRY(job_check(queue->context, &whole));
    TRY(queue_lane(queue, &used));
    TRY(find_executable(queue->context, used, &work, &whole.target));
    whole.run = &(epi_launch){rows_of_work(&work), .constant = (const double(*)[2])constants};
    return job_start(queue, &whole);
}

/* `numbers` holds a rotation's shift, or a resampling's factor and phase. */
static epi_status submit(epi_queue *queue, epi_op op, const epi_view *const *inputs,
                         const int64_t *numbers, const epi_view *out, const epi_op_options *options)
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
    TRY(context_check_type(queue->context, request.input[0].area.type));
    TRY(context_check_type(queue->context, request.out.area.type));
    return submit_request(queue, &request);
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

epi_status apply_generally(epi_queue *queue, epi_op op, const epi_view *const *inputs,
                           int input_count, const epi_view *out, const epi_op_options *options)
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

epi_status epi_apply(epi_queue *queue, epi_op op, const epi_view *const *inputs, int input_count,
                     const epi_view *out, const epi_op_options *options)
{
    if (inputs && input_count == 2) return apply_to_2(queue, op, inputs, out, options);
    if (inputs && input_count == 1) return apply_to_1(queue, op, inputs, out, options);
    if (inputs && input_count == 3) return apply_to_3(queue, op, inputs, out, options);
    return apply_generally(queue, op, inputs, input_count, out, options);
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

epi_status epi_copy_view(epi_queue *queue, const epi_view *in, const epi_view *out,
                         const epi_op_options *options)
{
    return apply_to_1(queue, EPI_OP_COPY, &in, out, options);
}

/* NOLINTBEGIN(bugprone-macro-parentheses): the arguments are declarations */
#define DEFINE(op, name, count, inputs, ...)                                                       \
    epi_status epi_##name(epi_queue *queue, __VA_ARGS__, const epi_view *out,                      \
                          const epi_op_options *options)                                           \
    {                                                                                              \
        return apply_to_##count(queue, EPI_OP_##op, (const epi_view *[]){LIST inputs}, out,        \
                                options);                                                          \
    }
#define LIST(...) __VA_ARGS__
#define OP1(op, name, a, ...) DEFINE(op, name, 1, (a), const epi_view *a)
#define OP2(op, name, a, b, ...) DEFINE(op, name, 2, (a, b), const epi_view *a, const epi_view *b)
#define OP3(op, name, a, b, c, ...)                                                                \
    DEFINE(op, name, 3, (a, b, c), const epi_view *a, const epi_view *b, const epi_view *c)
#define SPECIAL(...)
/* NOLINTEND(bugprone-macro-parentheses) */

#include "graph/operation_list.h"
