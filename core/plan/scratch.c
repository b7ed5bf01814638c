/* Placing temporaries in scratch, each in the first gap that holds it. */
#include "plan/partitioner.h"

#include <stdlib.h>

/* Suits every driver's bindings, and keeps temporaries on cache lines of their own. */
#define CLAIM_ALIGNMENT 256

epi_status claim_scratch(partitioner *p, int owner, int64_t bytes, int64_t *offset)
{
    bytes = (bytes + CLAIM_ALIGNMENT - 1) / CLAIM_ALIGNMENT * CLAIM_ALIGNMENT;
    *offset = 0;
    if (bytes == 0) return EPI_OK;
    int at = 0;
    for (; at < p->claim_count && p->claims[at].offset < *offset + bytes; at++)
        *offset = p->claims[at].offset + p->claims[at].bytes;
    if (*offset + bytes > MAX_BYTES)
        return FAIL(EPI_ERROR_SIZE,
                    "the pipeline's temporaries exceed 2^60 bytes; use a smaller batch");
    claim *grown = realloc(p->claims, (p->claim_count + 1) * sizeof *grown);
    if (!grown) return OUT_OF_MEMORY();
    p->claims = grown;
    memmove(p->claims + at + 1, p->claims + at, (p->claim_count++ - at) * sizeof *p->claims);
    p->claims[at] = (claim){*offset, bytes, owner};
    return EPI_OK;
}

epi_status claim_temporary(partitioner *p, int owner, const int64_t *shape, array *made)
{
    region area = {.type = p->g->nodes[owner].type, .rank = DIMS};
    memcpy(area.shape, shape, DIMS * sizeof *shape);
    TRY(region_measure("a temporary", &area));
    *made = (array){{.kind = HOME_SCRATCH}, packed_access(area.type, shape)};
    return claim_scratch(p, owner, area.count * epi_type_size(area.type), &made->at.offset);
}

array array_of(const partitioner *p, int index)
{
    if (p->of[index].is_done) return p->made->values[index];
    array memory = node_at(p, index)->memory;
    if (memory.at.kind != HOME_OPERAND) return memory;
    const home operand = p->made->values[node_at(p, index)->operand[0]].at;
    memory.at = (home){operand.kind, operand.index, operand.offset + memory.at.offset};
    return memory;
}
