/* Buffers, and the transfers between them and the host. */
#include "base/region.h"
#include "device/lane.h"
#include "device/place.h"

#include <stdlib.h>

static epi_status check_bytes(int64_t bytes, int64_t least)
{
    if (bytes >= least && bytes <= MAX_BYTES) return EPI_OK;
    return FAIL(EPI_ERROR_SIZE, "bytes is %" PRId64 "; use %" PRId64 " to 2^60", bytes, least);
}

static epi_status make_buffer(epi_context *context, epi_allocation allocation, epi_buffer **buffer)
{
    TRY(check_bytes(allocation.bytes, 1));
    epi_buffer *made = malloc(sizeof *made);
    if (!made) return OUT_OF_MEMORY();
    *made = (epi_buffer){.allocation = allocation};
    epi_status status = context_allocate(context, &made->allocation);
    if (status == EPI_ERROR_UNSUPPORTED && allocation.kind == EPI_ALLOCATE_WRAP) {
        made->allocation = allocation;
    } else if (status != EPI_OK) {
        free(made);
        return status;
    }
    /* Kernels count on an aligned start, which the caller's memory need not have. */
    made->allocation.copy_only |= allocation.kind == EPI_ALLOCATE_WRAP;
    made->context = context_retain(context);
    *buffer = made;
    return EPI_OK;
}

epi_status epi_buffer_create(epi_context *context, epi_memory memory, int64_t bytes,
                             epi_buffer **buffer)
{
    REQUIRE(buffer);
    *buffer = NULL;
    REQUIRE(context);
    if (memory != EPI_MEMORY_DEVICE && memory != EPI_MEMORY_PINNED)
        return FAIL(EPI_ERROR_ARGUMENT, "memory is %d; use EPI_MEMORY_DEVICE or EPI_MEMORY_PINNED",
                    memory);
    epi_allocation_kind kind =
        memory == EPI_MEMORY_PINNED ? EPI_ALLOCATE_PINNED : EPI_ALLOCATE_DEVICE;
    return make_buffer(context, (epi_allocation){.kind = kind, .bytes = bytes}, buffer);
}

epi_status epi_buffer_wrap(epi_context *context, void *host, int64_t bytes, epi_buffer **buffer)
{
    REQUIRE(buffer);
    *buffer = NULL;
    REQUIRE(context);
    REQUIRE(host);
    epi_allocation allocation = {.kind = EPI_ALLOCATE_WRAP, .bytes = bytes, .host = host};
    return make_buffer(context, allocation, buffer);
}

void epi_buffer_destroy(epi_buffer *buffer)
{
    if (!buffer || buffer == &buffer->context->address_space) return;
    epi_context *context = buffer->context;
    if (buffer->allocation.memory)
        context->driver.memory_destroy(context->device, buffer->allocation.memory);
    epi_context_destroy(context);
    free(buffer);
}

epi_status epi_buffer_host(const epi_buffer *buffer, void **host)
{
    REQUIRE(buffer);
    REQUIRE(host);
    if (buffer->allocation.kind == EPI_ALLOCATE_DEVICE)
        return FAIL(EPI_ERROR_ARGUMENT, "buffer is in device memory, which has no host address; "
                                        "use EPI_MEMORY_PINNED, or epi_download");
    *host = buffer->allocation.host;
    return EPI_OK;
}

int64_t epi_buffer_size(const epi_buffer *buffer)
{
    return buffer ? buffer->allocation.bytes : 0;
}

static epi_status checked_transfer(const epi_queue *queue, place to, place from, int64_t bytes)
{
    TRY(check_bytes(bytes, 0));
    TRY(check_place(queue->context, "the destination", &to, 0, bytes));
    TRY(check_place(queue->context, "the source", &from, 0, bytes));
    if (!place_has_handle(&to) || !place_has_handle(&from))
        TRY(queue_check_runs_now(queue, "a transfer to or from plain memory"));
    int64_t distance;
    if (place_distance(&from, &to, &distance) && distance > -bytes && distance < bytes)
        return FAIL(EPI_ERROR_OVERLAP,
                    "the source and the destination, of %" PRId64 " bytes, are "
                    "only %" PRId64 " bytes apart",
                    bytes, distance);
    lane *used;
    TRY(queue_lane(queue, &used));
    epi_context *context = queue->context;
    return lane_end_call(queue, used, false,
                         ON_DEVICE(context, transfer(context, used->queue, &to, &from, bytes)));
}

epi_status epi_upload(epi_queue *queue, epi_buffer *to, int64_t offset, const void *host,
                      int64_t bytes)
{
    REQUIRE(queue);
    REQUIRE(to);
    REQUIRE(host);
    return checked_transfer(queue, (place){to, NULL, offset}, (place){.host = host}, bytes);
}

epi_status epi_download(epi_queue *queue, void *host, const epi_buffer *from, int64_t offset,
                        int64_t bytes)
{
    REQUIRE(queue);
    REQUIRE(host);
    REQUIRE(from);
    return checked_transfer(queue, (place){.host = host}, (place){from, NULL, offset}, bytes);
}

epi_status epi_copy(epi_queue *queue, epi_buffer *to, int64_t to_offset, const epi_buffer *from,
                    int64_t from_offset, int64_t bytes)
{
    REQUIRE(queue);
    REQUIRE(to);
    REQUIRE(from);
    return checked_transfer(queue, (place){to, NULL, to_offset}, (place){from, NULL, from_offset},
                            bytes);
}
