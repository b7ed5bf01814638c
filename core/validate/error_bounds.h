/* How far an operation's result may lie from the reference's, given how far its operands may. */
#ifndef EPICYCLE_CORE_VALIDATE_ERROR_BOUNDS_H
#define EPICYCLE_CORE_VALIDATE_ERROR_BOUNDS_H

#include "graph/graph.h"

/* Twice the 4 ulp that an operation promises, since the reference rounds too, and a little more. */
#define ROUNDOFFS_ALLOWED 10

/* The reference's value of one element. A right backend's lies within `radius` of it, which is
 * infinite where nothing can be said, as for the logarithm of what may be zero. */
typedef struct sample {
    long double re, im, size, radius;
} sample;

/* The result's error is at most `extra`, and slope[i] times that of each operand. */
typedef struct growth {
    long double slope[EPI_MAX_OPERANDS], extra;
} growth;

growth growth_of_operation(const node *n, const sample *operand, sample result);

/* The most that the result can be, for the logarithm or root of a real that may be zero, whose
 * radius is infinite. For other operations it is infinite too. */
long double ceiling_of_operation(const node *n, sample operand);

/* What a reduction has met so far along its axis. It starts zeroed. */
typedef struct tally {
    long double count, radius, terms, largest;
} tally;

/* `winner` is the element that an argmin or argmax chose, or NULL at that very element. */
void tally_element(const node *n, const sample *operand, const sample *winner, tally *sum);

/* The rounding error that the reduction adds to sum->radius. */
long double rounding_of_reduction(const node *n, const tally *sum, sample result);

#endif
