/* Computing on the host, once, the values that depend only on tables, such as a filter's spectrum.
 * They may be in double precision, whatever the device has. */
#ifndef EPICYCLE_CORE_PLAN_PRECOMPUTE_H
#define EPICYCLE_CORE_PLAN_PRECOMPUTE_H

#include "plan/tasks.h"

typedef struct precomputation {
    epi_context *host; /* NULL if there is nothing to compute */
    task_list work;
    void *scratch;
} precomputation;

/* Replaces such values by loads of new tables, and fills those. The graph must own its tables, and
 * get no more. `made` starts zeroed, and is freed even after a failure. */
epi_status precompute(graph *g, precomputation *made);

/* Fills the new tables again, after a change to the others. It allocates nothing. */
epi_status precompute_again(const precomputation *made);
void precomputation_free(precomputation *doomed);

#endif
