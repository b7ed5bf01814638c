/* The sums of a direct FIR filter, for each precision and instruction set. Taps are real here, and
 * all counts and offsets are in scalars. A result's bits do not depend on its place in a call. */
#ifndef EPICYCLE_CPU_FILTERS_FIR_KERNELS_H
#define EPICYCLE_CPU_FILTERS_FIR_KERNELS_H

#include "cpu/device.h"

#define DOTS_AT_ONCE 8

/* A result is a sum over a window of `taps` instants, oldest first, of `width` scalars each. */
typedef struct fir_window {
    int64_t taps, width;
    /* For dot products, whose width is 1 or 2. A row of taps is a mask and then `vectors` vectors,
     * which hold each tap `width` times. The first covers just the window's first `lead` scalars.
     * The mask is all ones in those of its lanes that have a tap, so that a NaN in another lane is
     * not multiplied. A whole vector is read even if the window is shorter. */
    int64_t vectors, lead;
} fir_window;

/* Where a dot product's window and row start. */
typedef struct dot_place {
    int64_t window, row;
} dot_place;

typedef struct fir_kernels {
    int lanes;
    /* out[s] is the sum over k of taps[k] * in[s + k * width], for s below `count`. */
    void (*slide)(const fir_window *window, void *out, const void *in, const void *taps,
                  int64_t count);
    /* `count` dot products with one row. */
    void (*dot_strided)(const fir_window *window, void *out, int64_t out_stride, const void *in,
                        int64_t in_stride, const void *row, int64_t count);
    /* `count` packed dot products, each with its own row. */
    void (*dot_listed)(const fir_window *window, void *out, const void *in, const void *rows,
                       const dot_place *places, int64_t count);
    /* out += i * in, for `count` complex values. */
    void (*add_turned)(void *out, const void *in, int64_t count);
} fir_kernels;

KERNELS_BY_PRECISION(fir_kernels)

#endif
