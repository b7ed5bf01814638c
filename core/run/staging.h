/* Running a job some of whose operands the driver must be given copies of. */
#ifndef EPICYCLE_CORE_RUN_STAGING_H
#define EPICYCLE_CORE_RUN_STAGING_H

#include "run/job.h"

static inline bool needs_staging(const epi_context *context, const job_operand *operand)
{
    const place *at = &operand->at;
    bool in_reach =
        context->in_host_memory || (place_has_handle(at) && !at->buffer->allocation.copy_only);
    return operand->area && operand->area->count && (operand->is_private || !in_reach);
}

/* Copies such operands in, launches the job, and copies the written ones back. */
epi_status launch_staged(epi_context *context, lane *used, const job *work, epi_ref scratch);

/* Allocates what launch_staged needs for such operands. */
epi_status reserve_staging(epi_context *context, lane *used, const job *work);

#endif
