/* A context's wisdom. All but opening and closing is thread-safe. */
#ifndef EPICYCLE_CORE_TUNING_WISDOM_H
#define EPICYCLE_CORE_TUNING_WISDOM_H

#include "tuning/keys.h"

/* Gives the context its wisdom, from the file in `cache_dir` unless that is "off". What is wrong
 * with that file is only logged. Close it whether or not this succeeds. */
epi_status wisdom_open(epi_context *context, const char *cache_dir);
void wisdom_close(epi_context *context);

/* Where the device has no wisdom at all, this takes no lock. */
bool wisdom_recall(const epi_context *context, const fft_spec *spec, epi_direction direction,
                   epi_placement placement, finding *found);

/* Adds the findings that are not NULL, by direction and placement, to the context's wisdom and to
 * its file. A failure is only logged. */
void wisdom_learn(const epi_context *context, const fft_spec *spec, const finding *found[2][2]);

#endif
