/* The type rules of signal operations, and the normal form in which drivers get them. */
#ifndef EPICYCLE_CORE_GRAPH_SIGNAL_CALL_H
#define EPICYCLE_CORE_GRAPH_SIGNAL_CALL_H

#include "graph/operations.h"

/* Past these scales, every result is already zero, saturated or infinite. */
#define INTEGER_SCALE_LIMIT 128
#define FLOAT_SCALE_LIMIT 2200

static inline bool is_complex_by_real(epi_type complex_type, epi_type real_type)
{
    return (real_type == EPI_F32 || real_type == EPI_F64) &&
           complex_type == epi_type_complex(real_type);
}

/* The type of constant input `index` beside arrays of `array_type`. It stays real beside complex
 * floats where it may, which is faster, and keeps an infinite part from making the other NaN. */
static inline epi_type signal_constant_type(epi_op op, int index, const double value[2],
                                            epi_type array_type)
{
    const bool may_be_real = op == EPI_OP_MUL || (op == EPI_OP_DIV && index == 1);
    if (!may_be_real || !epi_type_is_float(array_type)) return array_type;
    return value[1] == 0 ? epi_type_scalar(array_type) : epi_type_complex(array_type);
}

/* Checks the types of an operation's inputs, and gives the type of its result. A conversion's is
 * its input's: signal_check_output() checks any other. */
epi_status signal_check_inputs(epi_op op, const epi_type *inputs, int count, epi_type *result);

/* Checks the type of the output, and the options, against the `result` found above. */
epi_status signal_check_output(epi_op op, epi_type result, epi_type out,
                               const epi_op_options *options);

/* Checks that a constant, called `name` in the message, can be an input of `type`. */
epi_status signal_check_constant(const char *name, const double value[2], epi_type type);

/* Refuses an exact sum of so many terms of `type` that it could exceed 64 bits. */
epi_status signal_check_sum_fits(epi_op op, epi_type type, int64_t terms);

int32_t signal_bounded_scale(int32_t scale, epi_type in, epi_type out);

/* Brings a checked call to the form that driver.h promises, and sets its kind and inner_rank. A
 * reduction is over the dimensions where out's stride is 0, and one dimension at least must be
 * such or have length 1. The real factor of a complex product must be second already. */
void signal_call_normalise(epi_signal_call *call);

#endif
