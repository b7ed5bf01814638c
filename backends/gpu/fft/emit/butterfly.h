/* Small DFTs of values in registers. */
#ifndef EPICYCLE_GPU_FFT_EMIT_BUTTERFLY_H
#define EPICYCLE_GPU_FFT_EMIT_BUTTERFLY_H

#include "ir/ir.h"

/* Replaces up to FFT_MAX_RADIX points with their forward DFT, in natural order. */
void fft_butterfly(ir_complex *points, int radix);

#endif
