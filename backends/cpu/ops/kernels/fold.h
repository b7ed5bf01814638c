/* Reductions of one tile of packed floats, for each precision and instruction set. Counts are of
 * scalars, and at least 1. */
#ifndef EPICYCLE_CPU_OPS_KERNELS_FOLD_H
#define EPICYCLE_CPU_OPS_KERNELS_FOLD_H

#include "cpu/device.h"

typedef struct fold_kernels {
    /* Each sum is in two parts: over the even scalars, and over the odd ones. */
    void (*sum)(const void *x, int64_t count, double sums[2]);
    void (*dot)(const void *x, const void *y, int64_t count, double sums[2]);
    /* The dot product, and then that of x with each pair of y exchanged. */
    void (*dot_crossed)(const void *x, const void *y, int64_t count, double sums[4]);
    /* NaN if any scalar is. */
    double (*least)(const void *x, int64_t count);
    double (*greatest)(const void *x, int64_t count);
    /* The first index of `wanted`, which is there and may be NaN. */
    int64_t (*find)(const void *x, int64_t count, double wanted);
    int64_t (*count_in_range)(const void *x, const void *low, const void *high, int64_t count);
    /* Between each of `count` scalars and the one that follows it. */
    int64_t (*count_crossings)(const void *x, int64_t count);
    /* sum += x at each index, with what that rounds away added to `error`; and then sum += error.
     */
    void (*accumulate)(void *sum, void *error, const void *x, int64_t count);
    void (*settle)(void *sum, const void *error, int64_t count);
} fold_kernels;

#define DECLARE(isa) extern const fold_kernels fold_kernels_f32_##isa, fold_kernels_f64_##isa;
FOR_EACH_ISA(DECLARE)
#undef DECLARE

#endif
