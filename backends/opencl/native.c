/* Adopts a caller's OpenCL queues, buffers, images and events, and hands out ours. */
#include "opencl/module.h"

#include <stdlib.h>
#include <string.h>

#define QUERY(function, object, name, type, value)                                                 \
    OPENCL_CALL(function, object, name, sizeof(type), &(value), NULL)

static epi_status check_owner(const opencl_device *device, cl_context owner, const char *what)
{
    if (owner == device->context) return EPI_OK;
    return FAIL(EPI_ERROR_CONTEXT,
                "the %s belongs to another OpenCL context; adopt that one with "
                "epi_opencl_adopt_context",
                what);
}

static epi_status adopt_queue(opencl_device *device, cl_command_queue queue, epi_adopted *made)
{
    cl_context owner = NULL;
    cl_device_id id = NULL;
    cl_command_queue_properties properties = 0;
    TRY(QUERY(clGetCommandQueueInfo, queue, CL_QUEUE_CONTEXT, cl_context, owner));
    TRY(QUERY(clGetCommandQueueInfo, queue, CL_QUEUE_DEVICE, cl_device_id, id));
    TRY(QUERY(clGetCommandQueueInfo, queue, CL_QUEUE_PROPERTIES, cl_bitfield, properties));
    TRY(check_owner(device, owner, "queue"));
    if (id != device->id)
        return FAIL(EPI_ERROR_CONTEXT, "the queue is on another device than the context");
    if (properties & CL_QUEUE_OUT_OF_ORDER_EXEC_MODE_ENABLE)
        return FAIL(EPI_ERROR_UNSUPPORTED, "the queue runs out of order; use an in-order queue, "
                                           "and join the two with events");
    TRY(OPENCL_CALL(clRetainCommandQueue, queue));
    return opencl_queue_add(device, queue, &made->handle);
}

static epi_status adopt_event(opencl_device *device, cl_event event, epi_adopted *made)
{
    cl_context owner = NULL;
    cl_command_queue queue = NULL;
    cl_int state = CL_QUEUED;
    TRY(QUERY(clGetEventInfo, event, CL_EVENT_CONTEXT, cl_context, owner));
    TRY(check_owner(device, owner, "event"));
    /* Neither a poll nor another queue's wait would start its command. */
    TRY(QUERY(clGetEventInfo, event, CL_EVENT_COMMAND_EXECUTION_STATUS, cl_int, state));
    if (state == CL_QUEUED)
        TRY(QUERY(clGetEventInfo, event, CL_EVENT_COMMAND_QUEUE, cl_command_queue, queue));
    if (queue) TRY(OPENCL_CALL(clFlush, queue));

    TRY(opencl_event_create(device, &made->handle));
    epi_status status = OPENCL_CALL(clRetainEvent, event);
    if (status == EPI_OK)
        ((opencl_event *)made->handle)->marker = event;
    else
        opencl_event_destroy(made->handle);
    return status;
}

static epi_status describe_buffer(cl_mem buffer, cl_mem_flags flags, epi_adopted *made)
{
    size_t bytes = 0;
    void *host = NULL;
    TRY(QUERY(clGetMemObjectInfo, buffer, CL_MEM_SIZE, size_t, bytes));
    TRY(QUERY(clGetMemObjectInfo, buffer, CL_MEM_HOST_PTR, void *, host));
    if (flags & CL_MEM_WRITE_ONLY)
        return FAIL(EPI_ERROR_ARGUMENT, "the buffer is CL_MEM_WRITE_ONLY, and kernels read their "
                                        "outputs back; use CL_MEM_READ_WRITE");
    /* A device may work in such memory as it is. */
    if ((uintptr_t)host % GPU_MEMORY_GRAIN)
        return FAIL(EPI_ERROR_ALIGNMENT, "the buffer's host memory is at %p; align it to %d bytes",
                    host, GPU_MEMORY_GRAIN);
    made->bytes = (int64_t)bytes;
    made->flags =
        (flags & CL_MEM_READ_ONLY ? EPI_ADOPTED_READ_ONLY : 0) |
        (flags & (CL_MEM_HOST_NO_ACCESS | CL_MEM_HOST_WRITE_ONLY) ? EPI_ADOPTED_NO_DOWNLOAD : 0);
    return EPI_OK;
}

static epi_type sampled_type(cl_channel_type type)
{
    switch (type) {
    case CL_UNSIGNED_INT8:
    case CL_UNSIGNED_INT16:
    case CL_UNSIGNED_INT32: return EPI_U32;
    case CL_SIGNED_INT8:
    case CL_SIGNED_INT16:
    case CL_SIGNED_INT32: return EPI_I32;
    default: return EPI_F32;
    }
}

