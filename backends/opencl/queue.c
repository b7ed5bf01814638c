/* In-order OpenCL queues, and events as markers in them. */
#include "opencl/module.h"

#include <stdlib.h>

epi_status opencl_queue_add(opencl_device *device, cl_command_queue handle, void **added)
{
    opencl_queue *queue = malloc(sizeof *queue);
    if (!queue) {
        clReleaseCommandQueue(handle);
        return FAIL(EPI_ERROR_MEMORY, "out of host memory making a queue");
    }
    *queue = (opencl_queue){{.device = &device->gpu}, .handle = handle};
    pthread_mutex_lock(&device->lock);
    queue->next = device->queues;
    device->queues = queue;
    pthread_mutex_unlock(&device->lock);
    *added = queue;
    return EPI_OK;
}

epi_status opencl_queue_create(void *opened, void **created)
{
    opencl_device *device = opened;
    cl_int code = CL_SUCCESS;
    cl_command_queue handle = clCreateCommandQueue(device->context, device->id, 0, &code);
    TRY(opencl_check(code, "clCreateCommandQueue"));
    return opencl_queue_add(device, handle, created);
}

void opencl_queue_destroy(void *handle)
{
    opencl_queue *queue = handle;
    opencl_device *device = (opencl_device *)queue->gpu.device;
    pthread_mutex_lock(&device->lock);
    opencl_queue **link = &device->queues;
    while (*link != queue) link = &(*link)->next;
    *link = queue->next;
    pthread_mutex_unlock(&device->lock);
    clReleaseCommandQueue(queue->handle);
    free(queue);
}

epi_status opencl_queue_submit(void *queue)
{
    return OPENCL_CALL(clFlush, opencl_handle(queue));
}

epi_status opencl_queue_finish(void *queue)
{
    return OPENCL_CALL(clFinish, opencl_handle(queue));
}

void opencl_finish_all_queues(opencl_device *device)
{
    pthread_mutex_lock(&device->lock);
    for (const opencl_queue *queue = device->queues; queue; queue = queue->next)
        clFinish(queue->handle);
    pthread_mutex_unlock(&device->lock);
}

epi_status opencl_queue_wait(void *queue, void *event)
{
    return OPENCL_CALL(clEnqueueBarrierWithWaitList, opencl_handle(queue), 1,
                       &((opencl_event *)event)->marker, NULL);
}

epi_status opencl_event_create(void *opened, void **event)
{
    (void)opened;
    *event = calloc(1, sizeof(opencl_event));
    return *event ? EPI_OK : FAIL(EPI_ERROR_MEMORY, "out of host memory making an event");
}

static void replace_marker(opencl_event *event, cl_event marker)
{
    if (event->marker) clReleaseEvent(event->marker);
    event->marker = marker;
}

void opencl_event_destroy(void *event)
{
    replace_marker(event, NULL);
    free(event);
}

epi_status opencl_event_record(void *event, void *queue)
{
    cl_event marker = NULL;
    TRY(OPENCL_CALL(clEnqueueMarkerWithWaitList, opencl_handle(queue), 0, NULL, &marker));
    replace_marker(event, marker);
    /* Neither a poll nor another queue's wait would start the work before the marker. */
    return opencl_queue_submit(queue);
}

epi_status opencl_event_wait(void *event)
{
    return OPENCL_CALL(clWaitForEvents, 1, &((opencl_event *)event)->marker);
}

epi_status opencl_event_poll(void *event, int *complete)
{
    cl_int state = CL_QUEUED;
    TRY(OPENCL_CALL(clGetEventInfo, ((opencl_event *)event)->marker,
                    CL_EVENT_COMMAND_EXECUTION_STATUS, sizeof state, &state, NULL));
    *complete = state <= CL_COMPLETE;
    /* Only a wait makes the results visible to the host; it also reports a negative state. */
    return *complete ? opencl_event_wait(event) : EPI_OK;
}
