/* Settles the schedules of a plan: from its pins, from wisdom, or by measuring. */
#ifndef EPICYCLE_CORE_TUNING_CHOOSE_H
#define EPICYCLE_CORE_TUNING_CHOOSE_H

#include "plan/plan.h"

/* Sets plan->pins. It fails only if the device does. */
epi_status choose_schedules(epi_plan *plan);

#endif
