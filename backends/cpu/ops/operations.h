/* The cpu backend's signal operations. */
#ifndef EPICYCLE_CPU_OPS_OPERATIONS_H
#define EPICYCLE_CPU_OPS_OPERATIONS_H

#include "cpu/ops/tile.h"

/* The driver's slot. No operation needs scratch. */
epi_status cpu_signal(void *device, void *queue, const epi_signal_call *call, epi_ref scratch);

void signal_map(const cpu_device *device, const epi_signal_call *call);
void signal_reduce(const cpu_device *device, const epi_signal_call *call);
void signal_along_rows(const cpu_device *device,
                       const epi_signal_call *call); /* a ramp or a scan */

/* The product of the call's dimensions from `first` on. */
static inline int64_t call_elements(const epi_signal_call *call, int first)
{
    int64_t elements = 1;
    for (int d = first; d < call->rank; d++) elements *= call->shape[d];
    return elements;
}

static inline tile_array operand_array(const cpu_device *device, const epi_signal_call *call,
                                       const epi_operand *operand)
{
    return (tile_array){move_kernels_for(device->isa),
                        epi_type_size(operand->type),
                        call->rank,
                        call->shape,
                        operand->stride,
                        NULL};
}

/* A rough time for an operation on one element, for pool_workers(). */
double op_nanoseconds(epi_op op, epi_type type);

#endif
