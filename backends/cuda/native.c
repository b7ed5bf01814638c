/* Adopts a caller's CUDA streams and memory, and hands out ours. */
#include "cuda/module.h"
#include "gpu/runtime/staging.h"

cuda_memory cuda_address_space = {.counted = {.references = 1}};

static epi_status adopt_stream(cuda_device *device, CUstream stream, epi_adopted *made)
{
    /* Few questions may be put to a stream that is being captured. */
    CUstreamCaptureStatus capture = CU_STREAM_CAPTURE_STATUS_NONE;
    CUcontext owner = device->context;
    TRY(CUDA_CALL_IN(device, cuStreamIsCapturing, stream, &capture));
    if (capture == CU_STREAM_CAPTURE_STATUS_NONE)
        TRY(CUDA_CALL_IN(device, cuStreamGetCtx, stream, &owner));
    if (owner != device->context)
        return FAIL(EPI_ERROR_CONTEXT, "the stream belongs to another CUDA context; adopt that one "
                                       "with epi_cuda_adopt_context");
    return cuda_queue_adopt(device, stream, &made->handle);
}

/* A range may span several mappings, so only its ends are looked up. */
static epi_status adopt_memory(const cuda_device *device, void *const ends[2], epi_adopted *made)
{
    for (int i = 0; i < 2; i++) {
        CUdeviceptr given = (uintptr_t)ends[i], reached = 0;
        CUresult result = CUDA_RESULT_IN(
            device, cuPointerGetAttribute(&reached, CU_POINTER_ATTRIBUTE_DEVICE_POINTER, given));
        if (result != CUDA_ERROR_INVALID_VALUE) TRY(cuda_check(result, "cuPointerGetAttribute"));
        if (reached != given)
            return FAIL(i ? EPI_ERROR_RANGE : EPI_ERROR_ARGUMENT,
                        "the %s byte, at %p, is not in memory that the device reaches at that "
                        "address; for plain host memory use epi_buffer_wrap",
                        i ? "last" : "first", ends[i]);
    }
    cuda_address_space.counted.references++;
    *made = (epi_adopted){&cuda_address_space, .identity = (uintptr_t)&cuda_address_space,
                          .origin = (int64_t)(uintptr_t)ends[0],
                          .bytes = (char *)ends[1] - (char *)ends[0] + 1};
    return EPI_OK;
}

epi_status cuda_adopt(void *opened, epi_native_kind kind, const void *native, epi_adopted *made)
{
    return kind == EPI_NATIVE_QUEUE ? adopt_stream(opened, *(const CUstream *)native, made)
                                    : adopt_memory(opened, native, made);
}

epi_status cuda_expose(epi_native_kind kind, void *handle, void *native)
{
    if (kind == EPI_NATIVE_DEVICE) {
        *(CUcontext *)native = ((const cuda_device *)handle)->context;
    } else if (kind == EPI_NATIVE_QUEUE) {
        ((cuda_queue *)handle)->is_shared = true;
        *(CUstream *)native = cuda_stream_of(handle);
    } else {
        /* NOLINTNEXTLINE(performance-no-int-to-ptr) */
        *(void **)native = (void *)(uintptr_t)((const cuda_memory *)handle)->address;
    }
    return EPI_OK;
}

epi_status cuda_queue_borrow(void *opened, const void *native, epi_queue_task *task, void *user)
{
    cuda_queue queue = {
        {.device = opened}, *(const CUstream *)native, .origin = CUDA_BORROWED, .is_shared = true};
    epi_status status = task(&queue, user);
    gpu_staging_release(&queue.gpu); /* only validation mode makes transfers */
    return status;
}
