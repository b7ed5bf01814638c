/* What `explain` says of any kernel. */
#ifndef EPICYCLE_GPU_RUNTIME_REPORT_H
#define EPICYCLE_GPU_RUNTIME_REPORT_H

#include "gpu/runtime/target.h"
#include "ir/traffic.h"

/* Writes its use of memory, what a compiler makes of it, and its text if `flags` ask for that. It
 * frees source->text. */
epi_status gpu_explain_kernel(const gpu_device *device, gpu_source *source,
                              const ir_traffic *traffic, uint32_t flags, epi_text_writer *write,
                              void *user);

#endif
