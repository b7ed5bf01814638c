/* A graph that is ready to run on its device, and in validation mode on the reference too. */
#ifndef EPICYCLE_CORE_PLAN_EXECUTABLE_H
#define EPICYCLE_CORE_PLAN_EXECUTABLE_H

#include "plan/tasks.h"

typedef struct executable {
    task_list work;
    graph checked; /* in validation mode: the same steps, with no split layouts */
    task_list reference;
} executable;

/* `made` starts zeroed, and is freed even after a failure. */
epi_status executable_make(const graph *g, const task_options *options, executable *made);

/* In validation mode, plans the reference's run of this graph, and otherwise does nothing. */
epi_status executable_add_reference(const graph *g, executable *made);
epi_status executable_prepare(const executable *made);
void executable_free(executable *doomed);

#endif
