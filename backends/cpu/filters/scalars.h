/* Small helpers for the filters' code that is not compiled for each precision. */
#ifndef EPICYCLE_CPU_FILTERS_SCALARS_H
#define EPICYCLE_CPU_FILTERS_SCALARS_H

#include <stdint.h>

/* `size` is that of a float or of a double. */
static inline double read_scalar(int64_t size, const void *from, int64_t index)
{
    return size == sizeof(float) ? ((const float *)from)[index] : ((const double *)from)[index];
}

static inline void write_scalar(int64_t size, void *to, int64_t index, double value)
{
    if (size == sizeof(float))
        ((float *)to)[index] = (float)value;
    else
        ((double *)to)[index] = value;
}

/* Most divisors here are 1, and a division takes as long as a short filter's block. */
static inline int64_t quotient(int64_t a, int64_t b)
{
    return b < 2 ? a : a / b; /* a compiler would drop a test for equality */
}

#endif
