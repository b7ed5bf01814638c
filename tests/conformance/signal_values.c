/* The values on which signal operations are tested. */
#include "signal_values.h"

#include <float.h>
#include <math.h>

type_facts facts_of(epi_type type)
{
    switch (epi_type_scalar(type)) {
    case EPI_U8: return (type_facts){.greatest = UINT8_MAX};
    case EPI_U16: return (type_facts){.greatest = UINT16_MAX};
    case EPI_U32: return (type_facts){.greatest = UINT32_MAX};
    case EPI_I8: return (type_facts){.least = INT8_MIN, .greatest = INT8_MAX};
    case EPI_I16: return (type_facts){.least = INT16_MIN, .greatest = INT16_MAX};
    case EPI_I32: return (type_facts){.least = INT32_MIN, .greatest = INT32_MAX};
    case EPI_I64: return (type_facts){.least = INT64_MIN, .greatest = INT64_MAX};
    case EPI_F16: return (type_facts){-65504, 65504, 11, 0x1p-14};
    case EPI_BF16: return (type_facts){-0x1.fep127, 0x1.fep127, 8, FLT_MIN};
    case EPI_F32: return (type_facts){-FLT_MAX, FLT_MAX, FLT_MANT_DIG, FLT_MIN};
    default: return (type_facts){-DBL_MAX, DBL_MAX, DBL_MANT_DIG, DBL_MIN};
    }
}

static long double within(type_facts facts, long double x)
{
    return fmaxl(facts.least, fminl(x, facts.greatest));
}

long double edge_value(epi_type type, int index)
{
    const type_facts facts = facts_of(type);
    const long double top = facts.greatest;
    if (!epi_type_is_float(type)) {
        const long double root = floorl(sqrtl(top)), half = (top + 1) / 2;
        const long double edges[EDGE_COUNT] = {
            0,    1,        -1,    2,    -2,       3,        -3,      5,           7,
            8,    15,       16,    31,   32,       top,      top - 1, facts.least, facts.least + 1,
            half, half - 1, -half, root, root + 1, -root - 1};
        return within(facts, edges[index]);
    }
    const long double epsilon = ldexpl(1, 1 - facts.digits);
    const long double tiny = facts.least_normal * (keeps_subnormals(type) ? 3 * epsilon : 2);
    const long double edges[EDGE_COUNT] = {0,
                                           -0.0,
                                           1,
                                           -1,
                                           NAN,
                                           INFINITY,
                                           -INFINITY,
                                           0.5,
                                           -0.5,
                                           1.5,
                                           2.5,
                                           -2.5,
                                           2,
                                           -3,
                                           top,
                                           -top,
                                           facts.least_normal,
                                           -tiny,
                                           1 + epsilon,
                                           0.5 - epsilon / 4,
                                           1 / epsilon + 1,
                                           M_PI,
                                           255.5,
                                           -32768.5};
    return edges[index];
}

long double any_value(epi_type type, random_source *source)
{
    const type_facts facts = facts_of(type);
    const int64_t choice = random_between(source, 0, 7);
    if (choice == 0) return edge_value(type, (int)random_between(source, 0, EDGE_COUNT - 1));
    const int top = ilogbl(facts.greatest) + 1;
    if (!epi_type_is_float(type)) {
        const int bits = choice < 4 ? top : (int)random_between(source, 1, top);
        const long double x = truncl(ldexpl((long double)(int64_t)random_bits(source), bits - 63));
        return facts.least < 0 ? x : within(facts, fabsl(x));
    }
    const int low = choice == 1 ? ilogbl(facts.least_normal) : choice == 2 ? -12 : -2;
    const int high = choice == 1 ? top - 1 : choice == 2 ? (top > 64 ? 64 : top - 1) : 6;
    const double x = random_unit(source);
    return within(facts, ldexpl(x + copysign(1, x), (int)random_between(source, low, high)));
}
