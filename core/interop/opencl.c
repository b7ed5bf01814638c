/* The calls of epicycle/opencl.h. */
#include "interop/adopt.h"

#include <epicycle/opencl.h>

epi_status epi_opencl_adopt_context(struct _cl_context *native, struct _cl_device_id *device,
                                    const epi_context_options *options, epi_context **context)
{
    REQUIRE(context);
    *context = NULL;
    REQUIRE(native);
    return adopt_context(EPI_NATIVE_OPENCL, (void *[]){native, device}, options, context);
}

epi_status epi_opencl_adopt_queue(epi_context *context, struct _cl_command_queue *native,
                                  epi_queue **queue)
{
    REQUIRE(queue);
    *queue = NULL;
    REQUIRE(context);
    REQUIRE(native);
    return adopt_queue(context, EPI_NATIVE_OPENCL, &native, queue);
}

epi_status epi_opencl_adopt_buffer(epi_context *context, struct _cl_mem *native,
                                   epi_buffer **buffer)
{
    REQUIRE(buffer);
    *buffer = NULL;
    REQUIRE(context);
    REQUIRE(native);
    return adopt_buffer(context, EPI_NATIVE_OPENCL, &native, buffer);
}

epi_status epi_opencl_adopt_image(epi_context *context, struct _cl_mem *native, int32_t x,
                                  int32_t y, epi_buffer **image)
{
    REQUIRE(image);
    *image = NULL;
    REQUIRE(context);
    REQUIRE(native);
    return adopt_image(context, EPI_NATIVE_OPENCL, &native, x, y, image);
}

epi_status epi_opencl_adopt_event(epi_context *context, struct _cl_event *native, epi_event **event)
{
    REQUIRE(event);
    *event = NULL;
    REQUIRE(context);
    REQUIRE(native);
    return adopt_event(context, EPI_NATIVE_OPENCL, &native, event);
}

epi_status epi_opencl_context_handle(const epi_context *context, struct _cl_context **native,
                                     struct _cl_device_id **device)
{
    REQUIRE(context);
    REQUIRE(native);
    REQUIRE(device);
    void *both[2];
    TRY(expose_context(context, EPI_NATIVE_OPENCL, both));
    *native = both[0];
    *device = both[1];
    return EPI_OK;
}

epi_status epi_opencl_queue_handle(const epi_queue *queue, struct _cl_command_queue **native)
{
    REQUIRE(queue);
    REQUIRE(native);
    return expose_queue(queue, EPI_NATIVE_OPENCL, native);
}

epi_status epi_opencl_buffer_handle(const epi_buffer *buffer, struct _cl_mem **native)
{
    REQUIRE(buffer);
    REQUIRE(native);
    return expose_buffer(buffer, EPI_NATIVE_OPENCL, native);
}

epi_status epi_opencl_event_handle(const epi_event *event, struct _cl_event **native)
{
    REQUIRE(event);
    REQUIRE(native);
    TRY(check_native_api(event->context, EPI_NATIVE_OPENCL));
    *native = NULL;
    if (!event->is_recorded) return EPI_OK;
    return event->context->driver.expose(EPI_NATIVE_EVENT, event->handle, native);
}
