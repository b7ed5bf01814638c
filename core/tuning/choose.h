/* Settles the schedules of a transform's plan: from its pins, from wisdom, or by measuring. */
#ifndef EPICYCLE_CORE_TUNING_CHOOSE_H
#define EPICYCLE_CORE_TUNING_CHOOSE_H

#include "device/context.h"
#include "graph/fft_spec.h"

/* By direction and placement. Each has the spec's own pins, and perhaps more. */
epi_status choose_schedules(epi_context *context, const fft_spec *spec, epi_schedule chosen[2][2]);

#endif
