/* Multiply-adds whose bits do not depend on where in a kernel they stand. A stream needs that,
 * because a sample may meet another branch of the kernel when the signal is cut differently. */
#ifndef EPICYCLE_GPU_FILTERS_PRODUCTS_H
#define EPICYCLE_GPU_FILTERS_PRODUCTS_H

#include "gpu/ops/steps.h"

/* Elsewhere the compiler may fuse one multiply-add and not another. */
static inline bool always_fuses(const gpu_caps *caps)
{
    return caps->dialect != GPU_GLSL && !caps->emulates_fma;
}

static inline ir_value real_multiply_add(bool fuses, ir_value a, ir_value b, ir_value c)
{
    ir_builder *builder = ir_builder_of(a);
    bool was_precise = ir_set_precise(builder, true);
    ir_value sum = fuses ? ir_fma(a, b, c) : ir_add(ir_mul(a, b), c);
    ir_set_precise(builder, was_precise);
    return sum;
}

/* x * factor + sum. The factor may be real where the others are complex. */
static inline ir_complex multiply_add(bool fuses, ir_complex x, ir_complex factor, ir_complex sum)
{
    sum.re = real_multiply_add(fuses, x.re, factor.re, sum.re);
    if (x.im) sum.im = real_multiply_add(fuses, x.im, factor.re, sum.im);
    if (!x.im || !factor.im) return sum;
    return (ir_complex){real_multiply_add(fuses, ir_neg(x.im), factor.im, sum.re),
                        real_multiply_add(fuses, x.re, factor.im, sum.im)};
}

/* A real or complex variable. */
typedef struct number_variable {
    ir_variable re, im;
} number_variable;

static inline ir_complex zero_of(ir_builder *builder, epi_type type)
{
    ir_value zero = ir_int(builder, ir_loaded_type(type), 0);
    return (ir_complex){zero, epi_type_is_complex(type) ? zero : NULL};
}

static inline number_variable declare_number(ir_complex initial)
{
    number_variable variable = {.re = ir_declare(initial.re)};
    if (initial.im) variable.im = ir_declare(initial.im);
    return variable;
}

static inline ir_complex get_number(number_variable variable)
{
    return (ir_complex){ir_get(variable.re), variable.im.declaration ? ir_get(variable.im) : NULL};
}

static inline void set_number(number_variable variable, ir_complex value)
{
    ir_set(variable.re, value.re);
    if (value.im) ir_set(variable.im, value.im);
}

#endif
