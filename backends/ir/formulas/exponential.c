/* Exponentials, logarithms, powers and cube roots, from Taylor series on reduced arguments. */
#include "ir/formulas/elementary.h"
#include "ir/formulas/floats.h"

#include <math.h>

#define LN2 0.693147180559945309417232121458176568L
#define LN2_HIGH 0x1.62e42fefa39efp-1
#define LN2_LOW 0x1.abc9e3b39803fp-56
#define TWO_THIRDS_HIGH 0x1.5555555555555p-1
#define TWO_THIRDS_LOW 0x1.5555555555555p-55

/* A constant's first 15 bits, whose product with any exponent is exact. */
static long double leading_bits(long double number)
{
    int exponent;
    long double fraction = frexpl(number, &exponent);
    return ldexpl(roundl(ldexpl(fraction, 15)), exponent - 15);
}

static long double inverse_factorial(int k)
{
    return k == 0 ? 1 : inverse_factorial(k - 1) / k;
}

/* exp(x + tail) = 2^k exp(r), with |r| <= ln(2)/2. `tail` is small, or NULL. */
static ir_value exponential_with_tail(ir_value x, ir_value tail)
{
    /* Past this the result is zero or infinite. NaN passes through. */
    ir_value limit = ir_like(x, (max_exponent_of(x) + digits_of(x) + 1) * LN2);
    ir_value beyond = ir_gt(ir_abs(x), limit);
    x = ir_select(beyond, times_sign_of(limit, x), x);

    ir_value exponent, k = nearest_multiple(x, 1 / LN2, &exponent);
    long double high = leading_bits(LN2), low = LN2_HIGH - high + LN2_LOW;
    ir_value r = ir_fma(k, ir_like(x, -low), ir_fma(k, ir_like(x, -high), x));
    if (tail) r = ir_add(r, ir_select(beyond, ir_like(x, 0), tail));
    return times_power_of_two(polynomial(r, inverse_factorial, 0, is_double(x) ? 13 : 7), exponent);
}

ir_value exponential(ir_value x)
{
    return exponential_with_tail(x, NULL);
}

/* x = 2^exponent (1 + excess), with 1 + excess from sqrt(1/2) to sqrt(2). */
typedef struct near_one {
    ir_value exponent, excess;
    ir_value is_zero; /* x is zero, or a subnormal that the device takes for zero */
} near_one;

static near_one reduce_to_near_one(ir_value x)
{
    ir_value subnormal = ir_lt_k(x, ldexpl(1, 1 - max_exponent_of(x)));
    x = ir_select(subnormal, ir_mul_k(x, ldexpl(1, digits_of(x))), x);
    ir_value start = top_word(ir_like(x, sqrtl(0.5L)));
    ir_value above = ir_sub(top_word(x), start);
    ir_value exponent = ir_shr_k(ir_convert(above, IR_I32), top_fraction_bits(x));
    ir_value fraction = ir_and_k(above, (1 << top_fraction_bits(x)) - 1);
    exponent = ir_select(subnormal, ir_sub_k(exponent, digits_of(x)), exponent);
    return (near_one){ir_convert(exponent, ir_type_of(x)),
                      ir_sub_k(with_top_word(x, ir_add(fraction, start)), 1), ir_eq_k(x, 0)};
}

/* log(1 + f) = 2 atanh(s) = s (2 + 2/3 s^2 + 2/5 s^4 + ...), where s = f / (2 + f). */
static long double atanh_coefficient(int k)
{
    return 2.0L / (2 * k + 1);
}

ir_value logarithm(ir_value x, long double factor)
{
    near_one parts = reduce_to_near_one(x);
    ir_value f = parts.excess, s = ir_div(f, ir_add_k(f, 2)), square = ir_mul(s, s);
    ir_value series = polynomial(square, atanh_coefficient, 1, is_double(x) ? 10 : 4);
    /* 2s = f - sf, which keeps the rounding of s out of the leading term. */
    ir_value small = ir_fma(s, ir_fma(square, series, ir_neg(f)), f);

    long double high = leading_bits(LN2 * factor), low = LN2 * factor - high;
    ir_value result = ir_fma(small, ir_like(x, factor), ir_mul_k(parts.exponent, low));
    result = ir_fma(parts.exponent, ir_like(x, high), result);
    result = ir_select(ir_lt_k(x, INFINITY), result, x);
    result = ir_select(ir_lt_k(x, 0), ir_like(x, NAN), result);
    return ir_select(parts.is_zero, ir_like(x, -INFINITY), result);
}

/* An error in the logarithm grows with the exponent of the result, so it needs ten more bits. */
static double_word precise_logarithm(near_one x)
{
    ir_value f = x.excess;
    double_word two = double_word_of(ir_like(f, 2));
    double_word s = double_word_div(f, double_word_add(two, double_word_of(f)));
    double_word square = double_word_mul(s, s);
    ir_value tail = polynomial(square.high, atanh_coefficient, 2, is_double(f) ? 12 : 6);
    double_word series = double_word_add(double_word_constant(f, TWO_THIRDS_HIGH, TWO_THIRDS_LOW),
                                         double_word_of(ir_mul(square.high, tail)));
    series = double_word_add(two, double_word_mul(square, series));
    double_word whole =
        double_word_mul(double_word_of(x.exponent), double_word_constant(f, LN2_HIGH, LN2_LOW));
    return double_word_add(whole, double_word_mul(s, series));
}

ir_value real_power(ir_value base, ir_value exponent)
{
    /* Larger exponents, infinities too, give what this even one does. */
    const long double huge = 0x1p80L;
    ir_value y = ir_min_k(ir_max_k(exponent, -huge), huge);
    near_one parts = reduce_to_near_one(ir_abs(base));
    double_word product = double_word_mul(double_word_of(y), precise_logarithm(parts));
    ir_value result = exponential_with_tail(product.high, product.low);

    ir_value infinite = is_infinite(base);
    ir_value extreme =
        ir_select(ir_xor(infinite, ir_lt_k(y, 0)), ir_like(y, INFINITY), ir_like(y, 0));
    ir_value is_extreme = ir_or(infinite, parts.is_zero);
    result = ir_select(is_extreme, extreme, result);

    ir_value whole = ir_eq(ir_floor(y), y), half = ir_mul_k(y, 0.5L);
    result =
        ir_select(ir_and(whole, ir_ne(ir_floor(half), half)), times_sign_of(result, base), result);
    ir_value undefined = ir_and(ir_lt_k(base, 0), ir_not(ir_or(whole, is_extreme)));
    undefined = ir_or(undefined, ir_or(ir_is_nan(base), ir_is_nan(exponent)));
    result = ir_select(undefined, ir_like(y, NAN), result);
    return ir_select(ir_or(ir_eq_k(exponent, 0), ir_eq_k(base, 1)), ir_like(y, 1), result);
}

/* exp(log(x) / 3) has more than half of the digits, and a step of Newton's method the rest. */
ir_value cube_root(ir_value x)
{
    ir_value size = ir_abs(x), estimate = exponential(logarithm(size, 1.0L / 3));
    ir_value step = ir_sub(ir_div(size, ir_mul(estimate, estimate)), estimate);
    ir_value root = ir_fma(step, ir_like(x, 1.0L / 3), estimate);
    ir_value exact = ir_or(ir_eq_k(estimate, 0), is_infinite(x));
    return times_sign_of(ir_select(exact, estimate, root), x);
}
