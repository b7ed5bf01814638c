/* A context's wisdom: its measured schedules. Only opening and closing are not thread-safe. */
#ifndef EPICYCLE_CORE_TUNING_WISDOM_H
#define EPICYCLE_CORE_TUNING_WISDOM_H

#include "tuning/keys.h"

/* Creates the context's wisdom, and loads the file in `cache_dir` unless that is "off". A damaged
 * file is logged and ignored. Call wisdom_close() whether or not this succeeds. */
epi_status wisdom_open(epi_context *context, const char *cache_dir);
void wisdom_close(epi_context *context);

/* Looks up a plan. It takes no lock if there are no entries for this device. */
bool wisdom_recall(const epi_plan *plan, epi_direction direction, epi_placement placement,
                   finding *found);

/* Adds the findings that are not NULL, by direction and placement, to the context's wisdom and to
 * its file. A failure is only logged. */
void wisdom_learn(const epi_plan *plan, const finding *found[2][2]);

#endif
