/* Running a plan. A rank that fails skips its own work, and the ranks agree on their status before
 * they start, before each exchange and at the end, so that none is left waiting. */
#include "plan.h"

#include <stdio.h>

static epi_status check_direction(const epi_mpi_plan *plan, epi_direction direction)
{
    if ((unsigned)direction > EPI_INVERSE)
        return FAIL(EPI_ERROR_ARGUMENT, "direction is %d; use EPI_FORWARD or EPI_INVERSE",
                    direction);
    if (plan->kind != (direction == EPI_INVERSE ? EPI_R2C : EPI_C2R)) return EPI_OK;
    return FAIL(EPI_ERROR_ARGUMENT,
                "direction is %s, and an EPI_R2C transform runs only forward and an EPI_C2R only "
                "inverse",
                direction == EPI_INVERSE ? "EPI_INVERSE" : "EPI_FORWARD");
}

/* Collective. `status` is what this rank has found of its other arguments. */
static epi_status agree_to_start(const epi_mpi_plan *plan, epi_direction direction,
                                 epi_status status)
{
    team ranks;
    TRY(team_of(plan->ranks.comm, &ranks));
    if (status == EPI_OK) status = check_direction(plan, direction);
    enum { FORWARD = 1, INVERSE = 2, FAILED = 4 };
    int seen = status != EPI_OK ? FAILED : direction == EPI_FORWARD ? FORWARD : INVERSE;
    TRY(CALL_MPI(MPI_Allreduce, MPI_IN_PLACE, &seen, 1, MPI_INT, MPI_BOR, ranks.comm));
    if (status != EPI_OK || seen & FAILED) return agree(&ranks, status);
    if (seen != (FORWARD | INVERSE)) return EPI_OK;
    return FAIL(EPI_ERROR_ARGUMENT, "the ranks disagree on the direction: some gave EPI_FORWARD, "
                                    "and others EPI_INVERSE");
}

static epi_status transform(const step *self, epi_queue *queue, epi_direction direction,
                            const storage places[PLACES])
{
    const epi_view in = storage_view(places[self->from]), out = storage_view(places[self->to]);
    return epi_run(self->fft, queue, EPI_ALL_ROWS,
                   EPI_RUN(.direction = direction, .slot = {&in, &out}));
}

/* Collective. Returns an agreed failure, and otherwise leaves this rank's own in *status. */
static epi_status take_steps(const epi_mpi_plan *plan, epi_queue *queue, epi_direction direction,
                             const storage places[PLACES], epi_status *status)
{
    for (const step *each = plan->step; each < plan->step + plan->step_count; each++) {
        if (*status == EPI_OK && each->fft) *status = transform(each, queue, direction, places);
        if (!each->exchange) continue;
        const exchange_memory memory = {{places[each->from], places[each->to]}, plan->staging};
        if (*status == EPI_OK) *status = exchange_pack(each->exchange, queue, &memory);
        TRY(agree(&plan->ranks, *status));
        *status = exchange_finish(each->exchange, queue, &memory);
    }
    return EPI_OK;
}

/* What a run was called with. */
typedef struct call {
    epi_queue *queue;
    epi_direction direction;
    storage in, out;
    /* Where `in` and `out` are the mirror: the caller's memory, which it is copied from and to. */
    const void *source;
    void *target;
} call;

static epi_status run(epi_mpi_plan *plan, const call *given, epi_status status)
{
    const storage places[PLACES] = {given->in, given->out, plan->work[FIRST_WORK],
                                    plan->work[SECOND_WORK]};
    bool has_address[PLACES];
    for (place each = INPUT; each < PLACES; each++) has_address[each] = places[each].host != NULL;
    if (status == EPI_OK) status = reserve_staging(plan, has_address);
    TRY(agree_to_start(plan, given->direction, status));

    if (given->source && plan->in_bytes > 0)
        status = epi_upload(given->queue, given->in.buffer, 0, given->source, plan->in_bytes);
    epi_status shared = take_steps(plan, given->queue, given->direction, places, &status);
    if (shared == EPI_OK && status == EPI_OK && given->target && plan->out_bytes > 0)
        status = epi_download(given->queue, given->target, given->out.buffer, 0, plan->out_bytes);
    if (shared == EPI_OK)
        shared = agree(&plan->ranks, status == EPI_OK ? epi_queue_finish(given->queue) : status);
    if (shared == EPI_OK) return EPI_OK;

    /* Work that is still queued uses the caller's memory, and must not change the message. */
    char message[MESSAGE_BYTES];
    snprintf(message, sizeof message, "%s", epi_last_error());
    epi_queue_finish(given->queue);
    return FAIL(shared, "%s", message);
}

