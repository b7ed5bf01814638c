/* MPI datatypes for parts of boxes. A message is one such item at a displacement of 0, so that
 * neither its length nor its place has to fit in an int. */
#ifndef EPICYCLE_MPI_DATATYPE_H
#define EPICYCLE_MPI_DATATYPE_H

#include "box.h"

/* The most that MPI is given as a count. Tests lower it. */
extern int largest_count;

/* The values of `part`, row-major, where those of `whole` lie packed from `offset` bytes on. The
 * caller frees the type, which is committed. */
epi_status part_datatype(epi_type type, const epi_mpi_box *part, const epi_mpi_box *whole,
                         int64_t offset, MPI_Datatype *made);

#endif
