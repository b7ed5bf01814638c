/* The state of an IIR filter, in transposed direct form II, after a constant input. */
#include "design/design.h"

#include <complex.h>

typedef struct polynomial {
    const double *parts;
    int64_t count;
    bool is_complex;
} polynomial;

static double complex coefficient(polynomial p, int64_t k)
{
    return k < p.count ? number_at(p.parts, p.is_complex, k) : 0;
}

static double complex value_at_one(polynomial p)
{
    double complex sum = 0;
    for (int64_t k = 0; k < p.count; k++) sum += coefficient(p, k);
    return sum;
}

/* What is wrong with a denominator, or NULL. */
static const char *fault_of(polynomial a)
{
    if (coefficient(a, 0) == 0) return "a[0] = 0";
    return value_at_one(a) == 0 ? "a pole at z = 1, and so no steady state" : NULL;
}

/* With the input x and the output y constant, state[k - 1] = state[k] + b[k] x - a[k] y.
 * Returns y. */
static double complex settle(polynomial b, polynomial a, double complex x, double *state)
{
    const double complex y = x * value_at_one(b) / value_at_one(a);
    double complex sum = 0;
    for (int64_t k = (b.count > a.count ? b.count : a.count) - 1; k >= 1; k--) {
        sum += (coefficient(b, k) * x - coefficient(a, k) * y) / coefficient(a, 0);
        if (a.is_complex) state[2 * (k - 1) + 1] = cimag(sum);
        state[(1 + a.is_complex) * (k - 1)] = creal(sum);
    }
    return y;
}

static epi_status check_coefficients(const char *name, epi_type type, const void *values)
{
    if (type == EPI_F64 || type == EPI_CF64) return check_array(name, values, type);
    return FAIL(EPI_ERROR_TYPE, "type is %s; it must be f64 or cf64", epi_type_name(type));
}

epi_status epi_lfilter_zi(epi_type type, const void *b, int64_t b_count, const void *a,
                          int64_t a_count, void *state)
{
    TRY(check_coefficients("b", type, b));
    TRY(check_coefficients("a", type, a));
    TRY(check_coefficients("state", type, state));
    TRY(check_count("b_count", b_count));
    TRY(check_count("a_count", a_count));
    const polynomial numerator = {b, b_count, type == EPI_CF64};
    const polynomial denominator = {a, a_count, type == EPI_CF64};
    const char *fault = fault_of(denominator);
    if (fault) return FAIL(EPI_ERROR_ARGUMENT, "the filter has %s", fault);
    settle(numerator, denominator, 1, state);
    return EPI_OK;
}

/* The three coefficients that start at `index`. */
static polynomial quadratic(epi_type type, const double *sections, int64_t index)
{
    const bool is_complex = type == EPI_CF64;
    return (polynomial){sections + (1 + is_complex) * index, 3, is_complex};
}

epi_status epi_sosfilt_zi(epi_type type, const void *sections, int64_t section_count, void *state)
{
    TRY(check_coefficients("sections", type, sections));
    TRY(check_coefficients("state", type, state));
    TRY(check_count("section_count", section_count));
    for (int64_t i = 0; i < section_count; i++) {
        const char *fault = fault_of(quadratic(type, sections, 6 * i + 3));
        if (fault) return FAIL(EPI_ERROR_ARGUMENT, "section %" PRId64 " has %s", i, fault);
    }
    double complex level = 1;
    for (int64_t i = 0; i < section_count; i++)
        level = settle(quadratic(type, sections, 6 * i), quadratic(type, sections, 6 * i + 3),
                       level, (double *)state + (type == EPI_CF64 ? 4 : 2) * i);
    return EPI_OK;
}
