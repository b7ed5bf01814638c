/* Exact integer arithmetic, then scaled, rounded and saturated. Inputs of up to 16 bits are worked
 * in 32, and wider ones in 64. All that depends on the scale and the rounding alone is the same for
 * every element, so compilers take it out of loops. */
#include "ir/formulas/integers.h"

#include "ir/formulas/floats.h"

#include <math.h>

typedef struct sign_and_magnitude {
    ir_value negative, magnitude; /* the latter is unsigned */
} sign_and_magnitude;

static int bits_of(epi_type type)
{
    return 8 * epi_type_size(epi_type_scalar(type));
}

static bool is_unsigned(epi_type type)
{
    epi_type scalar = epi_type_scalar(type);
    return scalar == EPI_U8 || scalar == EPI_U16 || scalar == EPI_U32;
}

long double integer_min(epi_type type)
{
    return is_unsigned(type) ? 0 : -ldexpl(1, bits_of(type) - 1);
}

long double integer_max(epi_type type)
{
    return ldexpl(1, bits_of(type)) - 1 + integer_min(type);
}

static int width_of(ir_value a)
{
    return 8 * ir_type_bytes(ir_type_of(a));
}

static bool has_sign(ir_value a)
{
    return ir_type_of(a) == IR_I32 || ir_type_of(a) == IR_I64;
}

static ir_value to_unsigned(ir_value a)
{
    return ir_convert(a, width_of(a) == 64 ? IR_U64 : IR_U32);
}

ir_value widen_for_sum(const formula *use, ir_value a)
{
    return ir_convert(a, bits_of(use->type) < 32 ? IR_I32 : IR_I64);
}

ir_value widen_for_product(const formula *use, ir_value a)
{
    ir_value wide = widen_for_sum(use, a);
    return is_unsigned(use->type) ? to_unsigned(wide) : wide;
}

static sign_and_magnitude with_sign(ir_value negative, ir_value bits)
{
    return (sign_and_magnitude){negative, ir_select(negative, ir_neg(bits), bits)};
}

static sign_and_magnitude split_sign(ir_value a)
{
    ir_value negative = has_sign(a) ? ir_lt_k(a, 0) : ir_int(ir_builder_of(a), IR_BOOL, false);
    return with_sign(negative, to_unsigned(a));
}

/* ---- Scaling ---- */

/* A right shift by any count from 0 up. */
static ir_value shift_down(ir_value a, ir_value count)
{
    int width = width_of(a);
    ir_value kept = ir_select(ir_lt_k(count, width), ir_like(a, -1), ir_like(a, 0));
    return ir_and(ir_shr(a, ir_min_k(count, width - 1)), kept);
}

/* The magnitude over 2^count, rounded. It goes up where the remainder exceeds a threshold: half,
 * less one if a tie is to go up. */
static ir_value divide_rounding(ir_value magnitude, ir_value count, ir_value rounding)
{
    int width = width_of(magnitude);
    ir_value zero = ir_like(magnitude, 0), ones = ir_like(magnitude, -1);
    ir_value mask = shift_down(ones, ir_max_k(ir_sub(ir_like(count, width), count), 0));
    ir_value may_go_up =
        ir_and(ir_ne_k(rounding, EPI_ROUND_ZERO), ir_and(ir_gt_k(count, 0), ir_le_k(count, width)));
    ir_value to_even =
        ir_convert(ir_and(may_go_up, ir_eq_k(rounding, EPI_ROUND_EVEN)), ir_type_of(zero));
    ir_value threshold = ir_select(may_go_up, ir_add(ir_shr_k(mask, 1), to_even), ones);

    ir_value quotient = shift_down(magnitude, count);
    ir_value up = ir_gt(ir_and(magnitude, mask), ir_sub(threshold, ir_and(quotient, to_even)));
    return ir_add(quotient, ir_convert(up, ir_type_of(zero)));
}

static ir_value finish(const formula *use, sign_and_magnitude exact, ir_value scale)
{
    ir_value magnitude = divide_rounding(exact.magnitude, ir_max_k(scale, 0), use->rounding);
    ir_value left = ir_max_k(ir_neg(scale), 0);
    ir_value most = ir_like(magnitude, integer_max(use->result_type));
    ir_value least = ir_like(magnitude, -integer_min(use->result_type));
    ir_value fits = ir_le(
        magnitude, ir_select(exact.negative, shift_down(least, left), shift_down(most, left)));
    ir_value shifted = ir_shl(magnitude, ir_min_k(left, width_of(magnitude) - 1));
    magnitude = ir_select(fits, shifted, ir_select(exact.negative, least, most));
    return ir_convert(ir_select(exact.negative, ir_neg(magnitude), magnitude),
                      ir_loaded_type(use->result_type));
}

/* An exact result of bytes is under 2^18, and the result saturates at 2^8. So 32 bits have room to
 * shift it up, and to round it by adding a bias before it is shifted down. */
