/* The table of signal operations: what each is called, takes and gives. */
#ifndef EPICYCLE_CORE_GRAPH_OPERATIONS_H
#define EPICYCLE_CORE_GRAPH_OPERATIONS_H

#include "base/error.h"

/* How the result's type follows from the inputs'. */
typedef enum result_rule {
    RESULT_SAME,
    RESULT_SCALAR,     /* of a complex type */
    RESULT_COMPLEX,    /* of a scalar type */
    RESULT_UNSIGNED,   /* integers lose their sign */
    RESULT_COUNT,      /* i64 */
    RESULT_SUM,        /* integers widen to 64 bits */
    RESULT_FLOAT,      /* 8- and 16-bit integers become f32, and 32-bit ones f64 */
    RESULT_REAL_FLOAT, /* the scalar of that */
    RESULT_NORM,       /* real integers as RESULT_SUM, and the rest as RESULT_REAL_FLOAT */
    RESULT_DOT         /* 8- and 16-bit integers as RESULT_SUM, and the rest as RESULT_FLOAT */
} result_rule;

/* Whether every backend gives the same floats from the same operands. Integers always are exact. */
typedef enum exactness { INEXACT, EXACT_FOR_REALS, ALWAYS_EXACT } exactness;

/* How errors in an element-wise operation's operands reach its result. */
typedef enum slope_rule {
    SLOPE_UNKNOWN, /* the result may be anything */
    SLOPE_UNIT,    /* they add, at most */
    SLOPE_SQUARE,
    SLOPE_PRODUCT,
    SLOPE_QUOTIENT,
    SLOPE_ROOT,
    SLOPE_CUBE_ROOT,
    SLOPE_ANGLE,
    SLOPE_POLAR,
    SLOPE_EXPONENTIAL,
    SLOPE_LOGARITHM,
    SLOPE_POWER,
    SLOPE_STAIRS,
    SLOPE_THRESHOLD,
    SLOPE_COMPARISON,
    SLOPE_SELECTION
} slope_rule;

typedef struct op_row {
    const char *name;
    const char *input_name[EPI_MAX_OPERANDS];
    const char *formula;
    epi_op_kind kind;
    uint32_t types;
    result_rule result;
    bool is_scaled;
    bool mixes_parts; /* so IEEE 754 does not say what a complex infinity or NaN gives */
    exactness exactness;
    slope_rule slope;
    int cost; /* of one element, roughly, in additions; 0 means 1 */
} op_row;

/* NULL, with the error message set, for a number that is no operation's. */
const op_row *op_row_of(epi_op op);

static inline int op_input_count(const op_row *row)
{
    return row->input_name[2] ? 3 : row->input_name[1] ? 2 : 1;
}

static inline int op_cost(const op_row *row)
{
    return row->cost ? row->cost : 1;
}

#endif
