/* Checking places, and copying between them. */
#include "device/place.h"
#include "base/region.h"

#include <string.h>

#define NULL_PAGE_BYTES 4096

epi_status read_view(const char *name, const epi_view *theirs, epi_view *view)
{
    if (!theirs) return FAIL(EPI_ERROR_NULL, "%s is NULL; pass a view", name);
    TRY(read_struct(name, theirs, view, sizeof *view));
    int sources = (view->buffer != NULL) + (view->host != NULL) + (view->is_constant != 0);
    if (sources == 0)
        return FAIL(EPI_ERROR_NULL, "%s has a NULL buffer and a NULL host pointer", name);
    if (sources > 1)
        return FAIL(EPI_ERROR_ARGUMENT, "%s sets more than one of buffer, host and is_constant",
                    name);
    return EPI_OK;
}

epi_status read_view_area(const char *name, const epi_view *view, region *area)
{
    area->type = view->type;
    if (!epi_type_size(view->type))
        return FAIL(EPI_ERROR_TYPE, "%s has type %d; set it to an epi_type such as EPI_F32", name,
                    (int)view->type);
    if (view->rank < 1 || view->rank > EPI_MAX_RANK)
        return FAIL(EPI_ERROR_SIZE, "%s has rank %d; it must be from 1 to %d", name,
                    (int)view->rank, EPI_MAX_RANK);
    area->rank = view->rank;
    bool is_packed = !view->repeats;
    for (int d = 0; d < view->rank; d++) is_packed &= view->stride[d] == 0;

    int64_t elements = 1;
    for (int d = view->rank - 1; d >= 0; d--) {
        area->shape[d] = view->shape[d];
        area->stride[d] = is_packed ? elements : view->shape[d] == 1 ? 0 : view->stride[d];
        if (view->shape[d] < 1)
            return FAIL(EPI_ERROR_SIZE, "%s has shape[%d] = %" PRId64 "; it must be at least 1",
                        name, d, view->shape[d]);
        if (__builtin_mul_overflow(elements, view->shape[d], &elements) ||
            elements > MAX_BYTES / 16)
            return FAIL(EPI_ERROR_SIZE,
                        "the size of %s overflows at shape[%d] = %" PRId64
                        "; the limit is 2^56 elements",
                        name, d, view->shape[d]);
    }
    return region_measure(name, area);
}

epi_status check_place(const epi_context *context, const char *name, const place *at, int64_t low,
                       int64_t high)
{
    if (!at->buffer && !at->host) return FAIL(EPI_ERROR_NULL, "%s is NULL", name);
    if (at->offset < -MAX_BYTES || at->offset > MAX_BYTES)
        return FAIL(EPI_ERROR_RANGE, "%s has an offset of %" PRId64 " bytes, outside any memory",
                    name, at->offset);
    if (!at->buffer) return EPI_OK;
    TRY(context_check_owner(context, at->buffer->context, name));
    if (is_image(at->buffer))
        return FAIL(EPI_ERROR_ARGUMENT,
                    "%s is an image, which only a transform takes whose layout says `image`", name);
    if (at->buffer == &context->address_space && at->offset + low < NULL_PAGE_BYTES)
        return FAIL(EPI_ERROR_NULL, "%s is at a NULL device pointer", name);
    if (at->offset + low >= 0 && at->offset + high <= at->buffer->allocation.bytes) return EPI_OK;
    return FAIL(EPI_ERROR_RANGE,
                "%s takes bytes %" PRId64 " up to %" PRId64 " of a buffer that has %" PRId64
                "; use a larger buffer, or another offset or layout",
                name, at->offset + low, at->offset + high, at->buffer->allocation.bytes);
}

epi_status transfer(const epi_context *context, void *queue, const place *to, const place *from,
                    int64_t bytes)
{
    const epi_driver *driver = &context->driver;
    if (bytes == 0) return EPI_OK;
    if (place_has_handle(to) && place_has_handle(from))
        return driver->copy(queue, place_ref(to), place_ref(from), bytes);
    if (place_has_handle(from))
        return driver->download(queue, place_host(to) + to->offset, place_ref(from), bytes);
    /* The host reads a wrapped buffer that is not pinned, so it must wait for the buffer's turn. */
    if (from->buffer || !place_has_handle(to)) TRY(driver->queue_finish(queue));
    const char *source = place_host(from) + from->offset;
    if (place_has_handle(to)) return driver->upload(queue, place_ref(to), source, bytes);
    memmove(place_host(to) + to->offset, source, (size_t)bytes);
    return EPI_OK;
}
