/* Where a step's parameters lie, for the code that reads them and the code that fills them. */
#ifndef EPICYCLE_GPU_OPS_STEP_WORDS_H
#define EPICYCLE_GPU_OPS_STEP_WORDS_H

#include "gpu/ops/steps.h"

#define ALIGNED_WORD 0 /* of all the steps': a bit for each buffer whose runs take one access */

/* A step's parameters are numbers of one type:
 * - a constant's parts;
 * - an operation's scale and rounding, with any_scale;
 * - an index step's strides, and then its value at the box's corner;
 * - an access's strides, with any_layout; and then for each padded dimension the position of the
 *   box's corner, and with any_layout the extent. */
enum { SCALE_NUMBER, ROUNDING_NUMBER };

static inline bool is_access(const gpu_step *step)
{
    return step->step.kind == EPI_STEP_LOAD || step->step.kind == EPI_STEP_STORE;
}

static inline ir_type number_type(const gpu_steps *steps, const gpu_step *step)
{
    if (is_access(step)) return steps->wide ? IR_I64 : IR_I32;
    return step->step.kind == EPI_STEP_OP ? IR_I32 : ir_loaded_type(step->step.type);
}

static inline int number_word(const gpu_steps *steps, const gpu_step *step, int number)
{
    return step->word + number * ir_type_bytes(number_type(steps, step)) / 4;
}

/* With d = rank, it is the count of the access's numbers. */
static inline int corner_number(const gpu_steps *steps, const gpu_step *step, int d)
{
    int earlier = __builtin_popcount(step->padded & ((1u << d) - 1));
    return steps->any_layout ? steps->rank + 2 * earlier : earlier;
}

static inline int part_count(epi_type type)
{
    return epi_type_is_complex(type) ? 2 : 1;
}

#endif
