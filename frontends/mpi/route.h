/* The distributions that an array passes through, and the axes that are transformed in each. */
#ifndef EPICYCLE_MPI_ROUTE_H
#define EPICYCLE_MPI_ROUTE_H

#include "request.h"

/* One way to share an array out. It serves both sides of a real transform if it keeps the real axis
 * whole. */
typedef struct distribution {
    const epi_mpi_box *boxes; /* the caller's, one for each rank; NULL for the cells of `cuts` */
    grid cuts;
    unsigned whole_axes; /* bit d is set if no box divides axis d */
} distribution;

epi_mpi_box distribution_box(const distribution *spread, const int64_t shape[AXES], int rank);

/* The first stop is the input's distribution, and an exchange leads to each of the others. */
#define MOST_STOPS (AXES + 2)
typedef struct route {
    int count;
    struct stop {
        distribution spread;
        unsigned axes; /* that are transformed here; none only at the first or last stop */
    } stop[MOST_STOPS];
} route;

/* The same on every rank. `out` is NULL if the result may stay where it is computed. The route
 * points into both arrays. */
route choose_route(const request *job, int ranks, const epi_mpi_box *in, const epi_mpi_box *out);

#endif
