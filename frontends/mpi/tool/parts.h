/* Reading and writing one rank's part of a .npy file's array, through MPI-IO. */
#ifndef EPICYCLE_MPI_TOOL_PARTS_H
#define EPICYCLE_MPI_TOOL_PARTS_H

#include "cli/io/source.h"

#include <epicycle/mpi.h>

/* A box that lies in long runs of a file that has this shape and order. */
bool choose_part(const array_shape *shape, bool first_axis_fastest, epi_mpi_box *box);

/* Fills `values`, which are those of `box`, except where that lies outside the file's array. */
bool read_part(const source *input, const epi_mpi_box *box, const array *values);

/* Where a row-major array goes: in the file at `path`, which messages call `name`. */
typedef struct {
    const char *path, *name;
    int64_t data_offset;
    array_shape shape;
} target;
bool write_part(const target *output, const epi_mpi_box *box, const array *values);

#endif
