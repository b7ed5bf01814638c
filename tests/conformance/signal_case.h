/* Running signal operations on the backend under test, and comparing them with reference. */
#ifndef EPICYCLE_TESTS_SIGNAL_CASE_H
#define EPICYCLE_TESTS_SIGNAL_CASE_H

#include "guarded.h"

/* One call on `rows` rows of `n` elements. Fields left at zero give the plainest call. */
typedef struct op_case {
    epi_op op;
    epi_type type;
    epi_type second_type; /* of a real factor or divisor */
    epi_type out_type;    /* of a conversion */
    int64_t rows, n;
    int32_t scale;
    epi_rounding rounding;
    unsigned constants; /* a bit for each input that is one */
    int64_t stride;     /* of every array along a row */
    int64_t gap;        /* elements between rows */
    bool in_place;      /* on the first input */
    memory_kind memory;
    uint64_t seed;
    epi_context *context; /* in place of test_context() */
} op_case;

/* Runs the case on edge values and random ones, at odd offsets between guards. The results must be
 * the reference's, within what the operation promises, and no other byte may change. */
void check_op(const op_case *test);

epi_op_info op_info(epi_op op);

/* Whether the device under test has the arithmetic for these inputs and their result. */
bool device_takes(epi_op op, epi_type type);

static inline epi_queue *test_queue(void)
{
    return epi_context_queue(test_context());
}

/* Scalar `index` of a packed array, where a complex element counts as two. */
long double scalar_at(epi_type type, const void *array, int64_t index);
void set_scalar(epi_type type, void *array, int64_t index, long double value);

static inline int parts_of(epi_type type)
{
    return epi_type_is_complex(type) ? 2 : 1;
}

#endif
