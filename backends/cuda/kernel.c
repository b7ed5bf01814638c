/* Loads and launches CUDA kernels. */
#include "cuda/module.h"

#include <stdlib.h>

#define DEFAULT_SHARED_BYTES (48 * 1024) /* a kernel must ask for more */

typedef struct cuda_kernel {
    gpu_counted counted;
    CUmodule module;
    CUfunction function;
    int group_size, shared_bytes, buffer_count;
} cuda_kernel;

epi_status cuda_compile(const gpu_device *gpu, const gpu_source *source, gpu_binary *binary)
{
    int architecture = ((const cuda_device *)gpu)->architecture;
    return cuda_compiler_run(&cuda.compiler, architecture, source->text, binary, NULL);
}

static epi_status load(const cuda_device *device, const gpu_binary *binary, cuda_kernel *kernel)
{
    CUmodule module = NULL;
    TRY(CUDA_CALL_IN(device, cuModuleLoadData, &module, binary->data));
    kernel->module = module;
    TRY(CUDA_CALL_IN(device, cuModuleGetFunction, &kernel->function, module, "epi_kernel"));

    int most = 0;
    TRY(CUDA_CALL_IN(device, cuFuncGetAttribute, &most, CU_FUNC_ATTRIBUTE_MAX_THREADS_PER_BLOCK,
                     kernel->function));
    if (kernel->group_size > most)
        return FAIL(EPI_ERROR_LIMIT, "a kernel needs blocks of %d threads; its registers allow %d",
                    kernel->group_size, most);
    if (kernel->shared_bytes <= DEFAULT_SHARED_BYTES) return EPI_OK;
    return CUDA_CALL_IN(device, cuFuncSetAttribute, kernel->function,
                        CU_FUNC_ATTRIBUTE_MAX_DYNAMIC_SHARED_SIZE_BYTES, kernel->shared_bytes);
}

static void unload(const cuda_device *device, cuda_kernel *kernel)
{
    if (kernel->module) CUDA_RESULT_IN(device, cuModuleUnload(kernel->module));
    free(kernel);
}

static void destroy(gpu_device *gpu, gpu_counted *kernel)
{
    cuda_device *device = (cuda_device *)gpu;
    if (cuda_wait_or_defer(device, kernel)) unload(device, (cuda_kernel *)kernel);
}

epi_status cuda_kernel_create(gpu_device *gpu, const gpu_source *source, const gpu_binary *binary,
                              void **created)
{
    cuda_kernel *kernel = calloc(1, sizeof *kernel);
    if (!kernel) return FAIL(EPI_ERROR_MEMORY, "out of host memory building a kernel");
    kernel->counted = (gpu_counted){1, destroy};
    kernel->group_size = source->group_size;
    kernel->shared_bytes = source->shared_bytes;
    kernel->buffer_count = source->buffer_count;

    epi_status status = load((cuda_device *)gpu, binary, kernel);
    if (status == EPI_OK)
        *created = kernel;
    else
        unload((cuda_device *)gpu, kernel);
    return status;
}

epi_status cuda_launch(void *on, void *handle, const int64_t groups[3], const gpu_binding *buffers,
                       const uint32_t *parameters)
{
    cuda_queue *queue = on;
    const cuda_kernel *kernel = handle;
    if (queue->is_capturing && queue->origin != CUDA_BORROWED)
        TRY(gpu_retain_launch(&queue->captured, handle, buffers, kernel->buffer_count));
    CUdeviceptr addresses[GPU_MAX_BUFFERS];
    void *arguments[GPU_MAX_BUFFERS + 1];
    for (int i = 0; i < kernel->buffer_count; i++) {
        addresses[i] = cuda_address_of(buffers[i].origin);
        arguments[i] = &addresses[i];
    }
    arguments[kernel->buffer_count] = (void *)parameters;
    return CUDA_CALL_IN(cuda_device_of(queue), cuLaunchKernel, kernel->function, groups[0],
                        groups[1], groups[2], kernel->group_size, 1, 1, kernel->shared_bytes,
                        cuda_stream_of(queue), arguments, NULL);
}
