/* What NVIDIA's compiler makes of a kernel for an H100. */
#ifndef EPICYCLE_H100_PTXAS_H
#define EPICYCLE_H100_PTXAS_H

#include "gpu/runtime/target.h"

/* Writes its registers, spills and resident groups, or why those are not known. */
epi_status h100_explain_kernel(const gpu_source *source, epi_text_writer *write, void *user);

#endif
