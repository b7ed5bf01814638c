/* The commands of epicycle-mpi, which every rank runs together. */
#ifndef EPICYCLE_MPI_TOOL_TRANSFORM_H
#define EPICYCLE_MPI_TOOL_TRANSFORM_H

#include "cli/options.h"

/* Collective. The call has its two operands. */
bool transform_file(const command_line *call, epi_kind kind, epi_direction direction);

#endif