static epi_status check_pointer(const char *name, const void *values, int64_t bytes,
                                epi_type precision)
{
    if (bytes == 0) return EPI_OK;
    if (!values) return FAIL(EPI_ERROR_NULL, "%s is NULL, and its box is not empty", name);
    if (((uintptr_t)values & (uintptr_t)(epi_type_size(precision) - 1)) == 0) return EPI_OK;
    return FAIL(EPI_ERROR_ALIGNMENT, "%s is not aligned for %s; align it to %d bytes", name,
                epi_type_name(precision), epi_type_size(precision));
}

static epi_status check_pointers(const epi_mpi_plan *plan, const void *in, const void *out)
{
    TRY(check_pointer("in", in, plan->in_bytes, plan->precision));
    TRY(check_pointer("out", out, plan->out_bytes, plan->precision));
    const int64_t distance = (int64_t)((uintptr_t)out - (uintptr_t)in);
    if (distance == 0 || plan->in_bytes == 0 || plan->out_bytes == 0 ||
        distance >= plan->in_bytes || distance <= -plan->out_bytes)
        return EPI_OK;
    return FAIL(EPI_ERROR_OVERLAP,
                "out overlaps in, starting %" PRId64 " bytes from it; use separate memory, or "
                "exactly the same to work in place",
                distance);
}

epi_status epi_mpi_exec_host(epi_mpi_plan *plan, epi_direction direction, const void *in, void *out)
{
    if (!plan) return IS_NULL("plan");
    epi_status status = check_pointers(plan, in, out);
    call given = {plan->queue, direction, .in.host = (void *)in, .out.host = out};
    if (status == EPI_OK && !plan->is_on_host) {
        status = reserve(plan->context, EPI_MEMORY_DEVICE, larger(plan->in_bytes, plan->out_bytes),
                         "the device's copy of the data", &plan->mirror);
        given = (call){plan->queue, direction, plan->mirror, plan->mirror, in, out};
    }
    return run(plan, &given, status);
}

/* Sets *host if the buffer has an address there. */
static epi_status read_buffer(const char *name, const epi_buffer *buffer, int64_t bytes,
                              void **host)
{
    if (bytes == 0) return EPI_OK;
    if (!buffer) return FAIL(EPI_ERROR_NULL, "%s is NULL, and its box is not empty", name);
    if (epi_buffer_size(buffer) < bytes)
        return FAIL(EPI_ERROR_RANGE, "%s has %" PRId64 " bytes, and its box takes %" PRId64, name,
                    epi_buffer_size(buffer), bytes);
    if (epi_buffer_host(buffer, host) != EPI_OK) *host = NULL;
    return EPI_OK;
}

static epi_status read_buffers(const epi_mpi_plan *plan, call *given)
{
    void *in = NULL, *out = NULL;
    if (!given->queue) return IS_NULL("queue");
    TRY(read_buffer("in", given->in.buffer, plan->in_bytes, &in));
    TRY(read_buffer("out", given->out.buffer, plan->out_bytes, &out));
    if (in && out) TRY(check_pointers(plan, in, out));
    /* A device that is copying the part that it keeps must not share that memory with MPI. */
    if (plan->is_on_host) {
        given->in.host = in;
        given->out.host = out;
    }
    return EPI_OK;
}

epi_status epi_mpi_exec(epi_mpi_plan *plan, epi_queue *queue, epi_direction direction,
                        const epi_buffer *in, epi_buffer *out)
{
    if (!plan) return IS_NULL("plan");
    call given = {queue, direction, .in.buffer = (epi_buffer *)in, .out.buffer = out};
    const epi_status status = read_buffers(plan, &given);
    return run(plan, &given, status);
}
