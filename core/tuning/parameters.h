/* The fields of an epi_schedule by number. */
#ifndef EPICYCLE_CORE_TUNING_PARAMETERS_H
#define EPICYCLE_CORE_TUNING_PARAMETERS_H

#include "device/context.h"

#include <stdbool.h>

#define PARAMETER_COUNT (EPI_PARAMETER_CHUNK_KIB + 1)

/* The field's name, which wisdom uses too. */
const char *parameter_name(epi_parameter parameter);
int32_t parameter_value(const epi_schedule *schedule, epi_parameter parameter);
void set_parameter(epi_schedule *schedule, epi_parameter parameter, int32_t value);

bool pins_anything(const epi_schedule *schedule);

/* Checks a caller's schedule, which may be NULL, and time limit. */
epi_status read_tuning(const epi_schedule *theirs, double tune_seconds, epi_schedule *schedule);

/* Fails unless `chosen` has every value that is pinned. */
epi_status check_pins(const epi_context *context, const epi_schedule *pinned,
                      const epi_schedule *chosen);

#endif
