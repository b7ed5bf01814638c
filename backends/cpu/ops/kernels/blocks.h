/* Element-wise operations on contiguous blocks. generate_blocks.c prints their loops from the
 * formulas when the library is built, and they are compiled once for each instruction set. */
#ifndef EPICYCLE_CPU_OPS_KERNELS_BLOCKS_H
#define EPICYCLE_CPU_OPS_KERNELS_BLOCKS_H

#include "cpu/device.h"

typedef struct block_options {
    int32_t scale, rounding;
} block_options;

/* Operands need only their scalar's alignment, and `out` may be an input whose elements have its
 * size. All three of `in` are read, though those past the operation's inputs are not followed.
 * `options` are block_options. */
typedef void block_kernel(void *out, const void *const in[EPI_MAX_OPERANDS], int64_t count,
                          const void *options);

/* `second` is `first`, but for a real factor or divisor of a complex float. Conversions are between
 * real types. NULL for a copy, and for what is not in the table of operations. */
typedef block_kernel *block_kernel_finder(epi_op op, epi_type first, epi_type second, epi_type out);

#define DECLARE_FINDER(isa) block_kernel_finder block_kernel_find_##isa;
FOR_EACH_ISA(DECLARE_FINDER)
#undef DECLARE_FINDER

#endif
