/* Queues as CUDA streams, of which ours ignore the default stream, and events as CUDA's own. */
#include "cuda/module.h"
#include "gpu/runtime/staging.h"

#include <stdlib.h>

typedef struct cuda_event {
    const cuda_device *device;
    CUevent handle;
} cuda_event;

static epi_status add_queue(cuda_device *device, CUstream stream, cuda_stream_origin origin,
                            void **added)
{
    cuda_queue *queue = malloc(sizeof *queue);
    if (!queue) return FAIL(EPI_ERROR_MEMORY, "out of host memory making a queue");
    *queue =
        (cuda_queue){{.device = &device->gpu}, stream, origin, .is_shared = origin == CUDA_ADOPTED};
    pthread_mutex_lock(&device->lock);
    queue->next = device->queues;
    *added = device->queues = queue;
    pthread_mutex_unlock(&device->lock);
    return EPI_OK;
}

epi_status cuda_queue_create(void *opened, void **created)
{
    cuda_device *device = opened;
    CUstream stream = NULL;
    TRY(CUDA_CALL_IN(device, cuStreamCreate, &stream, CU_STREAM_NON_BLOCKING));
    epi_status status = add_queue(device, stream, CUDA_CREATED, created);
    if (status != EPI_OK) CUDA_RESULT_IN(device, cuStreamDestroy(stream));
    return status;
}

epi_status cuda_queue_adopt(cuda_device *device, CUstream stream, void **adopted)
{
    return add_queue(device, stream, CUDA_ADOPTED, adopted);
}

void cuda_queue_destroy(void *handle)
{
    cuda_queue *queue = handle;
    cuda_device *device = (cuda_device *)queue->gpu.device;
    gpu_staging_release(&queue->gpu);
    gpu_references_clear(&device->gpu, &queue->captured);
    free(queue->captured.counted);
    pthread_mutex_lock(&device->lock);
    cuda_queue **link = &device->queues;
    while (*link != queue) link = &(*link)->next;
    *link = queue->next;
    pthread_mutex_unlock(&device->lock);
    if (queue->origin == CUDA_CREATED) CUDA_RESULT_IN(device, cuStreamDestroy(queue->stream));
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
