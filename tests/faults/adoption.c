/* The steps of a scenario in which a second context adopts the first one's native objects. */
#include "scenarios.h"

#include <epicycle/cuda.h>
#include <epicycle/opencl.h>
#include <epicycle/vulkan.h>
#include <string.h>

static epi_status adopt_from_cuda(const scene *s, guest *g)
{
    struct CUctx_st *context;
    struct CUstream_st *stream;
    void *memory;
    TRY(epi_cuda_context_handle(s->context, &context));
    TRY(epi_cuda_queue_handle(s->queue, &stream));
    TRY(epi_cuda_buffer_handle(s->device, &memory));
    if (!g->context)
        TRY(epi_cuda_adopt_context(context, &EPI_CONTEXT_OPTIONS(.cache_dir = "off"), &g->context));
    if (!g->queue) TRY(epi_cuda_adopt_stream(g->context, stream, &g->queue));
    return epi_cuda_adopt_memory(g->context, memory, epi_buffer_size(s->device), &g->buffer);
}

static epi_status adopt_from_opencl(const scene *s, guest *g)
{
    struct _cl_context *context;
    struct _cl_device_id *device;
    struct _cl_command_queue *queue;
    struct _cl_mem *memory;
    TRY(epi_opencl_context_handle(s->context, &context, &device));
    TRY(epi_opencl_queue_handle(s->queue, &queue));
    TRY(epi_opencl_buffer_handle(s->device, &memory));
    if (!g->context)
        TRY(epi_opencl_adopt_context(context, device, &EPI_CONTEXT_OPTIONS(.cache_dir = "off"),
                                     &g->context));
    if (!g->queue) TRY(epi_opencl_adopt_queue(g->context, queue, &g->queue));
    return epi_opencl_adopt_buffer(g->context, memory, &g->buffer);
}

static epi_status adopt_from_vulkan(const scene *s, guest *g)
{
    epi_vulkan_device *device = EPI_VULKAN_DEVICE();
    epi_vulkan_buffer *buffer = EPI_VULKAN_BUFFER();
    TRY(epi_vulkan_context_handle(s->context, device));
    TRY(epi_vulkan_buffer_handle(s->device, buffer));
    if (!g->context)
        TRY(epi_vulkan_adopt_device(device, &EPI_CONTEXT_OPTIONS(.cache_dir = "off"), &g->context));
    if (!g->queue) TRY(epi_queue_create(g->context, &g->queue));
    return epi_vulkan_adopt_buffer(g->context, buffer, &g->buffer);
}

epi_status upload_as_a_guest(scene *s)
{
    epi_device_info info = EPI_DEVICE_INFO();
    TRY(epi_context_device(s->context, &info));
    const int64_t bytes = epi_buffer_size(s->device);
    if (info.kind == EPI_DEVICE_HOST) return epi_upload(s->queue, s->device, 0, s->in, bytes);
    guest *g = &s->guest;
    if (!g->buffer)
        TRY(!strcmp(info.backend, "cuda")     ? adopt_from_cuda(s, g)
            : !strcmp(info.backend, "opencl") ? adopt_from_opencl(s, g)
                                              : adopt_from_vulkan(s, g));
    TRY(epi_upload(g->queue, g->buffer, 0, s->in, bytes));
    return epi_queue_finish(g->queue);
}
