/* Rounds roots of unity into the tables that kernels read. */
#ifndef EPICYCLE_CPU_FFT_TABLES_H
#define EPICYCLE_CPU_FFT_TABLES_H

#include "common/numbers.h"
#include "cpu/fft/kernels/kernels.h"

static inline root root_conjugate_if(bool conjugate, root value)
{
    return (root){value.re, conjugate ? -value.im : value.im};
}

static inline root root_times(root value, long double factor)
{
    return (root){value.re * factor, value.im * factor};
}

static inline root root_product(root a, root b)
{
    return (root){a.re * b.re - a.im * b.im, a.re * b.im + a.im * b.re};
}

static inline root root_less_one(root value)
{
    return (root){value.re - 1, value.im};
}

static inline void set_parts(const cpu_kernels *kernels, void *table, int64_t re, int64_t im,
                             root value)
{
    if (kernels->scalar_bytes == sizeof(float)) {
        ((float *)table)[re] = (float)value.re;
        ((float *)table)[im] = (float)value.im;
    } else {
        ((double *)table)[re] = (double)value.re;
        ((double *)table)[im] = (double)value.im;
    }
}

static inline void set_in_row(const cpu_kernels *kernels, void *row, int64_t k, root value)
{
    set_parts(kernels, row, 2 * k, 2 * k + 1, value);
}

static inline void set_in_tile(const cpu_kernels *kernels, void *tile, int64_t k, int lane,
                               root value)
{
    int64_t re = 2 * k * kernels->lanes + lane;
    set_parts(kernels, tile, re, re + kernels->lanes, value);
}

#endif
