/* Arithmetic of floats with a constant, which then stays in a register. */
#ifndef EPICYCLE_CPU_OPS_KERNELS_WITH_CONSTANT_H
#define EPICYCLE_CPU_OPS_KERNELS_WITH_CONSTANT_H

#include "cpu/ops/kernels/blocks.h"

typedef block_kernel *with_constant_finder(epi_op op, bool is_complex);

#define DECLARE(isa)                                                                               \
    with_constant_finder with_constant_find_f32_##isa, with_constant_find_f64_##isa;
FOR_EACH_ISA(DECLARE)
#undef DECLARE

/* A block kernel whose in[1] is two doubles, the parts of a constant of type `second`; or NULL. */
static inline block_kernel *with_constant_find(cpu_isa isa, epi_op op, epi_type first,
                                               epi_type second)
{
#define ENTRY(name) {with_constant_find_f32_##name, with_constant_find_f64_##name},
    static with_constant_finder *const finders[][2] = {FOR_EACH_ISA(ENTRY)};
#undef ENTRY
    const epi_type scalar = epi_type_scalar(first);
    const bool mixes_parts = epi_type_is_complex(second) && op != EPI_OP_ADD && op != EPI_OP_SUB;
    if ((scalar != EPI_F32 && scalar != EPI_F64) || mixes_parts) return NULL;
    return finders[isa][scalar == EPI_F64](op, epi_type_is_complex(first));
}

#endif