static ir_value scaled_byte(const formula *use, ir_value exact)
{
    ir_value down = ir_min_k(ir_max_k(use->scale, 0), 20), one = ir_like(down, 1);
    /* Written so, it stays one multiply-add. Compilers would make 1 << n a shift and a sum. */
    ir_value factor = ir_shr(ir_like(one, 256), ir_add_k(ir_min_k(ir_max_k(use->scale, -8), 0), 8));
    ir_value zero = ir_like(one, 0), mask = ir_sub_k(ir_shl(one, down), 1);
    ir_value under_half = ir_shr_k(mask, 1), rounds = ir_min(mask, one);
    ir_value is_away = ir_eq_k(use->rounding, EPI_ROUND_AWAY);
    ir_value truncates = ir_eq_k(use->rounding, EPI_ROUND_ZERO);
    ir_value bias =
        ir_select(truncates, zero, ir_add(under_half, ir_select(is_away, rounds, zero)));
    if (has_sign(exact))
        bias = ir_select(ir_lt_k(exact, 0), ir_select(truncates, mask, under_half), bias);

    /* To round ties to even, an odd quotient adds one more. */
    ir_value odd_bit = ir_select(ir_or(is_away, truncates), zero, ir_shl(rounds, down));
    ir_type type = ir_type_of(exact);
    exact = ir_convert(exact, IR_I32);
    bias = ir_select(ir_ne_k(ir_and(exact, odd_bit), 0), ir_add_k(under_half, 1), bias);
    return ir_convert(ir_shr(ir_fma(exact, factor, bias), down), type);
}

ir_value scaled_integer(const formula *use, ir_value exact)
{
    if (bits_of(use->result_type) > width_of(exact)) exact = ir_convert(exact, IR_I64);
    int64_t scale;
    if (!ir_is_constant(use->scale, &scale) || scale != 0) {
        if (bits_of(use->type) > 8 || bits_of(use->result_type) > 8)
            return finish(use, split_sign(exact), use->scale);
        exact = scaled_byte(use, exact);
    }

    long double end = ldexpl(1, width_of(exact) - has_sign(exact));
    long double least = integer_min(use->result_type), most = integer_max(use->result_type);
    if (has_sign(exact) && least > -end) exact = ir_max_k(exact, least);
    if (most < end - 1) exact = ir_min_k(exact, most);
    return ir_convert(exact, ir_loaded_type(use->result_type));
}

ir_value scaled_float(const formula *use, ir_value a)
{
    a = times_any_power_of_two(a, ir_neg(use->scale));
    a = ir_select(ir_is_nan(a), ir_like(a, 0), a);
    long double most = integer_max(use->result_type);
    /* The greatest float that does not pass it. */
    int lost =
        (int)max_i64(bits_of(use->result_type) - !is_unsigned(use->result_type) - digits_of(a), 0);
    long double cap = most + 1 - ldexpl(1, lost);
    ir_value held = ir_min_k(ir_max_k(a, integer_min(use->result_type)), cap);
    ir_value result =
        ir_convert(ready_to_truncate(held, use->rounding), ir_loaded_type(use->result_type));
    return lost ? ir_select(ir_gt_k(a, cap), ir_like(result, most), result) : result;
}

/* ---- Products ---- */

/* Modulo 2^width. */
static ir_value wrapped_product(const formula *use, ir_value a, ir_value b)
{
    return to_unsigned(ir_mul(widen_for_sum(use, a), widen_for_sum(use, b)));
}

/* With w-bit inputs this runs from 2^(w-1) - 2^(2w-1) to one less than 2^(w-1) + 2^(2w-1). That is
 * 2^(2w) values, so 2w bits hold it if the sign changes a little later than usual. */
static sign_and_magnitude sum_of_products(const formula *use, ir_value a, ir_value b, ir_value c,
                                          ir_value d, ir_value addend)
{
    ir_value sum = ir_add(wrapped_product(use, a, b), wrapped_product(use, c, d));
    if (addend) sum = ir_add(sum, to_unsigned(widen_for_sum(use, addend)));
    int width = width_of(sum);
    return with_sign(ir_ge_k(sum, ldexpl(1, width - 1) + ldexpl(1, width / 2 - 1)), sum);
}

static ir_value difference_of_products(const formula *use, ir_value a, ir_value b, ir_value c,
                                       ir_value d)
{
    ir_value first = ir_mul(widen_for_sum(use, a), widen_for_sum(use, b));
    return ir_sub(first, ir_mul(widen_for_sum(use, c), widen_for_sum(use, d)));
}

ir_value scaled_sum_of_products(const formula *use, ir_value a, ir_value b, ir_value c, ir_value d,
                                ir_value addend)
{
    return finish(use, sum_of_products(use, a, b, c, d, addend), use->scale);
}

ir_value scaled_difference_of_products(const formula *use, ir_value a, ir_value b, ir_value c,
                                       ir_value d, ir_value addend)
{
    ir_value exact = difference_of_products(use, a, b, c, d);
    return scaled_integer(use, addend ? ir_add(exact, addend) : exact);
}

