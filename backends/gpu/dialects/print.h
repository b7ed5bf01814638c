/* Prints the IR as a kernel in a device's dialect. */
#ifndef EPICYCLE_GPU_DIALECTS_PRINT_H
#define EPICYCLE_GPU_DIALECTS_PRINT_H

#include "gpu/runtime/target.h"
#include "ir/ir.h"

/* Fills all of `source`, whose text the caller frees with free(). Reports the builder's error if it
 * has one, and EPI_ERROR_UNSUPPORTED if the kernel computes in a type that the device lacks. */
epi_status gpu_print(ir_builder *builder, const gpu_caps *caps, int group_size, gpu_source *source);

#endif
