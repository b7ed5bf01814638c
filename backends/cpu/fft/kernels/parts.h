/* The parts of a variant's table of kernels, each of which has a file of its own. */
#ifndef EPICYCLE_CPU_FFT_KERNELS_PARTS_H
#define EPICYCLE_CPU_FFT_KERNELS_PARTS_H

#include "cpu/fft/kernels/kernels.h"
#include "cpu/vector.h"

extern pass_kernel *const VARIANT(pass_kernels)[MAX_FIXED_RADIX + 1][PASS_FORMS];
extern pass_kernel *const VARIANT(row_kernels)[MAX_FIXED_RADIX + 1][ROW_FORMS];
extern pass_kernel *const VARIANT(short_kernels)[MAX_FIXED_RADIX + 1][SHORT_FORMS];
extern pass_kernel *const VARIANT(unrolled_kernels)[MAX_UNROLLED_EXPONENT + 1][EPI_C2R + 1];
extern pass_kernel *const VARIANT(matrix_along)[MAX_MATRIX_VECTORS + 1];
extern pass_kernel *const VARIANT(matrix_across)[MAX_MATRIX_ROWS / MATRIX_ROWS_STEP + 1];
extern stage_kernel *const VARIANT(row_stages)[STAGE_KERNELS];
extern stage_kernel *const VARIANT(tile_stages)[STAGE_KERNELS];
real_filter_kernel VARIANT(multiply_real);

/* value_in_lane() and its inverse, as constants. */
#define VALUE_IN(l)                                                                                \
    ((l) / GROUP * (GROUP / 2) + (l) % (GROUP / 2) + (l) % GROUP / (GROUP / 2) * PAIRS)
#define LANE_OF(v)                                                                                 \
    ((v) % PAIRS / (GROUP / 2) * GROUP + (v) % (GROUP / 2) + (v) / PAIRS * (GROUP / 2))

/* ROW_OPEN and ROW_CLOSE have the radices that are whole vectors. */
#if LANES <= 4
#define EACH_OPENING_RADIX(X) X(4) X(8) X(16)
#elif LANES == 8
#define EACH_OPENING_RADIX(X) X(8) X(16)
#else
#define EACH_OPENING_RADIX(X) X(16)
#endif
#define DECLARE_ENDS(radix) pass_kernel VARIANT(open_##radix), VARIANT(close_##radix);
EACH_OPENING_RADIX(DECLARE_ENDS)

#endif
