/* Copies between strided arrays of real values, and transposes in place. */
#ifndef EPICYCLE_FFTW_COPY_H
#define EPICYCLE_FFTW_COPY_H

#include "problem.h"

/* Strides count real values, and `kind` is not used. Each element is `width` adjacent values. */
typedef struct strided_copy {
    int count;
    int64_t width;
    dimension dimension[MAX_DIMENSIONS];
} strided_copy;

/* Merges what can be merged, and orders the dimensions as the functions below need them. */
void simplify_copy(strided_copy *copy);

/* The two arrays do not overlap. */
void run_copy(const strided_copy *copy, const real *in, real *out);

/* A copy from an array to itself that moves nothing, or transposes matrices. */
typedef struct transposition {
    int64_t blocks;      /* along each side of a matrix that is not square */
    int64_t work_values; /* that it needs */
} transposition;

/* Returns whether the copy is one. */
bool plan_transposition(const strided_copy *copy, transposition *plan);
void run_transposition(const strided_copy *copy, const transposition *plan, real *data, real *work);

#endif
