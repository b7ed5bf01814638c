/* Finds the table of kernels for an instruction set and a precision. */
#include "cpu/fft/kernels/kernels.h"

#define DECLARE(isa) extern const cpu_kernels kernels_f32_##isa, kernels_f64_##isa;
#define LIST(isa) {&kernels_f32_##isa, &kernels_f64_##isa},

FOR_EACH_ISA(DECLARE)

const cpu_kernels *cpu_kernels_for(cpu_isa isa, epi_type precision)
{
    static const cpu_kernels *const tables[][2] = {FOR_EACH_ISA(LIST)};
    return tables[isa][precision == EPI_F64];
}
