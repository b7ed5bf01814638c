/* The cpu backend's signal operations. */
#ifndef EPICYCLE_CPU_OPERATIONS_H
#define EPICYCLE_CPU_OPERATIONS_H

#include "cpu/device.h"

/* The driver's slot. No operation needs scratch. */
epi_status cpu_signal(void *device, void *queue, const epi_signal_call *call, epi_ref scratch);

#endif
