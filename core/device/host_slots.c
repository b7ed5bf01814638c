/* The memory and queue slots of a driver that works in host memory, on the calling thread. Its
 * work is done when a call returns, so its queues and events hold nothing. */
#include "device/host_slots.h"

#include <stdlib.h>
#include <string.h>
#include <sys/mman.h>

#define CACHE_LINE 64
#define HUGE_PAGE ((size_t)2 << 20)

static epi_status memory_create(void *device, epi_allocation *allocation)
{
    (void)device;
    /* Such a driver runs on the caller's pointer itself. */
    if (allocation->kind == EPI_ALLOCATE_WRAP) return EPI_ERROR_UNSUPPORTED;
    /* A long transform strides across more small pages than the TLB holds. */
    size_t bytes = (size_t)allocation->bytes;
    bool huge = bytes >= 2 * HUGE_PAGE;
    if (posix_memalign(&allocation->memory, huge ? HUGE_PAGE : CACHE_LINE, bytes))
        return FAIL(EPI_ERROR_MEMORY, "out of host memory for %zu bytes", bytes);
    if (huge) madvise(allocation->memory, bytes, MADV_HUGEPAGE);
    if (allocation->kind == EPI_ALLOCATE_PINNED) allocation->host = allocation->memory;
    return EPI_OK;
}

static void memory_destroy(void *device, void *memory)
{
    (void)device;
    free(memory);
}

static epi_status upload(void *queue, epi_ref to, const void *from, int64_t bytes)
{
    (void)queue;
    memmove((char *)to.memory + to.offset, from, (size_t)bytes);
    return EPI_OK;
}

static epi_status download(void *queue, void *to, epi_ref from, int64_t bytes)
{
    return upload(queue, (epi_ref){to, 0}, (char *)from.memory + from.offset, bytes);
}

static epi_status copy(void *queue, epi_ref to, epi_ref from, int64_t bytes)
{
    return upload(queue, to, (char *)from.memory + from.offset, bytes);
}

static epi_status create_nothing(void *device, void **object)
{
    (void)device;
    *object = NULL;
    return EPI_OK;
}

static void destroy_nothing(void *object)
{
    (void)object;
}

static epi_status wait_for_nothing(void *object)
{
    (void)object;
    return EPI_OK;
}

static epi_status order_nothing(void *first, void *second)
{
    (void)first;
    (void)second;
    return EPI_OK;
}

static epi_status poll_nothing(void *event, int *complete)
{
    (void)event;
    *complete = 1;
    return EPI_OK;
}

void fill_host_slots(epi_driver *driver)
{
    driver->memory_create = memory_create;
    driver->memory_destroy = memory_destroy;
    driver->upload = upload;
    driver->download = download;
    driver->copy = copy;
    driver->queue_create = driver->event_create = create_nothing;
    driver->queue_destroy = driver->event_destroy = destroy_nothing;
    driver->queue_finish = driver->event_wait = wait_for_nothing;
    driver->queue_wait = driver->event_record = order_nothing;
    driver->event_poll = poll_nothing;
}
