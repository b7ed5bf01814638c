/* The parts of floats, and arithmetic in twice their precision. */
#include "ir/formulas/floats.h"

#include <epicycle/signal.h>
#include <math.h>

#define SIGN_BIT 0x80000000u

ir_value top_word(ir_value a)
{
    return is_double(a) ? ir_high_word(a) : ir_bitcast(a, IR_U32);
}

ir_value with_top_word(ir_value a, ir_value word)
{
    return is_double(a) ? ir_from_words(IR_F64, ir_low_word(a), word) : ir_bitcast(word, IR_F32);
}

ir_value sign_bit_is_set(ir_value a)
{
    return ir_lt_k(ir_convert(top_word(a), IR_I32), 0);
}

ir_value times_sign_of(ir_value a, ir_value model)
{
    return with_top_word(a, ir_xor(top_word(a), ir_and_k(top_word(model), SIGN_BIT)));
}

ir_value negate_if(ir_value condition, ir_value a)
{
    return ir_select(condition, ir_neg(a), a);
}

ir_value is_infinite(ir_value a)
{
    return ir_eq_k(ir_abs(a), INFINITY);
}

ir_value exponent_of(ir_value a)
{
    ir_value biased = ir_shr_k(ir_and_k(top_word(a), SIGN_BIT - 1), top_fraction_bits(a));
    return ir_sub_k(ir_convert(biased, IR_I32), max_exponent_of(a));
}

ir_value power_of_two(ir_value model, ir_value exponent)
{
    ir_value biased = ir_convert(ir_add_k(exponent, max_exponent_of(model)), IR_U32);
    return with_top_word(ir_like(model, 0), ir_shl_k(biased, top_fraction_bits(model)));
}

ir_value times_power_of_two(ir_value a, ir_value exponent)
{
    ir_value half = ir_shr_k(exponent, 1);
    return ir_mul(ir_mul(a, power_of_two(a, half)), power_of_two(a, ir_sub(exponent, half)));
}

/* The largest factor comes last, so that if an earlier product is inexact the result is zero. */
ir_value times_any_power_of_two(ir_value a, ir_value exponent)
{
    int limit = max_exponent_of(a) - 1;
    ir_value step[3];
    for (int i = COUNT_OF(step) - 1; i >= 0; i--) {
        step[i] = ir_min_k(ir_max_k(exponent, -limit), limit);
        exponent = ir_sub(exponent, step[i]);
    }
    for (int i = 0; i < COUNT_OF(step); i++) {
        int64_t known;
        if (!ir_is_constant(step[i], &known) || known != 0) a = ir_mul(a, power_of_two(a, step[i]));
    }
    return a;
}

ir_value ready_to_truncate(ir_value a, ir_value rounding)
{
    /* A whole half would carry the float just below a half up to 1. */
    ir_value almost_half = ir_like(a, 0.5L - ldexpl(1, -digits_of(a) - 1));
    ir_value nudge = ir_select(ir_eq_k(rounding, EPI_ROUND_AWAY), almost_half, ir_like(a, 0));
    return ir_select(ir_eq_k(rounding, EPI_ROUND_EVEN), ir_round_even(a),
                     ir_add(a, times_sign_of(nudge, a)));
}

/* A sum with 1.5 * 2^(digits - 1) has no fraction, and the integer in its low bits. */
ir_value nearest_multiple(ir_value a, long double factor, ir_value *integer)
{
    ir_value shifter = ir_like(a, ldexpl(1.5L, digits_of(a) - 1));
    ir_value shifted = ir_add(ir_mul_k(a, factor), shifter);
    ir_value bits =
        is_double(a) ? ir_low_word(shifted) : ir_sub(top_word(shifted), top_word(shifter));
    *integer = ir_convert(bits, IR_I32);
    return ir_sub(shifted, shifter);
}

ir_value polynomial(ir_value x, long double (*coefficient)(int k), int first, int last)
{
    ir_value sum = ir_like(x, coefficient(last));
    for (int k = last - 1; k >= first; k--) sum = ir_fma(sum, x, ir_like(x, coefficient(k)));
    return sum;
}

/* ---- Double words ---- */

double_word double_word_of(ir_value a)
{
    return (double_word){a, ir_like(a, 0)};
}

double_word double_word_constant(ir_value model, double high, double low)
{
    double rounded = is_double(model) ? high : (float)high;
    return (double_word){ir_like(model, rounded), ir_like(model, high - rounded + low)};
}

/* Knuth's sum, which is exact whichever is larger. */
double_word exact_sum(ir_value a, ir_value b)
{
    ir_value sum = ir_add(a, b), from_b = ir_sub(sum, a), from_a = ir_sub(sum, from_b);
    return (double_word){sum, ir_add(ir_sub(a, from_a), ir_sub(b, from_b))};
}

/* Each part has half of the digits. */
static double_word split(ir_value a)
{
    ir_value high =
        is_double(a) ? ir_from_words(IR_F64, ir_and_k(ir_low_word(a), 0xf8000000u), ir_high_word(a))
                     : with_top_word(a, ir_and_k(top_word(a), 0xfffff000u));
    return (double_word){high, ir_sub(a, high)};
}

/* Dekker's product, since a device's fma may round twice. */
static double_word exact_product(ir_value a, ir_value b)
{
    double_word x = split(a), y = split(b);
    ir_value product = ir_mul(a, b);
    ir_value error = ir_sub(ir_mul(x.high, y.high), product);
    error = ir_fma(x.low, y.high, ir_fma(x.high, y.low, error));
    return (double_word){product, ir_fma(x.low, y.low, error)};
}

double_word double_word_add(double_word a, double_word b)
{
    double_word sum = exact_sum(a.high, b.high);
    return (double_word){sum.high, ir_add(sum.low, ir_add(a.low, b.low))};
}

double_word double_word_mul(double_word a, double_word b)
{
    double_word product = exact_product(a.high, b.high);
    product.low = ir_fma(a.high, b.low, ir_fma(a.low, b.high, product.low));
    return product;
}

double_word double_word_div(ir_value a, double_word b)
{
    ir_value quotient = ir_div(a, b.high);
    double_word back = double_word_mul(double_word_of(quotient), b);
    return (double_word){quotient, ir_div(ir_sub(ir_sub(a, back.high), back.low), b.high)};
}
