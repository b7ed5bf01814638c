/* Converts runs of floating-point scalars between storage and the precision of arithmetic. */
#ifndef EPICYCLE_CPU_OPS_KERNELS_STORAGE_H
#define EPICYCLE_CPU_OPS_KERNELS_STORAGE_H

#include "cpu/device.h"

/* The types differ, and one is f32 or f64. Narrowing rounds once, to nearest with ties to even. */
typedef void float_converter(epi_type to, void *out, epi_type from, const void *in, int64_t count);

#define DECLARE_CONVERTER(isa) float_converter convert_floats_##isa;
FOR_EACH_ISA(DECLARE_CONVERTER)

#endif
