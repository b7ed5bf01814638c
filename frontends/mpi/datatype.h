/* MPI datatypes for runs of values. A message is one such item at a displacement of 0, so that
 * neither its length nor its place has to fit in an int. */
#ifndef EPICYCLE_MPI_DATATYPE_H
#define EPICYCLE_MPI_DATATYPE_H

#include "failure.h"

/* The most that MPI is given as a count. Tests lower it. */
extern int largest_count;

/* `count` values from number `first`. The caller frees the type, which is committed. */
epi_status run_datatype(epi_type type, int64_t first, int64_t count, MPI_Datatype *made);

#endif
