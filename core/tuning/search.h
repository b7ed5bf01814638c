/* The measuring planner, for one direction and placement. */
#ifndef EPICYCLE_CORE_TUNING_SEARCH_H
#define EPICYCLE_CORE_TUNING_SEARCH_H

#include "device/context.h"
#include "graph/fft_spec.h"

typedef struct search_task {
    epi_context *context;
    const fft_spec *spec;
    epi_direction direction;
    epi_placement placement;
    double deadline;
    epi_schedule hint; /* is tried first */
    bool tries_only_hint;
    double setup_seconds; /* the longest that a schedule has taken to prepare; kept up to date */
} search_task;

/* Gives pins that were measured to beat the spec's own, or else those. It fails only if the device
 * does: a lack of time or memory leaves the search incomplete. */
epi_status search_schedule(search_task *task, epi_schedule *best, bool *is_complete);

#endif
