/* Reading and writing one stored scalar of any type. */
#ifndef EPICYCLE_REFERENCE_ELEMENT_H
#define EPICYCLE_REFERENCE_ELEMENT_H

#include <epicycle/types.h>

/* Exact for every scalar type. */
long double element_read(epi_type scalar, const void *at);

/* A floating-point type rounds to nearest, ties to even. An integer type must hold the value. */
void element_write(epi_type scalar, void *at, long double value);

#endif
