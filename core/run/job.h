/* A job is one call's work on arrays: a run of a plan, or a signal operation. Submitting it checks
 * where the arrays lie, brings them within the device's reach, finds scratch, and validates. */
#ifndef EPICYCLE_CORE_RUN_JOB_H
#define EPICYCLE_CORE_RUN_JOB_H

#include "device/lane.h"
#include "graph/image.h"

typedef struct job_operand {
    const char *name;
    place at;           /* of the element whose indices are all 0 */
    const region *area; /* measured; NULL for a constant or an unused slot */
    bool reads, writes;
    bool is_private;    /* an input that the driver gets a copy of, so that outputs may cover it */
    uint32_t may_share; /* a bit for each operand that it may overlap; one of the two suffices */
    image_use image;
} job_operand;

typedef struct job job;
struct job {
    int operand_count; /* at most EPI_MAX_SLOTS */
    const job_operand *operand;
    int64_t scratch_bytes;
    const place *scratch; /* the caller's, or NULL for the queue's */
    const void *work;     /* for the two functions below */

    /* Queues the work, given a reference for each operand. NULL where there is nothing to do, and
     * the operands are only to be checked. */
    epi_status (*launch)(const job *self, void *queue, const epi_ref *operands, epi_ref scratch);

    /* For validation mode. `before` has a host copy of each operand from before the work, each in
     * memory of its own, and `after` one of each written operand from after it. Runs the work on
     * the context `reference`, for which it may overwrite `before`, and compares. */
    epi_status (*judge)(const job *self, epi_context *reference, const epi_ref *before,
                        const epi_ref *after);
};

/* The caller has checked that no output overlaps itself. */
epi_status job_submit(const epi_queue *queue, const job *work);

/* Allocates what the job will need on this queue. Its operands' places are not read: on the
 * blocking queue they are taken to be plain pointers, and elsewhere device buffers. */
epi_status job_reserve(const epi_queue *queue, const job *work);

#endif
