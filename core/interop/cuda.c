/* The calls of epicycle/cuda.h. */
#include "interop/adopt.h"

#include "plan/plan.h"

#include <epicycle/cuda.h>

epi_status epi_cuda_adopt_context(struct CUctx_st *native, const epi_context_options *options,
                                  epi_context **context)
{
    REQUIRE(context);
    *context = NULL;
    return adopt_context(EPI_NATIVE_CUDA, &native, options, context);
}

epi_status epi_cuda_adopt_stream(epi_context *context, struct CUstream_st *stream,
                                 epi_queue **queue)
{
    REQUIRE(queue);
    *queue = NULL;
    REQUIRE(context);
    return adopt_queue(context, EPI_NATIVE_CUDA, &stream, queue);
}

epi_status epi_cuda_adopt_memory(epi_context *context, void *pointer, int64_t bytes,
                                 epi_buffer **buffer)
{
    REQUIRE(buffer);
    *buffer = NULL;
    REQUIRE(context);
    REQUIRE(pointer);
    if (bytes < 1 || bytes > MAX_BYTES)
        return FAIL(EPI_ERROR_SIZE, "bytes is %" PRId64 "; use 1 to 2^60", bytes);
    void *ends[] = {pointer, (char *)pointer + bytes - 1};
    return adopt_buffer(context, EPI_NATIVE_CUDA, ends, buffer);
}

epi_status epi_cuda_context_handle(const epi_context *context, struct CUctx_st **native)
{
    REQUIRE(context);
    REQUIRE(native);
    return expose_context(context, EPI_NATIVE_CUDA, native);
}

epi_status epi_cuda_queue_handle(const epi_queue *queue, struct CUstream_st **stream)
{
    REQUIRE(queue);
    REQUIRE(stream);
    return expose_queue(queue, EPI_NATIVE_CUDA, stream);
}

epi_status epi_cuda_buffer_handle(const epi_buffer *buffer, void **pointer)
{
    REQUIRE(buffer);
    REQUIRE(pointer);
    void *start;
    TRY(expose_buffer(buffer, EPI_NATIVE_CUDA, &start));
    /* NOLINTNEXTLINE(performance-no-int-to-ptr): adopted memory counts from address 0 */
    *pointer = (void *)((uintptr_t)start + (uintptr_t)buffer->adopted.origin);
    return EPI_OK;
}

epi_buffer *epi_cuda_address_space(epi_context *context)
{
    return context && context->driver.address_space ? &context->address_space : NULL;
}

/* Only a queue has the memory for a copy of the input. */
static epi_status find_variant(const epi_plan *plan, epi_direction direction,
                               epi_placement placement, variant **found)
{
    TRY(check_native_api(plan->context, EPI_NATIVE_CUDA));
    TRY(plan_variant(plan, direction, placement, found));
    if (!(*found)->slot[EPI_SLOT_IN].is_private) return EPI_OK;
    return FAIL(EPI_ERROR_ARGUMENT,
                "in place, this plan copies its input first, because it is not laid out as the "
                "output is; run it out of place, or on a queue from epi_cuda_adopt_stream");
}

epi_status epi_cuda_prepare(const epi_plan *plan, epi_direction direction, epi_placement placement,
                            int64_t *scratch_bytes)
{
    REQUIRE(plan);
    REQUIRE(scratch_bytes);
    variant *found;
    TRY(find_variant(plan, direction, placement, &found));
    *scratch_bytes = found->run.work.scratch_bytes;
    return prepare_variant(plan, found);
}

typedef struct bare_run {
    const epi_plan *plan;
    epi_direction direction;
    place in, out, scratch;
} bare_run;

static place place_at(const epi_plan *plan, const void *pointer)
{
    return (place){&plan->context->address_space, NULL, (int64_t)(uintptr_t)pointer};
}

static epi_status run_borrowed(void *handle, void *user)
{
    const bare_run *run = user;
    lane borrowed = {.queue = handle};
    return exec_pair(run->plan, &(epi_queue){run->plan->context, &borrowed}, run->direction,
                     run->in, run->out, run->scratch.offset ? &run->scratch : NULL);
}

epi_status epi_cuda_exec(const epi_plan *plan, struct CUstream_st *stream, epi_direction direction,
                         const void *in, void *out, void *scratch)
{
    REQUIRE(plan);
    REQUIRE(in);
    REQUIRE(out);
    variant *found;
    TRY(find_variant(plan, direction, in == out ? EPI_IN_PLACE : EPI_OUT_OF_PLACE, &found));
    if (found->run.work.scratch_bytes && !scratch)
        return FAIL(EPI_ERROR_NULL,
                    "scratch is NULL, and this run takes %" PRId64 " bytes of it; see "
                    "epi_cuda_prepare",
                    found->run.work.scratch_bytes);
    bare_run run = {plan, direction, place_at(plan, in), place_at(plan, out),
                    place_at(plan, found->run.work.scratch_bytes ? scratch : NULL)};
    return plan->context->driver.queue_borrow(plan->context->device, &stream, run_borrowed, &run);
}
