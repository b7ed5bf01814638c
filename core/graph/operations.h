/* The table of signal operations: what each is called, takes and gives. */
#ifndef EPICYCLE_CORE_GRAPH_OPERATIONS_H
#define EPICYCLE_CORE_GRAPH_OPERATIONS_H

#include "base/error.h"

/* How the result's type follows from the inputs'. */
typedef enum result_rule {
    RESULT_SAME,
    RESULT_SCALAR,     /* of a complex type */
    RESULT_COMPLEX,    /* of a scalar type */
    RESULT_COUNT,      /* i64 */
    RESULT_SUM,        /* integers widen to 64 bits */
    RESULT_FLOAT,      /* 8- and 16-bit integers become f32, and 32-bit ones f64 */
    RESULT_REAL_FLOAT, /* the scalar of that */
    RESULT_NORM,       /* real integers as RESULT_SUM, and the rest as RESULT_REAL_FLOAT */
    RESULT_DOT         /* 8- and 16-bit integers as RESULT_SUM, and the rest as RESULT_FLOAT */
} result_rule;

typedef struct op_row {
    const char *name;
    const char *input_name[EPI_MAX_OPERANDS];
    const char *formula;
    epi_op_kind kind;
    uint32_t types;
    result_rule result;
    bool is_scaled;
} op_row;

/* NULL, with the error message set, for a number that is no operation's. */
const op_row *op_row_of(epi_op op);

static inline int op_input_count(const op_row *row)
{
    return row->input_name[2] ? 3 : row->input_name[1] ? 2 : 1;
}

#endif
