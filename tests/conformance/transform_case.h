/* One transform to run between guards and compare with the reference backend. */
#ifndef EPICYCLE_TESTS_TRANSFORM_CASE_H
#define EPICYCLE_TESTS_TRANSFORM_CASE_H

#include "guarded.h"

/* The error bounds are stated for this many random values or more. */
#define ENOUGH_VALUES 4096

typedef struct transform_case {
    epi_fft_desc desc;       /* `size` may be left out; a batch of 0 means enough for the bound */
    epi_direction direction; /* of kinds that have both */
    epi_placement placement;
    memory_kind memory;
    bool is_misaligned;   /* data has only its scalar's alignment */
    bool brings_scratch;  /* the caller's, between guards, in place of the queue's */
    int64_t unused_rows;  /* planned, and left out of the run */
    epi_context *context; /* NULL: test_context() */
} transform_case;

/* A case of one axis, packed, out of place. */
transform_case line_case(epi_kind kind, epi_type precision, int64_t n);

/* Fails the test unless the result is within the error bound, and every other byte is as it was.
 * A device that lacks the precision must refuse the plan. */
void check_transform(transform_case spec);

/* The same, except that it returns false if planning refuses the case for a limit of the device. */
bool check_transform_or_limit(transform_case spec);

/* The relative L2 error that the documentation allows. */
double error_bound(const epi_fft_desc *desc);

/* The relative L2 distance between two arrays of scalars. */
double relative_error(epi_type scalar, const void *actual, const double *expected, int64_t count);

#endif
