/* Planning: from a route to this rank's steps, and the places of the values between them. */
#include "plan.h"

#include <stdlib.h>
#include <string.h>

epi_status reserve(epi_context *context, epi_memory kind, int64_t bytes, const char *purpose,
                   storage *memory)
{
    if (bytes <= epi_buffer_size(memory->buffer)) return EPI_OK;
    epi_buffer_destroy(memory->buffer);
    *memory = (storage){0};
    const epi_status status = epi_buffer_create(context, kind, bytes, &memory->buffer);
    if (status != EPI_OK) return FAIL(status, "cannot allocate %s: %s", purpose, epi_last_error());
    return kind == EPI_MEMORY_PINNED ? epi_buffer_host(memory->buffer, &memory->host) : EPI_OK;
}

epi_status reserve_staging(epi_mpi_plan *plan, const bool has_address[PLACES])
{
    int64_t bytes = 0;
    for (const step *each = plan->step; each < plan->step + plan->step_count; each++) {
        const bool sides[WAYS] = {has_address[each->from], has_address[each->to]};
        if (each->exchange) bytes = larger(bytes, exchange_staging_bytes(each->exchange, sides));
    }
    return reserve(plan->context, EPI_MEMORY_PINNED, bytes, "pinned memory for the exchanges",
                   &plan->staging);
}

/* Follows the array along its route. */
typedef struct builder {
    epi_mpi_plan *plan;
    const request *job;
    const distribution *spread;
    unsigned pending; /* the axes not yet transformed */
    bool is_real;
} builder;

static epi_type present_type(const builder *at)
{
    return at->is_real ? at->job->precision : epi_type_complex(at->job->precision);
}

static epi_mpi_box present_box(const builder *at)
{
    return distribution_box(at->spread, request_shape(at->job, at->is_real), at->plan->ranks.rank);
}

static int64_t present_bytes(const builder *at)
{
    const epi_mpi_box box = present_box(at);
    return box_count(&box) * epi_type_size(present_type(at));
}

static epi_status add_exchange(builder *at, const distribution *to)
{
    epi_mpi_plan *plan = at->plan;
    step *made = &plan->step[plan->step_count++];
    TRY(exchange_create(&plan->ranks, present_type(at), request_shape(at->job, at->is_real),
                        at->spread, to, &made->exchange));
    at->spread = to;
    made->result_bytes = present_bytes(at);
    plan->info.exchanges++;
    plan->info.sent_bytes += exchange_sent_bytes(made->exchange);
    return EPI_OK;
}

/* Each transform scales by its own axes' lengths, which multiply to the whole scale. */
static epi_status add_transform(builder *at, unsigned axes)
{
    const request *job = at->job;
    const bool has_real_axis = axes & job->real_axis;
    const epi_mpi_box before = present_box(at);
    at->pending &= ~axes;
    at->is_real ^= has_real_axis;
    const epi_mpi_box after = present_box(at);
    step *made = &at->plan->step[at->plan->step_count++];
    *made = (step){.works_in_place = !has_real_axis, .result_bytes = present_bytes(at)};
    if (made->result_bytes == 0) return EPI_OK;

    /* With strides given, real rows stay packed in a run in place too. */
    epi_layout in = *EPI_LAYOUT(), out = in;
    box_strides(&before, in.stride);
    box_strides(&after, out.stride);
    epi_fft_desc desc =
        EPI_FFT(.kind = has_real_axis ? job->kind : EPI_C2C, .precision = job->precision,
                .rank = job->dimensions, .batch = 1, .scaling = job->scaling,
                .factor = at->pending ? 1 : job->factor, .in = &in, .out = &out);
    for (int d = 0; d < job->dimensions; d++) {
        desc.n[d] = axes >> d & 1 ? job->n[d] : before.extent[d];
        if ((axes & ~job->real_axis) >> d & 1) desc.axes[desc.axis_count++] = d;
    }
    if (has_real_axis) desc.axes[desc.axis_count++] = __builtin_ctz(job->real_axis);
    return epi_plan_fft(at->plan->context, &desc, &made->fft);
}

static epi_status add_steps(epi_mpi_plan *plan, const request *job, const route *path)
{
    builder at = {plan, job, &path->stop[0].spread, job->axes, job->kind == EPI_R2C};
    plan->in_bytes = present_bytes(&at);
    for (int i = 0; i < path->count; i++) {
        unsigned axes = path->stop[i].axes;
        if (i > 0) TRY(add_exchange(&at, &path->stop[i].spread));
        /* A C2R of several axes would take scratch to spare an input that is ours to spoil. */
        if (i > 0 && job->kind == EPI_C2R && axes > (axes & job->real_axis)) {
            TRY(add_transform(&at, axes & ~job->real_axis));
            axes &= job->real_axis;
        }
        if (axes) TRY(add_transform(&at, axes));
    }
    plan->out_bytes = present_bytes(&at);
    plan->info.out = present_box(&at);
    if (job->dimensions < AXES) plan->info.out.extent[AXES - 1] = 1;
    return EPI_OK;
}

/* From the last step back. The output serves as work memory wherever it is large enough, except for
 * a first exchange, whose input it may be. */
