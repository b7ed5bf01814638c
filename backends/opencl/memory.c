/* OpenCL buffers, pinned and wrapped host memory, and transfers. */
#include "opencl/module.h"

#include <inttypes.h>
#include <stdlib.h>
#include <string.h>

static epi_status create_buffer(const opencl_device *device, cl_mem_flags flags, int64_t bytes,
                                cl_mem *buffer)
{
    if (bytes > device->gpu.caps.max_buffer_bytes)
        return FAIL(EPI_ERROR_LIMIT,
                    "a buffer of %" PRId64 " bytes exceeds this OpenCL device's limit of %" PRId64,
                    bytes, device->gpu.caps.max_buffer_bytes);
    cl_int code = CL_SUCCESS;
    *buffer = clCreateBuffer(device->context, CL_MEM_READ_WRITE | flags,
                             round_up(bytes, GPU_MEMORY_GRAIN), NULL, &code);
    if (code == CL_OUT_OF_RESOURCES) code = CL_MEM_OBJECT_ALLOCATION_FAILURE;
    return opencl_check(code, "clCreateBuffer");
}

static epi_status allocate(const opencl_device *device, const epi_allocation *allocation,
                           opencl_memory *memory)
{
    if (allocation->kind == EPI_ALLOCATE_DEVICE)
        return create_buffer(device, 0, allocation->bytes, &memory->buffer);
    if (allocation->kind == EPI_ALLOCATE_WRAP) {
        memory->host = allocation->host;
        return EPI_OK;
    }
    TRY(create_buffer(device, CL_MEM_ALLOC_HOST_PTR, allocation->bytes, &memory->buffer));
    cl_int code = CL_SUCCESS;
    memory->host =
        clEnqueueMapBuffer(device->map_queue, memory->buffer, CL_TRUE, CL_MAP_READ | CL_MAP_WRITE,
                           0, allocation->bytes, 0, NULL, NULL, &code);
    return opencl_check(code, "clEnqueueMapBuffer");
}

epi_status opencl_memory_create(void *opened, epi_allocation *allocation)
{
    opencl_memory *memory = calloc(1, sizeof *memory);
    if (!memory) return FAIL(EPI_ERROR_MEMORY, "out of host memory making a buffer");
    epi_status status = allocate(opened, allocation, memory);
    if (status != EPI_OK) {
        opencl_memory_destroy(opened, memory);
        return status;
    }
    allocation->memory = memory;
    allocation->host = memory->host;
    allocation->copy_only = memory->host != NULL;
    return EPI_OK;
}

void opencl_memory_destroy(void *opened, void *handle)
{
    opencl_device *device = opened;
    opencl_memory *memory = handle;
    /* OpenCL keeps a buffer while commands use it, but cannot do so for a host address. */
    if (memory->host) opencl_finish_all_queues(device);
    if (memory->host && memory->buffer) {
        clEnqueueUnmapMemObject(device->map_queue, memory->buffer, memory->host, 0, NULL, NULL);
        clFinish(device->map_queue);
    }
    if (memory->buffer) clReleaseMemObject(memory->buffer);
    free(memory);
}

/* NULL for device memory. */
static char *host_address(epi_ref ref)
{
    char *host = ((const opencl_memory *)ref.memory)->host;
    return host ? host + ref.offset : NULL;
}

static cl_mem buffer_of(epi_ref ref)
{
    return ((const opencl_memory *)ref.memory)->buffer;
}

static epi_status write_buffer(void *queue, cl_bool wait, epi_ref to, const void *from,
                               int64_t bytes)
{
    return OPENCL_CALL(clEnqueueWriteBuffer, opencl_handle(queue), buffer_of(to), wait, to.offset,
                       bytes, from, 0, NULL, NULL);
}

static epi_status read_buffer(void *queue, cl_bool wait, void *to, epi_ref from, int64_t bytes)
{
    return OPENCL_CALL(clEnqueueReadBuffer, opencl_handle(queue), buffer_of(from), wait,
                       from.offset, bytes, to, 0, NULL, NULL);
}

static epi_status copy_on_host(void *queue, void *to, const void *from, int64_t bytes)
{
    TRY(opencl_queue_finish(queue));
    memmove(to, from, bytes);
    return EPI_OK;
}

epi_status opencl_upload(void *queue, epi_ref to, const void *from, int64_t bytes)
{
    char *host = host_address(to);
    return host ? copy_on_host(queue, host, from, bytes)
                : write_buffer(queue, CL_TRUE, to, from, bytes);
}

epi_status opencl_download(void *queue, void *to, epi_ref from, int64_t bytes)
{
    const char *host = host_address(from);
    return host ? copy_on_host(queue, to, host, bytes)
                : read_buffer(queue, CL_TRUE, to, from, bytes);
}

/* OpenCL has no queued copy between host addresses, so this one passes through the device. */
static epi_status copy_through_device(opencl_queue *queue, char *to, const char *from,
                                      int64_t bytes)
{
    const opencl_device *device = (opencl_device *)queue->gpu.device;
    int64_t step = min_i64(bytes, device->gpu.caps.max_buffer_bytes);
    opencl_memory relay = {0};
    epi_ref start = {&relay, 0};
    TRY(create_buffer(device, 0, step, &relay.buffer));
    epi_status status = EPI_OK;
    for (int64_t done = 0; done < bytes && status == EPI_OK; done += step) {
        int64_t piece = min_i64(step, bytes - done);
        status = write_buffer(queue, CL_FALSE, start, from + done, piece);
        if (status == EPI_OK) status = read_buffer(queue, CL_FALSE, to + done, start, piece);
    }
    clReleaseMemObject(relay.buffer);
    return status;
}

static epi_status enqueue_copy(void *queue, epi_ref to, epi_ref from, int64_t bytes)
{
    char *to_host = host_address(to);
    const char *from_host = host_address(from);
    if (to_host && from_host) return copy_through_device(queue, to_host, from_host, bytes);
    if (to_host) return read_buffer(queue, CL_FALSE, to_host, from, bytes);
    if (from_host) return write_buffer(queue, CL_FALSE, to, from_host, bytes);
    return OPENCL_CALL(clEnqueueCopyBuffer, opencl_handle(queue), buffer_of(from), buffer_of(to),
                       from.offset, to.offset, bytes, 0, NULL, NULL);
}

epi_status opencl_copy(void *queue, epi_ref to, epi_ref from, int64_t bytes)
{
    TRY(enqueue_copy(queue, to, from, bytes));
    return opencl_queue_submit(queue);
}
