/* Products, magnitudes, quotients and roots of complex floats, whose intermediate values might
 * leave the type's range. */
#include "ir/formulas/elementary.h"
#include "ir/formulas/floats.h"

#include <math.h>

/* The exponent of the larger part, held to where its power of two and the inverse are normal. */
static ir_value common_exponent(ir_complex z)
{
    int limit = max_exponent_of(z.re) - 1;
    return ir_min_k(ir_max_k(ir_max(exponent_of(z.re), exponent_of(z.im)), -limit), limit);
}

static ir_complex over_power_of_two(ir_complex z, ir_value exponent)
{
    return ir_cscale(z, power_of_two(z.re, ir_neg(exponent)));
}

static ir_value power(ir_complex z)
{
    return ir_fma(z.re, z.re, ir_mul(z.im, z.im));
}

ir_value complex_magnitude(ir_complex z)
{
    ir_value exponent = common_exponent(z);
    ir_value size = ir_sqrt(power(over_power_of_two(z, exponent)));
    size = ir_mul(size, power_of_two(size, exponent));
    return ir_select(ir_or(is_infinite(z.re), is_infinite(z.im)), ir_like(size, INFINITY), size);
}

static ir_value sum_of_parts(ir_complex z)
{
    return ir_add(ir_abs(z.re), ir_abs(z.im));
}

/* If the result fits, no term is more than 2 sqrt(2) times the greatest number. So near that number
 * it is enough to compute a quarter of the result. */
ir_complex complex_product(ir_complex a, ir_complex b, ir_complex addend)
{
    ir_value bound = ir_mul(sum_of_parts(a), sum_of_parts(b)), one = ir_like(bound, 1);
    ir_value is_large = ir_gt_k(bound, ldexpl(1, max_exponent_of(bound) - 1));
    ir_value share = ir_select(is_large, ir_like(one, 0.25L), one);
    ir_complex result = ir_cmul(ir_cscale(a, share), b);
    if (addend.re) result = ir_cfma(addend, share, result);
    return ir_cscale(result, ir_select(is_large, ir_like(one, 4), one));
}

ir_complex complex_quotient(ir_complex a, ir_complex b)
{
    ir_value above = common_exponent(a), below = common_exponent(b);
    b = over_power_of_two(b, below);
    ir_complex product = ir_cmul_conj(over_power_of_two(a, above), b);
    ir_value divisor = power(b), exponent = ir_sub(above, below);
    return (ir_complex){times_power_of_two(ir_div(product.re, divisor), exponent),
                        times_power_of_two(ir_div(product.im, divisor), exponent)};
}

/* The larger part of the root is t = sqrt((|z| + |re|) / 2), and the other im / 2t. */
ir_complex complex_root(ir_complex z)
{
    ir_value half_exponent = ir_shr_k(common_exponent(z), 1);
    ir_complex unit = over_power_of_two(z, ir_mul_k(half_exponent, 2));
    ir_value larger = ir_sqrt(ir_mul_k(ir_add(ir_sqrt(power(unit)), ir_abs(unit.re)), 0.5L));
    larger = ir_mul(larger, power_of_two(larger, half_exponent));
    ir_value smaller = ir_div(ir_abs(z.im), ir_add(larger, larger));
    smaller = ir_select(ir_eq_k(larger, 0), larger, smaller);

    ir_value infinity = ir_like(larger, INFINITY), steep = is_infinite(z.im);
    larger = ir_select(ir_or(steep, is_infinite(z.re)), infinity, larger);
    smaller = ir_select(steep, infinity, smaller);
    ir_value left = ir_lt_k(z.re, 0);
    return (ir_complex){ir_select(left, smaller, larger),
                        times_sign_of(ir_select(left, larger, smaller), z.im)};
}
