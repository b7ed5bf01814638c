/* Moving an array from one distribution to another, in one MPI_Alltoallw. */
#ifndef EPICYCLE_MPI_EXCHANGE_H
#define EPICYCLE_MPI_EXCHANGE_H

#include "route.h"

/* The values of a rank's box. MPI reads and writes them where they lie if `host` is set. */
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

/* That go to other ranks, or come from them. */
int64_t exchange_bytes(const exchange *self, int way);

/* Values without a host address pass through pinned `staging`, of exchange_bytes() that way. */
typedef struct exchange_memory {
    storage values[WAYS], staging[WAYS];
} exchange_memory;

/* Returns when what is to be sent is in host memory. */
epi_status exchange_pack(const exchange *self, epi_queue *queue, const exchange_memory *memory);

/* Collective, and it may leave work on the queue. A failure is this rank's alone. */
epi_status exchange_finish(const exchange *self, epi_queue *queue, const exchange_memory *memory);

#endif
