/* The links that filter. */
#ifndef EPICYCLE_CPU_FILTERS_FILTERS_H
#define EPICYCLE_CPU_FILTERS_FILTERS_H

#include "cpu/ops/link.h"

extern const link_kind fir_link, iir_link;

/* The driver's slot. */
int64_t cpu_longest_direct_fir(void *device, epi_type type);

#endif
