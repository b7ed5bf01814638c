/* Queues and events. */
#include "device/lane.h"

#include <stdlib.h>

epi_status epi_queue_create(epi_context *context, epi_queue **queue)
{
    REQUIRE(queue);
    *queue = NULL;
    REQUIRE(context);
    epi_queue *made = malloc(sizeof *made);
    if (!made) return OUT_OF_MEMORY();
    epi_status status = lane_create(context, &made->lane);
    if (status != EPI_OK) {
        free(made);
        return status;
    }
    made->context = context_retain(context);
    *queue = made;
    return EPI_OK;
}

void epi_queue_destroy(epi_queue *queue)
{
    if (!queue || !queue->lane) return;
    lane_destroy(queue->context, queue->lane);
    epi_context_destroy(queue->context);
    free(queue);
}

epi_queue *epi_context_queue(epi_context *context)
{
    return context ? &context->blocking : NULL;
}

epi_status epi_queue_finish(epi_queue *queue)
{
    REQUIRE(queue);
    TRY(queue_check_runs_now(queue, "epi_queue_finish"));
    epi_context *context = queue->context;
    return ON_DEVICE(context,
                     queue->lane ? context->driver.queue_finish(queue->lane->queue) : EPI_OK);
}

epi_status epi_event_create(epi_context *context, epi_event **event)
{
    REQUIRE(event);
    *event = NULL;
    REQUIRE(context);
    epi_event *made = calloc(1, sizeof *made);
    if (!made) return OUT_OF_MEMORY();
    epi_status status =
        ON_DEVICE(context, context->driver.event_create(context->device, &made->handle));
    if (status != EPI_OK) {
        free(made);
        return status;
    }
    made->context = context_retain(context);
    *event = made;
    return EPI_OK;
}

void epi_event_destroy(epi_event *event)
{
    if (!event) return;
    event->context->driver.event_destroy(event->handle);
    epi_context_destroy(event->context);
    free(event);
}

epi_status epi_event_record(epi_event *event, epi_queue *queue)
{
    REQUIRE(event);
    REQUIRE(queue);
    TRY(context_check_owner(queue->context, event->context, "event"));
    TRY(queue_check_runs_now(queue, "an event"));
    epi_context *context = queue->context;
    TRY(ON_DEVICE(context, queue->lane
                               ? context->driver.event_record(event->handle, queue->lane->queue)
                               : EPI_OK));
    event->is_recorded = queue->lane != NULL;
    return EPI_OK;
}

epi_status epi_queue_wait(epi_queue *queue, epi_event *event)
{
    REQUIRE(queue);
    REQUIRE(event);
    TRY(context_check_owner(queue->context, event->context, "event"));
    TRY(queue_check_runs_now(queue, "an event"));
    if (!queue->lane || !event->is_recorded) return epi_event_wait(event);
    epi_context *context = queue->context;
    return ON_DEVICE(context, context->driver.queue_wait(queue->lane->queue, event->handle));
}

epi_status epi_event_wait(epi_event *event)
{
    REQUIRE(event);
    epi_context *context = event->context;
    return ON_DEVICE(context,
                     event->is_recorded ? context->driver.event_wait(event->handle) : EPI_OK);
}

epi_status epi_event_poll(epi_event *event, int *complete)
{
    REQUIRE(event);
    REQUIRE(complete);
    epi_context *context = event->context;
    *complete = !event->is_recorded;
    return ON_DEVICE(
        context, event->is_recorded ? context->driver.event_poll(event->handle, complete) : EPI_OK);
}
