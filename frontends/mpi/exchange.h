/* Moving an array from one distribution to another, in one MPI_Alltoallw. */
#ifndef EPICYCLE_MPI_EXCHANGE_H
#define EPICYCLE_MPI_EXCHANGE_H

#include "route.h"

/* The values of a rank's box. MPI can reach them where they lie only if `host` is set. */
typedef struct storage {
    epi_buffer *buffer;
    void *host;
} storage;

static inline epi_view storage_view(storage values)
{
    return *EPI_VIEW(.buffer = values.buffer, .host = values.buffer ? NULL : values.host);
}

enum { SENT, RECEIVED, WAYS };

typedef struct exchange exchange;

/* Sets *made even if it fails, so destroy it either way. */
epi_status exchange_create(const team *ranks, epi_type type, const int64_t shape[AXES],
                           const distribution *from, const distribution *to, exchange **made);
void exchange_destroy(exchange *self);

/* To other ranks. */
int64_t exchange_sent_bytes(const exchange *self);

/* Of the pinned memory through which parts pass, given which side's values have a host address. */
int64_t exchange_staging_bytes(const exchange *self, const bool has_address[WAYS]);

typedef struct exchange_memory {
    storage values[WAYS], staging;
} exchange_memory;

/* Returns when what is to be sent is in host memory. */
epi_status exchange_pack(const exchange *self, epi_queue *queue, const exchange_memory *memory);

/* Collective, and it may leave work on the queue. A failure is this rank's alone. */
epi_status exchange_finish(const exchange *self, epi_queue *queue, const exchange_memory *memory);

#endif
