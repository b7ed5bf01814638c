/* Signal operations on packed vectors that are too short to be worth a plan. */
#ifndef EPICYCLE_CPU_OPS_VECTORS_H
#define EPICYCLE_CPU_OPS_VECTORS_H

#include "cpu/device.h"

/* The driver's slot. */
void cpu_vector_kernel(void *device, const epi_signal_call *call, epi_vector_kernel *found);

#endif
