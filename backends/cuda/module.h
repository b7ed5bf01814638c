/* What the files of the CUDA module share. */
#ifndef EPICYCLE_CUDA_MODULE_H
#define EPICYCLE_CUDA_MODULE_H

#include <cuda.h>

#include "cuda/compiler.h"

#define CUDA_FUNCTIONS(X)                                                                          \
    X(cuInit)                                                                                      \
    X(cuDriverGetVersion)                                                                          \
    X(cuGetErrorName)                                                                              \
    X(cuGetErrorString)                                                                            \
    X(cuDeviceGetCount)                                                                            \
    X(cuDeviceGet)                                                                                 \
    X(cuDeviceGetName)                                                                             \
    X(cuDeviceGetAttribute)                                                                        \
    X(cuDeviceTotalMem)                                                                            \
    X(cuDevicePrimaryCtxRetain)                                                                    \
    X(cuDevicePrimaryCtxRelease)                                                                   \
    X(cuCtxPushCurrent)                                                                            \
    X(cuCtxPopCurrent)                                                                             \
    X(cuCtxSynchronize)                                                                            \
    X(cuMemAlloc)                                                                                  \
    X(cuMemFree)                                                                                   \
    X(cuMemHostAlloc)                                                                              \
    X(cuMemFreeHost)                                                                               \
    X(cuMemHostRegister)                                                                           \
    X(cuMemHostUnregister)                                                                         \
    X(cuMemHostGetDevicePointer)                                                                   \
    X(cuMemcpyAsync)                                                                               \
    X(cuStreamCreate)                                                                              \
    X(cuStreamDestroy)                                                                             \
    X(cuStreamSynchronize)                                                                         \
    X(cuStreamWaitEvent)                                                                           \
    X(cuEventCreate)                                                                               \
    X(cuEventDestroy)                                                                              \
    X(cuEventRecord)                                                                               \
    X(cuEventSynchronize)                                                                          \
    X(cuEventQuery)                                                                                \
    X(cuModuleLoadData)                                                                            \
    X(cuModuleUnload)                                                                              \
    X(cuModuleGetFunction)                                                                         \
    X(cuFuncGetAttribute)                                                                          \
    X(cuFuncSetAttribute)                                                                          \
    X(cuLaunchKernel)

typedef struct cuda_libraries {
    CUDA_FUNCTIONS(FUNCTION_POINTER)
    int version; /* 1000 * major + 10 * minor */
    cuda_compiler compiler;
} cuda_libraries;

/* Constant once cuda_load has succeeded. */
extern cuda_libraries cuda;

typedef struct cuda_device {
    gpu_device gpu;
    CUdevice id;
    CUcontext context; /* the primary one */
    int architecture;
} cuda_device;

typedef struct cuda_queue {
    gpu_queue gpu;
    CUstream stream;
} cuda_queue;

typedef struct cuda_memory {
    epi_allocation_kind kind;
    CUdeviceptr address;
    void *host;
} cuda_memory;

/* library.c */
epi_status cuda_load(void);
/* EPI_OK for CUDA_SUCCESS; else sets the error message, which names `call`. */
epi_status cuda_check(CUresult result, const char *call);
#define CUDA_CALL(function, ...) cuda_check(cuda.function(__VA_ARGS__), #function)

/* The result of a call made with the device's context current, and the caller's then restored. */
#define CUDA_RESULT_IN(device, call)                                                               \
    __extension__({                                                                                \
        CUcontext popped;                                                                          \
        CUresult outcome = cuda.cuCtxPushCurrent((device)->context);                               \
        if (outcome == CUDA_SUCCESS) {                                                             \
            outcome = cuda.call;                                                                   \
            cuda.cuCtxPopCurrent(&popped);                                                         \
        }                                                                                          \
        outcome;                                                                                   \
    })
#define CUDA_CALL_IN(device, function, ...)                                                        \
    cuda_check(CUDA_RESULT_IN(device, function(__VA_ARGS__)), #function)

/* device.c */
epi_status cuda_device_count(int32_t *count);
epi_status cuda_device_info(int32_t index, epi_device_info *info);
epi_status cuda_device_open(int32_t index, const epi_context_options *options, void **opened);
void cuda_device_close(void *opened);

/* kernel.c */
epi_status cuda_compile(const gpu_device *gpu, const gpu_source *source, gpu_binary *binary);
epi_status cuda_kernel_create(gpu_device *gpu, const gpu_source *source, const gpu_binary *binary,
                              void **created);
void cuda_kernel_destroy(gpu_device *gpu, void *handle);
epi_status cuda_launch(void *queue, void *handle, const int64_t groups[3],
                       const gpu_binding *buffers, const uint32_t *parameters);

/* memory.c */
epi_status cuda_memory_create(void *opened, epi_allocation *allocation);
void cuda_memory_destroy(void *opened, void *handle);
epi_status cuda_copy(void *queue, epi_ref to, epi_ref from, int64_t bytes);

/* queue.c */
epi_status cuda_queue_create(void *opened, void **created);
void cuda_queue_destroy(void *queue);
epi_status cuda_queue_finish(void *queue);
epi_status cuda_queue_wait(void *queue, void *handle);
epi_status cuda_event_create(void *opened, void **created);
void cuda_event_destroy(void *handle);
epi_status cuda_event_record(void *handle, void *queue);
epi_status cuda_event_wait(void *handle);
epi_status cuda_event_poll(void *handle, int *complete);

/* driver.c */
extern const gpu_target cuda_target;

static inline const cuda_device *cuda_device_of(const void *queue)
{
    return (const cuda_device *)((const gpu_queue *)queue)->device;
}

static inline CUstream cuda_stream_of(const void *queue)
{
    return ((const cuda_queue *)queue)->stream;
}

static inline CUdeviceptr cuda_address_of(epi_ref ref)
{
    return ((const cuda_memory *)ref.memory)->address + ref.offset;
}

#endif
