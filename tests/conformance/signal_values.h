/* The values on which signal operations are tested. */
#ifndef EPICYCLE_TESTS_SIGNAL_VALUES_H
#define EPICYCLE_TESTS_SIGNAL_VALUES_H

#include "harness.h"

/* What the tests know of a scalar type. */
typedef struct type_facts {
    long double least, greatest; /* finite */
    int digits;                  /* of a float's significand */
    long double least_normal;
} type_facts;

type_facts facts_of(epi_type type);

#define EDGE_COUNT 24

/* Zeros, ones, ties, the extremes and their neighbours, infinities and NaN, as the type has them.
 * Subnormals are among them where the device keeps them. */
long double edge_value(epi_type type, int index);

/* An edge value, a modest one, or one of any magnitude. */
long double any_value(epi_type type, random_source *source);

#endif
