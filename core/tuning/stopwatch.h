/* Times the schedules of one plan, direction and placement, on zeros in memory of its own. */
#ifndef EPICYCLE_CORE_TUNING_STOPWATCH_H
#define EPICYCLE_CORE_TUNING_STOPWATCH_H

#include "plan/plan.h"

typedef struct stopwatch {
    epi_context *context;
    lane *lane; /* its staging holds the arrays */
    epi_ref slot[EPI_MAX_SLOTS];
} stopwatch;

/* On a clock that never goes back. */
double seconds_now(void);

/* Makes the arrays of such a variant. Fails with EPI_ERROR_LIMIT if they would crowd the device, or
 * are not ready by the deadline. Close it whether or not this succeeds. */
epi_status stopwatch_open(stopwatch *self, const variant *like, double deadline);
void stopwatch_close(stopwatch *self);

/* The time of one run of a prepared variant's first `rows`, as the mean of `repeats`. */
epi_status stopwatch_time(stopwatch *self, const variant *timed, int64_t rows, int repeats,
                          double *seconds);

#endif
