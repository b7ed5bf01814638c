/* Queues as CUDA streams that ignore the default stream, and events as CUDA's own. */
#include "cuda/module.h"
#include "gpu/staging.h"

#include <stdlib.h>

typedef struct cuda_event {
    const cuda_device *device;
    CUevent handle;
} cuda_event;

epi_status cuda_queue_create(void *opened, void **created)
{
    cuda_device *device = opened;
    cuda_queue *queue = calloc(1, sizeof *queue);
    if (!queue) return FAIL(EPI_ERROR_MEMORY, "out of host memory making a queue");
    queue->gpu.device = &device->gpu;
    epi_status status =
        CUDA_CALL_IN(device, cuStreamCreate, &queue->stream, CU_STREAM_NON_BLOCKING);
    if (status == EPI_OK)
        *created = queue;
    else
        free(queue);
    return status;
}

void cuda_queue_destroy(void *queue)
{
    gpu_staging_release(queue);
    CUDA_RESULT_IN(cuda_device_of(queue), cuStreamDestroy(cuda_stream_of(queue)));
    free(queue);
}

epi_status cuda_queue_finish(void *queue)
{
    return CUDA_CALL_IN(cuda_device_of(queue), cuStreamSynchronize, cuda_stream_of(queue));
}

epi_status cuda_queue_wait(void *queue, void *handle)
{
    const cuda_event *event = handle;
    return CUDA_CALL_IN(event->device, cuStreamWaitEvent, cuda_stream_of(queue), event->handle, 0);
}

epi_status cuda_event_create(void *opened, void **created)
{
    cuda_event *event = calloc(1, sizeof *event);
    if (!event) return FAIL(EPI_ERROR_MEMORY, "out of host memory making an event");
    event->device = opened;
    epi_status status =
        CUDA_CALL_IN(event->device, cuEventCreate, &event->handle, CU_EVENT_DISABLE_TIMING);
    if (status == EPI_OK)
        *created = event;
    else
        free(event);
    return status;
}

void cuda_event_destroy(void *handle)
{
    cuda_event *event = handle;
    CUDA_RESULT_IN(event->device, cuEventDestroy(event->handle));
    free(event);
}

epi_status cuda_event_record(void *handle, void *queue)
{
    const cuda_event *event = handle;
    return CUDA_CALL_IN(event->device, cuEventRecord, event->handle, cuda_stream_of(queue));
}

epi_status cuda_event_wait(void *handle)
{
    const cuda_event *event = handle;
    return CUDA_CALL_IN(event->device, cuEventSynchronize, event->handle);
}

epi_status cuda_event_poll(void *handle, int *complete)
{
    const cuda_event *event = handle;
    CUresult result = CUDA_RESULT_IN(event->device, cuEventQuery(event->handle));
    *complete = result == CUDA_SUCCESS;
    return result == CUDA_ERROR_NOT_READY ? EPI_OK : cuda_check(result, "cuEventQuery");
}
