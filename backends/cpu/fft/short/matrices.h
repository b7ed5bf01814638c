/* The matrices of real, cosine and sine transforms, as the matrix kernels read them. */
#ifndef EPICYCLE_CPU_FFT_SHORT_MATRICES_H
#define EPICYCLE_CPU_FFT_SHORT_MATRICES_H

#include "cpu/fft/short/short_lines.h"

/* In real values. A transform has n inputs, since C2R ignores the imaginary parts at the ends. */
static inline int64_t matrix_outputs(const short_shape *shape)
{
    return shape->kind == EPI_R2C ? 2 * (shape->n / 2 + 1) : shape->n;
}

epi_status matrix_pass_init(butterfly_pass *pass, arena *owner, const cpu_kernels *kernels,
                            const short_shape *shape);

#endif
