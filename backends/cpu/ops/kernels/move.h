/* Copies of elements between strided arrays, for each instruction set. */
#ifndef EPICYCLE_CPU_OPS_KERNELS_MOVE_H
#define EPICYCLE_CPU_OPS_KERNELS_MOVE_H

#include "cpu/device.h"

typedef struct move_kernels {
    /* Copies `count` elements of `size` bytes, a power of two up to 16. Strides are in elements. */
    void (*copy)(void *to, int64_t to_stride, const void *from, int64_t from_stride, int64_t count,
                 int size);
    /* to[c * to_pitch + r] = from[r * from_pitch + c], for elements of any `size`. */
    void (*transpose)(void *to, int64_t to_pitch, const void *from, int64_t from_pitch,
                      int64_t rows, int64_t columns, int64_t size);
    /* Copies past the cache, so that the destination is not read first. Other threads see the
     * bytes only after this one has called `fence`. */
    void (*stream)(void *to, const void *from, int64_t bytes);
    void (*fence)(void);
} move_kernels;

#define DECLARE(isa) extern const move_kernels move_kernels_##isa;
FOR_EACH_ISA(DECLARE)
#undef DECLARE

#endif