ir_value exact_power(const formula *use, ir_complex a)
{
    return ir_add(wrapped_product(use, a.re, a.re), wrapped_product(use, a.im, a.im));
}

/* ---- Quotients and roots ----
 *
 * A negative scale shifts the operand up first, in twice the result's width, where overflow means
 * that the result saturates. Two more bits below the whole part then tell how to round: whether
 * the fraction is at least a half, and whether it is neither 0 nor a half. */

static ir_value shift_up(ir_value a, ir_value count, ir_value *overflows)
{
    *overflows = ir_gt(a, shift_down(ir_like(a, -1), count));
    return ir_shl(a, ir_min_k(count, width_of(a) - 1));
}

static ir_value finish_with_fraction(const formula *use, sign_and_magnitude whole,
                                     ir_value overflows, ir_value half, ir_value inexact)
{
    ir_type type = ir_type_of(whole.magnitude);
    ir_value too_large = ir_like(whole.magnitude, ldexpl(1, width_of(whole.magnitude) / 2));
    ir_value held = ir_select(overflows, too_large, ir_min(whole.magnitude, too_large));
    ir_value fraction = ir_or(ir_shl_k(ir_convert(half, type), 1), ir_convert(inexact, type));
    whole.magnitude = ir_or(ir_shl_k(held, 2), fraction);
    return finish(use, whole, ir_add_k(ir_max_k(use->scale, 0), 2));
}

/* Where the divisor is zero, the sign of `dividend` decides. */
static ir_value quotient(const formula *use, sign_and_magnitude numerator, ir_value divisor,
                         ir_value dividend)
{
    ir_value overflows, by_zero = ir_eq_k(divisor, 0);
    ir_value shifted = shift_up(numerator.magnitude, ir_max_k(ir_neg(use->scale), 0), &overflows);
    divisor = ir_max_k(divisor, 1);
    ir_value whole = ir_div(shifted, divisor);
    ir_value rest = ir_sub(shifted, ir_mul(whole, divisor)), lacking = ir_sub(divisor, rest);
    ir_value result =
        finish_with_fraction(use, (sign_and_magnitude){numerator.negative, whole}, overflows,
                             ir_ge(rest, lacking), ir_and(ir_ne_k(rest, 0), ir_ne(rest, lacking)));
    ir_value extreme = ir_select(ir_gt_k(dividend, 0), ir_like(result, integer_max(use->type)),
                                 ir_like(result, integer_min(use->type)));
    return ir_select(by_zero, ir_select(ir_eq_k(dividend, 0), dividend, extreme), result);
}

ir_value scaled_quotient(const formula *use, ir_value a, ir_value b)
{
    sign_and_magnitude numerator = split_sign(widen_for_product(use, a));
    sign_and_magnitude divisor = split_sign(widen_for_product(use, b));
    numerator.negative = ir_xor(numerator.negative, divisor.negative);
    return quotient(use, numerator, divisor.magnitude, a);
}

/* a conj(b) / |b|^2 */
ir_complex scaled_complex_quotient(const formula *use, ir_complex a, ir_complex b)
{
    sign_and_magnitude re = sum_of_products(use, a.re, b.re, a.im, b.im, NULL);
    sign_and_magnitude im = split_sign(difference_of_products(use, a.im, b.re, a.re, b.im));
    re.magnitude = ir_convert(re.magnitude, IR_U64);
    im.magnitude = ir_convert(im.magnitude, IR_U64);
    ir_value power = ir_convert(exact_power(use, b), IR_U64);
    return (ir_complex){quotient(use, re, power, a.re), quotient(use, im, power, a.im)};
}

static ir_value floor_of_root(ir_value a)
{
    ir_value estimate = ir_convert(ir_sqrt(ir_convert(a, IR_F32)), ir_type_of(a));
    if (width_of(a) == 64) {
        /* A step of Newton's method doubles the 22 good bits. */
        estimate = ir_max_k(estimate, 1);
        estimate = ir_shr_k(ir_add(estimate, ir_div(a, estimate)), 1);
    }
    estimate = ir_min_k(estimate, ldexpl(1, width_of(a) / 2) - 1);
    ir_value square = ir_mul(estimate, estimate);
    ir_value too_small = ir_gt(ir_sub(a, square), ir_add(estimate, estimate));
    return ir_select(ir_gt(square, a), ir_sub_k(estimate, 1),
                     ir_select(too_small, ir_add_k(estimate, 1), estimate));
}

ir_value scaled_root(const formula *use, ir_value exact)
{
    if (has_sign(exact)) exact = to_unsigned(ir_max_k(exact, 0));
    ir_value overflows;
    ir_value shifted = shift_up(exact, ir_mul_k(ir_max_k(ir_neg(use->scale), 0), 2), &overflows);
    ir_value whole = floor_of_root(shifted), rest = ir_sub(shifted, ir_mul(whole, whole));
    /* (whole + 1/2)^2 = whole^2 + whole + 1/4, which no integer is. */
    return finish_with_fraction(use, split_sign(whole), overflows, ir_gt(rest, whole),
                                ir_ne_k(rest, 0));
}
