/* Faster forms of a few block kernels, which stand in for the generated ones where they exist. */
#ifndef EPICYCLE_CPU_OPS_KERNELS_SHUFFLED_BLOCKS_H
#define EPICYCLE_CPU_OPS_KERNELS_SHUFFLED_BLOCKS_H

#include "cpu/ops/kernels/blocks.h"

/* As a block_kernel_finder, for this one scale. NULL where there is no such kernel. */
typedef block_kernel *shuffled_kernel_finder(epi_op op, epi_type first, epi_type second,
                                             epi_type out, int32_t scale);

#define DECLARE(isa) shuffled_kernel_finder shuffled_kernel_find_##isa;
FOR_EACH_ISA(DECLARE)
#undef DECLARE

#endif
