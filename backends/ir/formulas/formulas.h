/* The element-wise operations of signal.h, written once on the IR for every backend but the
 * reference. */
#ifndef EPICYCLE_IR_FORMULAS_FORMULAS_H
#define EPICYCLE_IR_FORMULAS_FORMULAS_H

#include "ir/ir.h"

/* One use of an operation. Values have ir_loaded_type of their epi_type, and a real one has no
 * `im`. Inputs have one type, but for a real factor or divisor of a complex float. A ramp has
 * three: start, step and index. */
typedef struct formula {
    epi_op op;
    epi_type type, result_type;
    ir_complex in[EPI_MAX_OPERANDS];
    ir_value scale, rounding; /* IR_I32. Constants give shorter code, a scale of 0 above all */
    /* If this is not NULL the code has no branch, and where the value that is left here is true its
     * result is wrong. Most formulas are always right, and leave it as it was. */
    ir_value *unusual;
} formula;

/* A result of a type narrower than 32 bits is only ready to be stored; ir_as_stored makes it fit
 * for further use. */
ir_complex formula_result(const formula *use);

#endif
