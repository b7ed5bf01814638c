/* Placing temporaries in scratch, each in the first gap that holds it. */
#include "plan/partitioner.h"

#include <stdlib.h>

/* Suits every driver's bindings, and keeps temporaries on cache lines of their own. */
#define CLAIM_ALIGNMENT 256

epi_status claim_scratch(cutter *c, int owner, int64_t bytes, int64_t *offset)
{
    bytes = (bytes + CLAIM_ALIGNMENT - 1) / CLAIM_ALIGNMENT * CLAIM_ALIGNMENT;
    *offset = 0;
    if (bytes == 0) return EPI_OK;
    int at = 0;
    for (; at < c->claim_count && c->claims[at].offset < *offset + bytes; at++)
        *offset = c->claims[at].offset + c->claims[at].bytes;
    if (*offset + bytes > MAX_BYTES)
        return FAIL(EPI_ERROR_SIZE,
                    "the pipeline's temporaries pass 2^60 bytes; use a smaller batch");
    claim *grown = realloc(c->claims, (c->claim_count + 1) * sizeof *grown);
    if (!grown) return OUT_OF_MEMORY();
    c->claims = grown;
    memmove(c->claims + at + 1, c->claims + at, (c->claim_count++ - at) * sizeof *c->claims);
    c->claims[at] = (claim){*offset, bytes, owner};
    return EPI_OK;
}

epi_status claim_temporary(cutter *c, int owner, const int64_t *shape, array *made)
{
    region area = {.type = c->g->nodes[owner].type, .rank = PIPE_DIMS};
    memcpy(area.shape, shape, PIPE_DIMS * sizeof *shape);
    TRY(region_measure("a temporary", &area));
    *made = (array){{.kind = HOME_SCRATCH}, {.imag_slot = -1, .stored = area.type}};
    int64_t stride = 1;
    for (int d = LAST_DIM; d >= 0; stride *= shape[d--]) {
        made->access.stride[d] = stride;
        made->access.extent[d] = shape[d];
    }
    return claim_scratch(c, owner, area.count * epi_type_size(area.type), &made->at.offset);
}
