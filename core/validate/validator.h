/* Validation mode: checking a job's results against the reference backend's. */
#ifndef EPICYCLE_CORE_VALIDATE_VALIDATOR_H
#define EPICYCLE_CORE_VALIDATE_VALIDATOR_H

#include "run/job.h"

/* `before` has a host copy of each operand from before the work, each in memory of its own, which
 * the reference overwrites. `after` has one of each written operand from after it. */
epi_status validate_job(const job *work, const epi_ref *before, const epi_ref *after);

#endif
