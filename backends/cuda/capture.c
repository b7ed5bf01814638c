/* Living with stream capture. A captured launch holds its kernel and memory until its queue is
 * destroyed. Freeing either means waiting for the whole context, which would ruin any capture in
 * progress, so it is put off while one of our queues has one. */
#include "cuda/module.h"

#include <stdlib.h>

static CUresult ask_stream(const cuda_queue *queue, bool *capturing)
{
    CUstreamCaptureStatus status = CU_STREAM_CAPTURE_STATUS_NONE;
    CUresult result = CUDA_SUCCESS;
    if (queue->is_shared)
        result = CUDA_RESULT_IN(cuda_device_of(queue), cuStreamIsCapturing(queue->stream, &status));
    /* The legacy stream is out of use while a stream that it would wait for is being captured. */
    *capturing = result == CUDA_SUCCESS ? status != CU_STREAM_CAPTURE_STATUS_NONE
                                        : result == CUDA_ERROR_STREAM_CAPTURE_IMPLICIT;
    return result;
}

epi_status cuda_queue_is_recording(void *handle, int *recording)
{
    cuda_queue *queue = handle;
    CUresult result = ask_stream(queue, &queue->is_capturing);
    *recording = queue->is_capturing;
    return cuda_check(result, "cuStreamIsCapturing");
}

/* Call with the device locked. */
static bool any_queue_captures(const cuda_device *device)
{
    bool capturing = false;
    for (const cuda_queue *queue = device->queues; queue && !capturing; queue = queue->next)
        ask_stream(queue, &capturing);
    return capturing;
}

void cuda_free_deferred(cuda_device *device)
{
    pthread_mutex_lock(&device->lock);
    gpu_references waiting = device->deferred;
    device->deferred = (gpu_references){0};
    pthread_mutex_unlock(&device->lock);
    gpu_references_clear(&device->gpu, &waiting);
    free(waiting.counted);
}

bool cuda_wait_or_defer(cuda_device *device, gpu_counted *unused)
{
    pthread_mutex_lock(&device->lock);
    bool deferred = any_queue_captures(device) && gpu_retain(&device->deferred, unused) == EPI_OK;
    pthread_mutex_unlock(&device->lock);
    if (deferred) return false;
    /* CUDA says only that freeing may wait for queued work. */
    CUDA_RESULT_IN(device, cuCtxSynchronize());
    cuda_free_deferred(device);
    return true;
}
