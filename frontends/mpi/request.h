/* A transform's description, checked, and known to be the same on every rank. */
#ifndef EPICYCLE_MPI_REQUEST_H
#define EPICYCLE_MPI_REQUEST_H

#include "box.h"

typedef struct request {
    epi_kind kind;
    epi_type precision;
    epi_scaling scaling;
    double factor;
    int dimensions;
    int64_t n[AXES];
    int64_t spectrum[AXES]; /* the shape of the complex values: n, with any real axis halved */
    unsigned axes;          /* bit d is set if axis d is transformed */
    unsigned real_axis;     /* the bit of the halved one, or 0 */
    bool transposed;
    epi_mpi_box in, out; /* this rank's; all zero where empty */
} request;

static inline const int64_t *request_shape(const request *job, bool is_real)
{
    return is_real ? job->n : job->spectrum;
}

epi_status request_read(const epi_mpi_fft_desc *desc, request *job);

/* Collective. Refuses requests that differ from rank to rank in more than their boxes. */
epi_status request_compare(const team *ranks, const request *job);

#endif
