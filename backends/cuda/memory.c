/* CUDA device memory, pinned and registered host memory, and copies between any two. */
#include "cuda/module.h"

#include <stdlib.h>

static epi_status allocate(const cuda_device *device, const epi_allocation *request,
                           cuda_memory *memory)
{
    size_t bytes = round_up(request->bytes, GPU_MEMORY_GRAIN);
    if (request->kind == EPI_ALLOCATE_DEVICE) {
        CUdeviceptr address = 0;
        TRY(CUDA_CALL_IN(device, cuMemAlloc, &address, bytes));
        memory->address = address;
        return EPI_OK;
    }

    void *host = request->host;
    if (request->kind == EPI_ALLOCATE_PINNED) {
        TRY(CUDA_CALL_IN(device, cuMemHostAlloc, &host, bytes,
                         CU_MEMHOSTALLOC_PORTABLE | CU_MEMHOSTALLOC_DEVICEMAP));
    } else {
        /* Refused for memory that is read-only, pinned already, or past the system's allowance. */
        epi_status status = CUDA_CALL_IN(device, cuMemHostRegister, host, request->bytes,
                                         CU_MEMHOSTREGISTER_DEVICEMAP);
        if (status != EPI_OK)
            return status == EPI_ERROR_DEVICE_LOST ? status : EPI_ERROR_UNSUPPORTED;
    }
    memory->host = host;
    return CUDA_CALL_IN(device, cuMemHostGetDevicePointer, &memory->address, host, 0);
}

static void release(const cuda_device *device, cuda_memory *memory)
{
    if (memory->host && memory->kind == EPI_ALLOCATE_WRAP)
        CUDA_RESULT_IN(device, cuMemHostUnregister(memory->host));
    else if (memory->host)
        CUDA_RESULT_IN(device, cuMemFreeHost(memory->host));
    else if (memory->address)
        CUDA_RESULT_IN(device, cuMemFree(memory->address));
    free(memory);
}

static void destroy(gpu_device *gpu, gpu_counted *memory)
{
    cuda_device *device = (cuda_device *)gpu;
    if (cuda_wait_or_defer(device, memory)) release(device, (cuda_memory *)memory);
}

epi_status cuda_memory_create(void *opened, epi_allocation *allocation)
{
    cuda_memory *memory = calloc(1, sizeof *memory);
    if (!memory) return FAIL(EPI_ERROR_MEMORY, "out of host memory making a buffer");
    memory->counted = (gpu_counted){1, destroy};
    memory->kind = allocation->kind;
    epi_status status = allocate(opened, allocation, memory);
    if (status != EPI_OK) {
        release(opened, memory);
        return status;
    }
    allocation->memory = memory;
    allocation->host = memory->host;
    /* The caller's memory lacks the alignment and the padding that kernels count on. */
    allocation->copy_only = allocation->kind == EPI_ALLOCATE_WRAP;
    return EPI_OK;
}

void cuda_memory_destroy(void *opened, void *handle)
{
    const cuda_device *device = opened;
    cuda_memory *memory = handle;
    if (memory->kind != EPI_ALLOCATE_WRAP) {
        gpu_release(opened, memory);
        return;
    }
    /* The caller may free its memory as soon as this returns, so nothing can be put off. */
    CUDA_RESULT_IN(device, cuCtxSynchronize());
    release(device, memory);
}

epi_status cuda_copy(void *on, epi_ref to, epi_ref from, int64_t bytes)
{
    cuda_queue *queue = on;
    const epi_ref ends[] = {to, from};
    for (int i = 0; queue->is_capturing && i < COUNT_OF(ends); i++)
        if (((const cuda_memory *)ends[i].memory)->kind != EPI_ALLOCATE_WRAP)
            TRY(gpu_retain(&queue->captured, ends[i].memory));
    return CUDA_CALL_IN(cuda_device_of(queue), cuMemcpyAsync, cuda_address_of(to),
                        cuda_address_of(from), bytes, queue->stream);
}
