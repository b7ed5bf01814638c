/* Exact integer arithmetic, then scaled by 2^-scale, rounded and saturated to the result's type. */
#ifndef EPICYCLE_IR_FORMULAS_INTEGERS_H
#define EPICYCLE_IR_FORMULAS_INTEGERS_H

#include "ir/formulas/formulas.h"

/* The limits of an integer type's scalar. */
long double integer_min(epi_type type);
long double integer_max(epi_type type);

/* An input in a type that holds a sum of two, or a product plus one more. */
ir_value widen_for_sum(const formula *use, ir_value a);
ir_value widen_for_product(const formula *use, ir_value a);

/* Each gives the finished result, from a value of any integer type, or from inputs. */
ir_value scaled_integer(const formula *use, ir_value exact);
ir_value scaled_float(const formula *use, ir_value a);
ir_value scaled_root(const formula *use, ir_value exact);
ir_value scaled_quotient(const formula *use, ir_value a, ir_value b);
ir_complex scaled_complex_quotient(const formula *use, ir_complex a, ir_complex b);

/* a * b + c * d + addend, and a * b - c * d + addend, of signed inputs. `addend` may be NULL. */
ir_value scaled_sum_of_products(const formula *use, ir_value a, ir_value b, ir_value c, ir_value d,
                                ir_value addend);
ir_value scaled_difference_of_products(const formula *use, ir_value a, ir_value b, ir_value c,
                                       ir_value d, ir_value addend);

ir_value exact_power(const formula *use, ir_complex a); /* unsigned */

#endif