static epi_status place_values(epi_mpi_plan *plan)
{
    int64_t bytes[PLACES] = {0};
    place to = OUTPUT;
    for (int i = plan->step_count - 1; i >= 0; i--) {
        step *each = &plan->step[i];
        each->to = to;
        bytes[to] = larger(bytes[to], each->result_bytes);
        if (i == 0) break;
        const bool may_use_output =
            each[-1].result_bytes <= plan->out_bytes && !(i == 1 && each[-1].exchange);
        if (each->works_in_place && (to != OUTPUT || may_use_output))
            each->from = to;
        else if (to != OUTPUT && may_use_output)
            each->from = OUTPUT;
        else
            each->from = to == FIRST_WORK ? SECOND_WORK : FIRST_WORK;
        to = each->from;
    }
    for (place work = FIRST_WORK; work < PLACES; work++) {
        TRY(reserve(plan->context, plan->is_on_host ? EPI_MEMORY_PINNED : EPI_MEMORY_DEVICE,
                    bytes[work], "the plan's work memory", &plan->work[work]));
        plan->info.work_bytes += bytes[work];
    }
    return EPI_OK;
}

static epi_status build(epi_mpi_plan *plan, const request *job, const route *path)
{
    epi_device_info device = EPI_DEVICE_INFO();
    TRY(epi_context_device(plan->context, &device));
    plan->is_on_host = device.kind == EPI_DEVICE_HOST;
    plan->kind = job->kind;
    plan->precision = job->precision;
    TRY(epi_queue_create(plan->context, &plan->queue));
    TRY(add_steps(plan, job, path));
    TRY(place_values(plan));
    const bool on_host = plan->is_on_host;
    TRY(reserve_staging(plan, (const bool[PLACES]){on_host, on_host, on_host, on_host}));
    plan->info.work_bytes += epi_buffer_size(plan->staging.buffer);
    return EPI_OK;
}

static epi_status gather_boxes(const team *ranks, const request *job, bool is_output,
                               epi_mpi_box *boxes)
{
    enum { NUMBERS = sizeof *boxes / sizeof(int64_t) };
    TRY(CALL_MPI(MPI_Allgather, is_output ? &job->out : &job->in, NUMBERS, MPI_INT64_T, boxes,
                 NUMBERS, MPI_INT64_T, ranks->comm));
    return check_boxes(ranks, is_output ? "output" : "input", job->dimensions,
                       request_shape(job, job->kind == (is_output ? EPI_C2R : EPI_R2C)), boxes);
}

/* `boxes` has room for two of each rank. */
static epi_status plan_together(epi_mpi_plan *plan, const request *job, epi_mpi_box *boxes)
{
    team *ranks = &plan->ranks;
    TRY(CALL_MPI(MPI_Comm_set_errhandler, ranks->comm, MPI_ERRORS_RETURN));
    TRY(request_compare(ranks, job));
    epi_mpi_box *out = job->transposed ? NULL : boxes + ranks->size;
    TRY(gather_boxes(ranks, job, false, boxes));
    if (out) TRY(gather_boxes(ranks, job, true, out));
    const route path = choose_route(job, ranks->size, boxes, out);
    return agree(ranks, build(plan, job, &path));
}

epi_status epi_mpi_plan_fft(epi_context *context, MPI_Comm comm, const epi_mpi_fft_desc *desc,
                            epi_mpi_plan **plan)
{
    if (plan) *plan = NULL;
    team ranks;
    TRY(team_of(comm, &ranks));
    epi_mpi_plan *made = malloc(sizeof *made);
    epi_mpi_box *boxes = calloc(2 * (size_t)ranks.size, sizeof *boxes);
    if (made) *made = (epi_mpi_plan){{MPI_COMM_NULL, ranks.size, ranks.rank}, .context = context};

    request job;
    epi_status status = agree(&ranks, !plan             ? IS_NULL("plan")
                                      : !context        ? IS_NULL("context")
                                      : !made || !boxes ? OUT_OF_MEMORY()
                                                        : request_read(desc, &job));
    if (status == EPI_OK) status = CALL_MPI(MPI_Comm_dup, comm, &made->ranks.comm);
    if (status == EPI_OK) status = plan_together(made, &job, boxes);
    free(boxes);
    if (status == EPI_OK)
        *plan = made;
    else
        epi_mpi_plan_destroy(made);
    return status;
}

epi_status epi_mpi_plan_describe(const epi_mpi_plan *plan, epi_mpi_plan_info *info)
{
    return plan ? write_struct("info", info, &plan->info, sizeof plan->info) : IS_NULL("plan");
}

void epi_mpi_plan_destroy(epi_mpi_plan *plan)
{
    if (!plan) return;
    for (int i = 0; i < plan->step_count; i++) {
        exchange_destroy(plan->step[i].exchange);
        epi_plan_destroy(plan->step[i].fft);
    }
    for (place work = FIRST_WORK; work < PLACES; work++)
        epi_buffer_destroy(plan->work[work].buffer);
    epi_buffer_destroy(plan->staging.buffer);
    epi_buffer_destroy(plan->mirror.buffer);
    epi_queue_destroy(plan->queue);
    int has_ended = 0;
    MPI_Finalized(&has_ended);
    if (!has_ended && plan->ranks.comm != MPI_COMM_NULL) MPI_Comm_free(&plan->ranks.comm);
    free(plan);
}
