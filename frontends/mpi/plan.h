/* A rank's plan: local transforms and exchanges in turn, and the memory between them. */
#ifndef EPICYCLE_MPI_PLAN_H
#define EPICYCLE_MPI_PLAN_H

#include "exchange.h"

/* Where a step finds its values or leaves them. */
typedef enum place { INPUT, OUTPUT, FIRST_WORK, SECOND_WORK, PLACES } place;

typedef struct step {
    exchange *exchange; /* NULL for a transform */
    epi_plan *fft;      /* NULL too where the rank holds nothing */
    bool works_in_place;
    int64_t result_bytes;
    place from, to;
} step;

struct epi_mpi_plan {
    team ranks;
    epi_kind kind;
    epi_type precision;
    int64_t in_bytes, out_bytes;
    epi_mpi_plan_info info;
    int step_count;
    step step[2 * MOST_STOPS];

    epi_context *context; /* which the queue keeps open */
    epi_queue *queue;     /* for runs on plain pointers */
    bool is_on_host;
    storage work[PLACES];
    storage staging; /* which a run on the host's device buffers may enlarge */
    storage mirror;  /* a device's copy of the values at plain pointers, from the first such run */
};

/* Gives `memory` at least so many bytes, and its host address if it is pinned. */
epi_status reserve(epi_context *context, epi_memory kind, int64_t bytes, const char *purpose,
                   storage *memory);

/* Gives the plan the staging that its exchanges need, given which places have a host address. */
epi_status reserve_staging(epi_mpi_plan *plan, const bool has_address[PLACES]);

#endif
