/* Questions about a pipeline's nodes. */
#include "graph/graph.h"

bool is_whole_array(const node *n)
{
    const epi_access *access = &n->memory.access;
    for (int d = 0; d < PIPE_DIMS; d++)
        if (access->first[d] != 0 || access->extent[d] != n->shape[d]) return false;
    return access->hop == 0;
}

bool nodes_overlap(const node *a, const node *b)
{
    if (!has_memory(a) || !has_memory(b)) return false;
    const home from = a->memory.at, to = b->memory.at;
    return from.kind == to.kind && from.index == to.index &&
           regions_overlap(&a->area, &b->area, to.offset - from.offset);
}

void work_shape(const graph *g, const node *n, int64_t shape[PIPE_DIMS])
{
    memcpy(shape, n->operand_count ? g->nodes[n->operand[0]].shape : n->shape, sizeof n->shape);
    for (int i = 1; i < n->operand_count; i++)
        for (int d = 0; d < PIPE_DIMS; d++)
            if (shape[d] == 1) shape[d] = g->nodes[n->operand[i]].shape[d];
}
