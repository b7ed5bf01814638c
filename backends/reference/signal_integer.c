/* Element-wise operations on integers, exactly, in 128 bits. */
#include "operations.h"

#include <math.h>

/* Stands for any magnitude that saturates every type. */
#define HUGE_RESULT ((wide)1 << 64)

/* Rounds whole + fraction, where `versus_half` has the sign of fraction - 1/2. */
static wide round_magnitude(wide whole, wide versus_half, epi_rounding rounding)
{
    if (rounding == EPI_ROUND_ZERO || versus_half < 0) return whole;
    if (versus_half == 0 && rounding == EPI_ROUND_EVEN) return whole + whole % 2;
    return whole + 1;
}

/* top / bottom * 2^-scale, rounded. Doubling stops once it can no longer change the answer. */
static long double quotient(const epi_signal_call *call, wide top, wide bottom)
{
    const int sign = (top < 0) == (bottom < 0) ? 1 : -1;
    if (top < 0) top = -top;
    if (bottom < 0) bottom = -bottom;
    if (top == 0) return 0;
    if (bottom == 0) return (long double)(sign * HUGE_RESULT);
    for (int s = 0; s < call->scale && bottom <= 2 * top; s++) bottom *= 2;
    for (int s = 0; s > call->scale && top < HUGE_RESULT * bottom; s--) top *= 2;
    return (long double)(sign * round_magnitude(top / bottom, 2 * (top % bottom) - bottom,
                                                call->rounding));
}

static value scaled(const epi_signal_call *call, wide re, wide im)
{
    return (value){quotient(call, re, 1), quotient(call, im, 1)};
}

/* sqrt(x) * 2^-scale, rounded: the root of the fraction x * 4^-scale. */
static value root(const epi_signal_call *call, wide top)
{
    if (top <= 0) return (value){0};
    wide bottom = 1;
    for (int s = 0; s < call->scale && bottom <= 4 * top; s++) bottom *= 4;
    for (int s = 0; s > call->scale && top < HUGE_RESULT; s--) top *= 4;
    wide whole = (wide)sqrtl((long double)top / (long double)bottom);
    while (whole * whole * bottom > top) whole--;
    while ((whole + 1) * (whole + 1) * bottom <= top) whole++;
    const wide versus_half = 4 * top - (2 * whole + 1) * (2 * whole + 1) * bottom;
    return (value){(long double)round_magnitude(whole, versus_half, call->rounding), 0};
}

/* The value that the low bits of x have in the result's type. */
static value wrapped(const epi_signal_call *call, wide x)
{
    const epi_type type = call->out.type;
    const wide modulus = (wide)1 << 8 * epi_type_size(type);
    x &= modulus - 1;
    if ((type == EPI_I8 || type == EPI_I16 || type == EPI_I32) && x >= modulus / 2) x -= modulus;
    return (value){(long double)x, 0};
}

value integer_formula(const epi_signal_call *call, const value *in)
{
    /* The inputs are a + bi, c + di and e + fi. */
    const wide a = (int64_t)in[0].re, b = (int64_t)in[0].im, c = (int64_t)in[1].re,
               d = (int64_t)in[1].im;
    const wide e = (int64_t)in[2].re, f = (int64_t)in[2].im;
    const int shift = c < 0 || c > 32 ? 32 : (int)c;
    switch (call->op) {
    case EPI_OP_SQR: return scaled(call, a * a - b * b, 2 * a * b);
    case EPI_OP_ADD: return scaled(call, a + c, b + d);
    case EPI_OP_SUB: return scaled(call, a - c, b - d);
    case EPI_OP_MUL:
    case EPI_OP_ADD_PRODUCT: return scaled(call, a * c - b * d + e, a * d + b * c + f);
    case EPI_OP_MUL_CONJ: return scaled(call, a * c + b * d, b * c - a * d);
    case EPI_OP_DIV:
        if (d == 0) return (value){quotient(call, a, c), quotient(call, b, c)};
        return (value){quotient(call, a * c + b * d, c * c + d * d),
                       quotient(call, b * c - a * d, c * c + d * d)};
    case EPI_OP_SQRT: return root(call, a);
    case EPI_OP_MAGNITUDE: return root(call, a * a + b * b);
    case EPI_OP_POWER: return scaled(call, a * a + b * b, 0);
    case EPI_OP_CONVERT: return scaled(call, a, b);
    case EPI_OP_RAMP: return scaled(call, a + c * e, 0);
    case EPI_OP_AND: return wrapped(call, a & c);
    case EPI_OP_OR: return wrapped(call, a | c);
    case EPI_OP_XOR: return wrapped(call, a ^ c);
    case EPI_OP_NOT: return wrapped(call, ~a);
    case EPI_OP_SHIFT_LEFT: return wrapped(call, a * ((wide)1 << shift));
    case EPI_OP_SHIFT_RIGHT: return wrapped(call, a >> shift);
    /* The rest choose, move and negate, which long double does exactly. */
    default: return float_formula(call, in);
    }
}
