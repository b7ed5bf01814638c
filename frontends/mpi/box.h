/* Boxes, and the ways in which they share an array out among ranks. Inside the library every array
 * has three axes: a 2-D one ends with an axis of length 1. */
#ifndef EPICYCLE_MPI_BOX_H
#define EPICYCLE_MPI_BOX_H

#include "failure.h"

#define AXES 3

static inline int64_t larger(int64_t a, int64_t b)
{
    return a > b ? a : b;
}

static inline int64_t box_count(const epi_mpi_box *box)
{
    return box->extent[0] * box->extent[1] * box->extent[2];
}

/* All zero where they do not meet. */
epi_mpi_box box_intersection(const epi_mpi_box *a, const epi_mpi_box *b);

/* In the packed memory of `whole`: its strides, and how many elements come before `part`. */
void box_strides(const epi_mpi_box *whole, int64_t stride[AXES]);
int64_t box_offset(const epi_mpi_box *part, const epi_mpi_box *whole);

/* Whether the values of `part` follow one another there. */
bool box_is_one_run(const epi_mpi_box *part, const epi_mpi_box *whole);

/* Refuses what cannot be an array's shape, and otherwise gives it three axes. */
epi_status read_shape(int dimensions, const int64_t *n, int64_t shape[AXES]);

/* How many parts each axis is cut into. Ranks take the cells in row-major order. */
typedef struct grid {
    int parts[AXES];
} grid;
grid slab_grid(int ranks, int axis);
grid pencil_grid(int ranks, const int64_t shape[AXES], int axis);
epi_mpi_box grid_box(const grid *cuts, const int64_t shape[AXES], int rank);

/* Collective. Checks that `boxes`, one for each rank, hold each element of an array just once.
 * `side` names them in messages. */
epi_status check_boxes(const team *ranks, const char *side, int dimensions,
                       const int64_t shape[AXES], const epi_mpi_box *boxes);

#endif