/* PoCL 3.1 lists these formats, but its kernels read other values from them, and write nothing. */
static epi_status check_format_works(const opencl_device *device, cl_image_format format)
{
    cl_channel_order order = format.image_channel_order;
    if (format.image_channel_data_type != CL_HALF_FLOAT || (order != CL_R && order != CL_A))
        return EPI_OK;
    char version[256] = "", driver[256] = "";
    clGetDeviceInfo(device->id, CL_DEVICE_VERSION, sizeof version - 1, version, NULL);
    clGetDeviceInfo(device->id, CL_DRIVER_VERSION, sizeof driver - 1, driver, NULL);
    if (!strstr(version, "PoCL") || strtol(driver, NULL, 10) > 3) return EPI_OK;
    return FAIL(EPI_ERROR_UNSUPPORTED,
                "PoCL %s gives wrong values for images of one CL_HALF_FLOAT channel; use CL_FLOAT "
                "or CL_RGBA",
                driver);
}

static epi_status describe_image(const opencl_device *device, cl_mem image, cl_mem_flags flags,
                                 epi_adopted *made)
{
    cl_image_format format = {0};
    size_t width = 0, height = 0;
    TRY(QUERY(clGetImageInfo, image, CL_IMAGE_FORMAT, cl_image_format, format));
    TRY(QUERY(clGetImageInfo, image, CL_IMAGE_WIDTH, size_t, width));
    TRY(QUERY(clGetImageInfo, image, CL_IMAGE_HEIGHT, size_t, height));
    TRY(check_format_works(device, format));
    cl_channel_order order = format.image_channel_order;
    cl_channel_type type = format.image_channel_data_type;
    made->width = (int32_t)width;
    made->height = (int32_t)height;
    if (!(flags & CL_MEM_WRITE_ONLY)) made->read_as = sampled_type(type);
    made->channels = order == CL_R ? 1 : order == CL_RG ? 2 : order == CL_RGBA ? 4 : 0;
    if (made->channels && !(flags & CL_MEM_READ_ONLY) &&
        (type == CL_HALF_FLOAT || type == CL_FLOAT))
        made->written_as = type == CL_FLOAT ? EPI_F32 : EPI_F16;
    return EPI_OK;
}

static epi_status adopt_memory(const opencl_device *device, cl_mem object, bool is_image,
                               epi_adopted *made)
{
    cl_context owner = NULL;
    cl_mem_object_type type = 0;
    cl_mem_flags flags = 0;
    TRY(QUERY(clGetMemObjectInfo, object, CL_MEM_CONTEXT, cl_context, owner));
    TRY(QUERY(clGetMemObjectInfo, object, CL_MEM_TYPE, cl_mem_object_type, type));
    TRY(QUERY(clGetMemObjectInfo, object, CL_MEM_FLAGS, cl_mem_flags, flags));
    TRY(check_owner(device, owner, is_image ? "image" : "buffer"));
    if (type != (is_image ? CL_MEM_OBJECT_IMAGE2D : CL_MEM_OBJECT_BUFFER))
        return FAIL(EPI_ERROR_TYPE, "native is not %s", is_image ? "a 2-D image" : "a buffer");
    TRY(is_image ? describe_image(device, object, flags, made)
                 : describe_buffer(object, flags, made));

    opencl_memory *memory = calloc(1, sizeof *memory);
    if (!memory) return FAIL(EPI_ERROR_MEMORY, "out of host memory making a buffer");
    epi_status status = OPENCL_CALL(clRetainMemObject, object);
    if (status != EPI_OK) {
        free(memory);
        return status;
    }
    memory->buffer = object;
    made->handle = memory;
    made->identity = (uintptr_t)object;
    return EPI_OK;
}

epi_status opencl_adopt(void *opened, epi_native_kind kind, const void *native, epi_adopted *made)
{
    switch (kind) {
    case EPI_NATIVE_QUEUE: return adopt_queue(opened, *(const cl_command_queue *)native, made);
    case EPI_NATIVE_EVENT: return adopt_event(opened, *(const cl_event *)native, made);
    default: return adopt_memory(opened, *(const cl_mem *)native, kind == EPI_NATIVE_IMAGE, made);
    }
}

epi_status opencl_expose(epi_native_kind kind, void *handle, void *native)
{
    switch (kind) {
    case EPI_NATIVE_DEVICE:
        ((void **)native)[0] = ((const opencl_device *)handle)->context;
        ((void **)native)[1] = ((const opencl_device *)handle)->id;
        break;
    case EPI_NATIVE_QUEUE: *(cl_command_queue *)native = opencl_handle(handle); break;
    case EPI_NATIVE_EVENT: *(cl_event *)native = ((const opencl_event *)handle)->marker; break;
    default: *(cl_mem *)native = ((const opencl_memory *)handle)->buffer;
    }
    return EPI_OK;
}
