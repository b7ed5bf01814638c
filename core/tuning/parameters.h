/* The fields of an epi_schedule by number, and planning with some of them pinned. */
#ifndef EPICYCLE_CORE_TUNING_PARAMETERS_H
#define EPICYCLE_CORE_TUNING_PARAMETERS_H

#include "device/context.h"

#include <stdbool.h>

#define PARAMETER_COUNT (EPI_PARAMETER_FIRST_FACTOR + 1)

/* The field's name, which wisdom uses too. */
const char *parameter_name(epi_parameter parameter);
int32_t parameter_value(const epi_schedule *schedule, epi_parameter parameter);
void set_parameter(epi_schedule *schedule, epi_parameter parameter, int32_t value);

bool pins_anything(const epi_schedule *schedule);

/* Checks a caller's schedule, which may be NULL. */
epi_status read_schedule(const epi_schedule *theirs, epi_schedule *schedule);

epi_schedule chosen_schedule(const epi_context *context, const void *driver_plan);

/* The driver's `plan`, failing unless the result has all that problem->schedule pins, and room
 * for it. */
epi_status plan_as_pinned(const epi_context *context, const epi_problem *problem,
                          void **driver_plan, int64_t *scratch_bytes);

#endif
