/* Small things that all the ready-made pipelines use. They are clients of the public API, and take
 * only checks and the reporting of errors from the rest of core. */
#ifndef EPICYCLE_CORE_DSP_DSP_H
#define EPICYCLE_CORE_DSP_DSP_H

#include "base/error.h"

/* Far past any memory, and small enough that sums and small multiples of it cannot overflow. */
#define MAX_ELEMENTS ((int64_t)1 << 44)

static inline epi_status check_length(const char *name, int64_t length)
{
    if (length >= 1 && length <= MAX_ELEMENTS) return EPI_OK;
    return FAIL(EPI_ERROR_SIZE, "%s is %" PRId64 "; it must be from 1 to 2^44", name, length);
}

/* Applies the default of f32, and refuses a type that transforms do not compute in. */
static inline epi_status check_arithmetic_type(const char *name, epi_type *type)
{
    if (*type == EPI_TYPE_DEFAULT) *type = EPI_F32;
    if (epi_type_scalar(*type) == EPI_F32 || epi_type_scalar(*type) == EPI_F64) return EPI_OK;
    return FAIL(EPI_ERROR_TYPE, "%s is %s; it must be f32, f64, cf32 or cf64", name,
                epi_type_name(*type));
}

static inline epi_status check_host_array(const char *name, const void *values, epi_type type)
{
    if (!values) return FAIL(EPI_ERROR_NULL, "%s is NULL", name);
    if ((uintptr_t)values % epi_type_size(epi_type_scalar(type)) == 0) return EPI_OK;
    return FAIL(EPI_ERROR_ALIGNMENT, "%s is not aligned for %s", name, epi_type_name(type));
}

static inline void set_real(epi_type precision, void *values, int64_t index, double value)
{
    if (precision == EPI_F32)
        ((float *)values)[index] = (float)value;
    else
        ((double *)values)[index] = value;
}

/* How many of a real signal's n frequencies bin k of the half spectrum stands for. */
static inline double one_sided_weight(int64_t k, int64_t n)
{
    return k == 0 || 2 * k == n ? 1 : 2;
}

static inline int64_t lesser(int64_t a, int64_t b)
{
    return a < b ? a : b;
}

static inline int64_t greater(int64_t a, int64_t b)
{
    return a > b ? a : b;
}

static inline int64_t steps_to_cover(int64_t length, int64_t step)
{
    return (length + step - 1) / step;
}

#endif
