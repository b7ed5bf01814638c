/* The parts of IR_F32 and IR_F64 values, and arithmetic in twice their precision. All of it needs
 * a builder that is set to be precise, and none of it 64-bit integers. */
#ifndef EPICYCLE_IR_FORMULAS_FLOATS_H
#define EPICYCLE_IR_FORMULAS_FLOATS_H

#include "ir/ir.h"

static inline bool is_double(ir_value a)
{
    return ir_type_of(a) == IR_F64;
}

static inline int digits_of(ir_value a)
{
    return is_double(a) ? 53 : 24;
}

/* The greatest exponent of a's type, which is also its bias. */
static inline int max_exponent_of(ir_value a)
{
    return is_double(a) ? 1023 : 127;
}

/* The bits of the fraction that share a word with the exponent. */
static inline int top_fraction_bits(ir_value a)
{
    return is_double(a) ? 20 : 23;
}

/* The IR_U32 that holds the sign and the exponent, and a's value with another in its place. */
ir_value top_word(ir_value a);
ir_value with_top_word(ir_value a, ir_value word);

ir_value sign_bit_is_set(ir_value a);
ir_value times_sign_of(ir_value a, ir_value model);
ir_value negate_if(ir_value condition, ir_value a);
ir_value is_infinite(ir_value a);

/* An IR_I32: floor(log2 |a|), but -max_exponent_of(a) for zeros and subnormals. */
ir_value exponent_of(ir_value a);

/* 2^exponent in the model's type, where it must be a normal number. */
ir_value power_of_two(ir_value model, ir_value exponent);

/* a * 2^exponent, rounded once: for up to twice the type's exponents and a not far from 1, or for
 * any of both. The second is cheap only where the exponent is the same for all elements. */
ir_value times_power_of_two(ir_value a, ir_value exponent);
ir_value times_any_power_of_two(ir_value a, ir_value exponent);

/* A value whose whole part is a, rounded as the epi_rounding says. */
ir_value ready_to_truncate(ir_value a, ir_value rounding);

/* The whole number nearest a * factor, which must be under 2^22, or 2^31 for a double; and in
 * `integer` the same as an IR_I32. */
ir_value nearest_multiple(ir_value a, long double factor, ir_value *integer);

/* The sum of coefficient(k) x^(k - first), for first <= k <= last. */
ir_value polynomial(ir_value x, long double (*coefficient)(int k), int first, int last);

/* The unevaluated sum high + low, where low is no more than a few ulp of high. */
typedef struct double_word {
    ir_value high, low;
} double_word;

double_word double_word_of(ir_value a);
double_word double_word_constant(ir_value model, double high, double low);
double_word exact_sum(ir_value a, ir_value b);
double_word double_word_add(double_word a, double_word b);
double_word double_word_mul(double_word a, double_word b);
double_word double_word_div(ir_value a, double_word b);

#endif
