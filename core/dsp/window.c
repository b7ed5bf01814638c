/* Window functions. */
#include "dsp/dsp.h"

#include <math.h>

#define MAX_KAISER_BETA 700 /* I0 overflows a double soon after */

/* A window of this family is the sum over k of (-1)^k a[k] cos(2 pi k t), for t from 0 to 1. */
static const double cosine_terms[][5] = {
    [EPI_WINDOW_HANN] = {0.5, 0.5},
    [EPI_WINDOW_HAMMING] = {0.54, 0.46},
    [EPI_WINDOW_BLACKMAN] = {0.42, 0.5, 0.08},
    [EPI_WINDOW_BLACKMAN_HARRIS] = {0.35875, 0.48829, 0.14128, 0.01168},
    [EPI_WINDOW_FLAT_TOP] = {0.21557895, 0.41663158, 0.277263158, 0.083578947, 0.006947368},
    [EPI_WINDOW_BOXCAR] = {1},
};

static double cosine_sum(const double *terms, double t)
{
    double sum = 0;
    for (int k = 0; k < COUNT_OF(cosine_terms[0]) && terms[k] != 0; k++)
        sum += (k % 2 ? -terms[k] : terms[k]) * cos(2 * M_PI * k * t);
    return sum;
}

/* The sum over k of ((x/2)^k / k!)^2, whose terms are all positive. */
static double bessel_i0(double x)
{
    double sum = 1, term = 1;
    for (int k = 1; term > 0x1p-60 * sum; k++) {
        term *= x * x / (4.0 * k * k);
        sum += term;
    }
    return sum;
}

/* For t from 0 to 1/2. */
static double window_at(epi_window_kind kind, double parameter, double t)
{
    if (kind == EPI_WINDOW_KAISER)
        return bessel_i0(2 * parameter * sqrt(t * (1 - t))) / bessel_i0(parameter);
    if (kind == EPI_WINDOW_TUKEY)
        return 2 * t < parameter ? cosine_sum(cosine_terms[EPI_WINDOW_HANN], t / parameter) : 1;
    return cosine_sum(cosine_terms[kind], t);
}

epi_status epi_window(epi_window_kind kind, double parameter, epi_window_form form, epi_type type,
                      int64_t n, void *values)
{
    if ((unsigned)kind > EPI_WINDOW_BOXCAR)
        return FAIL(EPI_ERROR_ARGUMENT, "kind is %d, which is no epi_window_kind", (int)kind);
    if ((unsigned)form > EPI_SYMMETRIC)
        return FAIL(EPI_ERROR_ARGUMENT, "form is %d; use EPI_PERIODIC or EPI_SYMMETRIC", (int)form);
    if (type != EPI_F32 && type != EPI_F64)
        return FAIL(EPI_ERROR_TYPE, "type is %s; a window is f32 or f64", epi_type_name(type));
    TRY(check_length("n", n));
    TRY(check_host_array("values", values, type));
    if (kind == EPI_WINDOW_KAISER && !(parameter >= 0 && parameter <= MAX_KAISER_BETA))
        return FAIL(EPI_ERROR_ARGUMENT, "a Kaiser window's beta is %g; it must be from 0 to %d",
                    parameter, MAX_KAISER_BETA);
    if (kind == EPI_WINDOW_TUKEY && !(parameter >= 0 && parameter <= 1))
        return FAIL(EPI_ERROR_ARGUMENT, "a Tukey window's alpha is %g; it must be from 0 to 1",
                    parameter);

    const int64_t period = form == EPI_SYMMETRIC ? n - 1 : n;
    for (int64_t i = 0; i < n; i++) {
        const int64_t from_end = i < period - i ? i : period - i;
        const double value = n == 1 ? 1 : window_at(kind, parameter, (double)from_end / period);
        set_real(type, values, i, value);
    }
    return EPI_OK;
}
