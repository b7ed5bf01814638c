/* Block kernels for products of complex floats. They replace generated ones, which could not check
 * for overflow as they go. */
#ifndef EPICYCLE_CPU_OPS_KERNELS_COMPLEX_PRODUCTS_H
#define EPICYCLE_CPU_OPS_KERNELS_COMPLEX_PRODUCTS_H

#include "cpu/ops/kernels/blocks.h"

static inline bool is_complex_product(epi_op op, epi_type first, epi_type second)
{
    return (first == EPI_CF32 || first == EPI_CF64) && second == first &&
           (op == EPI_OP_SQR || op == EPI_OP_MUL || op == EPI_OP_MUL_CONJ ||
            op == EPI_OP_ADD_PRODUCT);
}

typedef block_kernel *complex_product_finder(epi_op op);

#define DECLARE(isa)                                                                               \
    complex_product_finder complex_product_find_f32_##isa, complex_product_find_f64_##isa;
FOR_EACH_ISA(DECLARE)
#undef DECLARE

#endif
