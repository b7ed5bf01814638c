/* In-order queues, and the events that order them against each other and the host. */
#ifndef EPICYCLE_QUEUE_H
#define EPICYCLE_QUEUE_H

#include <epicycle/types.h>

#ifdef __cplusplus
extern "C" {
#endif

/* A queue runs its work in order. On a GPU, calls return before their work is done. One thread at
 * a time can use a queue. It owns the scratch memory of its runs. The caller destroys it. */
EPI_API epi_status epi_queue_create(epi_context *context, epi_queue **queue);

/* Waits for the queue's work, then frees it. */
EPI_API void epi_queue_destroy(epi_queue *queue);

/* The context's blocking queue; NULL for NULL. A call on it returns when its work is done. Any
 * number of threads may use it at once, each with scratch of its own. The context owns it, and
 * epi_queue_destroy() leaves it alone. */
EPI_API epi_queue *epi_context_queue(epi_context *context);

/* Blocks until all of the queue's work is done. */
EPI_API epi_status epi_queue_finish(epi_queue *queue);

/* An event marks a point in a queue. An event that was never recorded is complete. Several threads
 * can wait for it or poll it at once, but not while another records it. The caller destroys it,
 * and can do so while it is pending. */
EPI_API epi_status epi_event_create(epi_context *context, epi_event **event);
EPI_API void epi_event_destroy(epi_event *event);

/* Moves the event to the current end of the queue. Earlier waits still use the earlier point. */
EPI_API epi_status epi_event_record(epi_event *event, epi_queue *queue);

/* Makes the queue's later work wait until the event is complete. It does not block the host. */
EPI_API epi_status epi_queue_wait(epi_queue *queue, epi_event *event);

/* Blocks until the event is complete. */
EPI_API epi_status epi_event_wait(epi_event *event);

/* Sets *complete to 1 or 0, without blocking. */
EPI_API epi_status epi_event_poll(epi_event *event, int *complete);

#ifdef __cplusplus
}
#endif
#endif
