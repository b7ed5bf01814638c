/* Linear combinations of packed lines, for each precision and instruction set. */
#ifndef EPICYCLE_CPU_OPS_KERNELS_LINEAR_H
#define EPICYCLE_CPU_OPS_KERNELS_LINEAR_H

#include "cpu/device.h"

/* epi_matrix_step, with values in the kernels' precision. */
typedef struct sparse_matrix {
    int64_t rows;
    bool is_complex;
    const int64_t *start;
    const int32_t *column;
    const void *value;
} sparse_matrix;

/* The samples of an oscillator that share a coarse phasor. */
#define PHASOR_GROUP 32

typedef struct linear_kernels {
    /* Line r of `out` is the sum of the lines of `in` by row r of the matrix. A line is `width`
     * scalars. The bits of a result do not depend on its place in the line. */
    void (*combine)(const sparse_matrix *matrix, void *out, const void *in, int64_t width);
    /* out[g][k] = coarse[g] * fine[k], for `groups` coarse cf64 values, which are first rounded.
     * `fine` is PHASOR_GROUP complex values, and then i times each of them. */
    void (*rotate)(void *out, const double *coarse, int64_t groups, const void *fine);
} linear_kernels;

KERNELS_BY_PRECISION(linear_kernels)

#endif
