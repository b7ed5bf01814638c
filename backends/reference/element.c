/* Reading and writing one stored scalar of any type. */
#include "element.h"

#include <math.h>

/* A 16-bit floating-point format. */
typedef struct format {
    int fraction_bits, bias;
} format;

static const format f16 = {10, 15}, bf16 = {7, 127};

static long double decode(format f, uint16_t bits)
{
    int one = 1 << f.fraction_bits, fraction = bits % one, exponent = (bits & 0x7fff) / one;
    long double magnitude;
    if (exponent == 0)
        magnitude = ldexpl(fraction, 1 - f.bias - f.fraction_bits);
    else if (exponent <= 2 * f.bias)
        magnitude = ldexpl(one + fraction, exponent - f.bias - f.fraction_bits);
    else
        magnitude = fraction ? NAN : INFINITY;
    return bits & 0x8000 ? -magnitude : magnitude;
}

static uint16_t encode(format f, long double value)
{
    int one = 1 << f.fraction_bits, infinity = (2 * f.bias + 1) * one, bits = infinity;
    if (isnan(value)) return (uint16_t)(infinity + one / 2);
    long double magnitude = fabsl(value);
    if (magnitude < ldexpl(1, f.bias + 1)) {
        int exponent = magnitude < ldexpl(1, 1 - f.bias) ? 1 - f.bias : ilogbl(magnitude);
        /* A significand that rounds up to the next power of two carries into the exponent. */
        bits = (exponent + f.bias - 1) * one +
               (int)nearbyintl(ldexpl(magnitude, f.fraction_bits - exponent));
    }
    return (uint16_t)(signbit(value) ? bits | 0x8000 : bits);
}

long double element_read(epi_type scalar, const void *at)
{
    switch (scalar) {
    case EPI_F64: return *(const double *)at;
    case EPI_F32: return *(const float *)at;
    case EPI_F16: return decode(f16, *(const uint16_t *)at);
    case EPI_BF16: return decode(bf16, *(const uint16_t *)at);
    case EPI_I64: return (long double)*(const int64_t *)at;
    case EPI_I32: return *(const int32_t *)at;
    case EPI_U32: return *(const uint32_t *)at;
    case EPI_I16: return *(const int16_t *)at;
    case EPI_U16: return *(const uint16_t *)at;
    case EPI_I8: return *(const int8_t *)at;
    default: return *(const uint8_t *)at;
    }
}

void element_write(epi_type scalar, void *at, long double value)
{
    switch (scalar) {
    case EPI_F64: *(double *)at = (double)value; break;
    case EPI_F32: *(float *)at = (float)value; break;
    case EPI_F16: *(uint16_t *)at = encode(f16, value); break;
    case EPI_BF16: *(uint16_t *)at = encode(bf16, value); break;
    case EPI_I64: *(int64_t *)at = (int64_t)value; break;
    case EPI_I32:
    case EPI_U32: *(uint32_t *)at = (uint32_t)(int64_t)value; break;
    case EPI_I16:
    case EPI_U16: *(uint16_t *)at = (uint16_t)(int64_t)value; break;
    default: *(uint8_t *)at = (uint8_t)(int64_t)value; break;
    }
}
