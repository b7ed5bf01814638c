/* Making the library's objects of a caller's own, and finding the native handles behind them. */
#include "interop/adopt.h"

#include "device/devices.h"
#include "device/options.h"
#include "device/registry.h"
#include "graph/image.h"

#include <stdio.h>
#include <stdlib.h>

static const char *const backend_of[] = {
    [EPI_NATIVE_CUDA] = "cuda", [EPI_NATIVE_OPENCL] = "opencl", [EPI_NATIVE_VULKAN] = "vulkan"};

epi_status check_native_api(const epi_context *context, epi_native_api api)
{
    if (context->driver.native_api == api) return EPI_OK;
    return FAIL(EPI_ERROR_CONTEXT,
                "the context is on %s, and the calls of epicycle/%s.h need one on %s",
                context->info.backend, backend_of[api], backend_of[api]);
}

epi_status adopt_context(epi_native_api api, const void *native, const epi_context_options *options,
                         epi_context **context)
{
    epi_context_options resolved;
    open_device device = {.info = {.size = sizeof device.info}};
    char cache_dir[PATH_MAX];
    TRY(resolve_options(options, &resolved, cache_dir));
    TRY(load_driver(backend_of[api], resolved.driver_path, &device.driver));
    if (device.driver.native_api != api)
        return FAIL(EPI_ERROR_UNSUPPORTED, "the module for %s cannot adopt a device",
                    backend_of[api]);
    snprintf(device.info.backend, sizeof device.info.backend, "%s", backend_of[api]);
    TRY(device.driver.device_adopt(native, &resolved, &device.info, &device.handle));
    return context_from_device(&device, &resolved, context);
}

static epi_status adopt(epi_context *context, epi_native_api api, epi_native_kind kind,
                        const void *native, epi_adopted *made)
{
    TRY(check_native_api(context, api));
    *made = (epi_adopted){0};
    return ON_DEVICE(context, context->driver.adopt(context->device, kind, native, made));
}

epi_status adopt_queue(epi_context *context, epi_native_api api, const void *native,
                       epi_queue **queue)
{
    epi_adopted adopted;
    epi_queue *made = malloc(sizeof *made);
    lane *own = calloc(1, sizeof *own);
    epi_status status =
        made && own ? adopt(context, api, EPI_NATIVE_QUEUE, native, &adopted) : OUT_OF_MEMORY();
    if (status != EPI_OK) {
        free(made);
        free(own);
        return status;
    }
    own->queue = adopted.handle;
    *made = (epi_queue){context_retain(context), own};
    *queue = made;
    return EPI_OK;
}

epi_status adopt_event(epi_context *context, epi_native_api api, const void *native,
                       epi_event **event)
{
    epi_adopted adopted;
    epi_event *made = malloc(sizeof *made);
    epi_status status =
        made ? adopt(context, api, EPI_NATIVE_EVENT, native, &adopted) : OUT_OF_MEMORY();
    if (status != EPI_OK) {
        free(made);
        return status;
    }
    *made = (epi_event){context_retain(context), adopted.handle, .is_recorded = true};
    *event = made;
    return EPI_OK;
}

static epi_status adopt_memory(epi_context *context, epi_native_api api, epi_native_kind kind,
                               const void *native, epi_buffer **buffer)
{
    epi_buffer *made = malloc(sizeof *made);
    epi_status status = made ? adopt(context, api, kind, native, &made->adopted) : OUT_OF_MEMORY();
    if (status != EPI_OK) {
        free(made);
        return status;
    }
    made->context = context_retain(context);
    made->allocation =
        (epi_allocation){.bytes = made->adopted.bytes, .memory = made->adopted.handle};
    *buffer = made;
    return EPI_OK;
}

epi_status adopt_buffer(epi_context *context, epi_native_api api, const void *native,
                        epi_buffer **buffer)
{
    return adopt_memory(context, api, EPI_NATIVE_MEMORY, native, buffer);
}

epi_status adopt_image(epi_context *context, epi_native_api api, const void *native, int32_t x,
                       int32_t y, epi_buffer **image)
{
    epi_buffer *made;
    TRY(adopt_memory(context, api, EPI_NATIVE_IMAGE, native, &made));
    epi_status status = image_start_at(&made->adopted, x, y);
    if (status == EPI_OK)
        *image = made;
    else
        epi_buffer_destroy(made);
    return status;
}

epi_status expose_context(const epi_context *context, epi_native_api api, void *native)
{
    TRY(check_native_api(context, api));
    return context->driver.expose(EPI_NATIVE_DEVICE, context->device, native);
}

epi_status expose_queue(const epi_queue *queue, epi_native_api api, void *native)
{
    TRY(check_native_api(queue->context, api));
    if (!queue->lane)
        return FAIL(EPI_ERROR_ARGUMENT,
                    "the context's blocking queue has no one handle; use epi_queue_create");
    return queue->context->driver.expose(EPI_NATIVE_QUEUE, queue->lane->queue, native);
}

epi_status expose_buffer(const epi_buffer *buffer, epi_native_api api, void *native)
{
    TRY(check_native_api(buffer->context, api));
    if (is_image(buffer)) return FAIL(EPI_ERROR_ARGUMENT, "buffer is an image");
    if (!buffer->allocation.memory || buffer->allocation.copy_only)
        return FAIL(EPI_ERROR_ARGUMENT,
                    "buffer is host memory that kernels cannot reach, so it has no handle; use "
                    "EPI_MEMORY_DEVICE");
    return buffer->context->driver.expose(EPI_NATIVE_MEMORY, buffer->allocation.memory, native);
}
