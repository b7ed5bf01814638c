/* The measuring planner, for one direction and placement. */
#ifndef EPICYCLE_CORE_TUNING_SEARCH_H
#define EPICYCLE_CORE_TUNING_SEARCH_H

#include "plan/plan.h"

typedef struct search_task {
    const epi_plan *plan;
    epi_direction direction;
    epi_placement placement;
    double deadline;
    epi_schedule hint; /* is tried first */
    bool tries_only_hint;
    double setup_seconds; /* the longest that a schedule has taken to prepare; kept up to date */
} search_task;

/* Gives pins that were measured to beat the plan's own, or else those. It fails only if the device
 * does: running out of time or memory leaves the search incomplete. */
epi_status search_schedule(search_task *goal, epi_schedule *best, bool *is_complete);

#endif
