/* A pipeline as its builder leaves it: checked nodes, each made from earlier ones. */
#ifndef EPICYCLE_CORE_GRAPH_GRAPH_H
#define EPICYCLE_CORE_GRAPH_GRAPH_H

#include "base/region.h"
#include "device/context.h"

#include <string.h>

/* Every shape has this many dimensions: the batch, then ones, then those of the row. A value that
 * all rows share has a batch of 1. */
#define PIPE_DIMS (EPI_MAX_PIPE_RANK + 1)
#define LAST_DIM (PIPE_DIMS - 1)
#define MAX_VALUES ((int64_t)1 << 52) /* of one node */

typedef enum home_kind { HOME_SLOT, HOME_TABLE, HOME_SCRATCH } home_kind;

/* A byte of memory that a run will know. */
typedef struct home {
    home_kind kind;
    int index; /* of the slot or table */
    int64_t offset;
} home;

typedef struct array {
    home at;           /* of the first stored element */
    epi_access access; /* its slot is not used */
} array;

/* A run of so many rows needs rows * per_row + base elements along `dim`, and at least `least`.
 * Where per_row is 0, rows make no difference. */
typedef struct row_limit {
    int dim;
    int64_t per_row, base, least;
} row_limit;

enum { CONSTANT_FIXED = -1, CONSTANT_ROWS = -2 };

typedef struct constant {
    int slot; /* or one of the two above */
    double value[2];
} constant;

typedef struct node {
    epi_step_kind kind; /* a cumulative sum counts as a reduction */
    epi_type type;
    int number; /* of the caller's step that made it */
    int row_rank;
    int64_t shape[PIPE_DIMS];
    int operand_count;
    int operand[EPI_MAX_OPERANDS];

    epi_op op; /* of an operation or a reduction */
    int32_t scale;
    epi_rounding rounding;
    int axis;

    array memory; /* of a load or a store, neither of which converts */
    region area;
    row_limit limit;

    constant value;
    epi_transform transform;
} node;

typedef struct table {
    void *values;
    int64_t bytes;
} table;

typedef struct graph {
    int64_t batch;
    int node_count, table_count;
    node *nodes;
    table *tables;
} graph;

static inline bool same_shape(const int64_t *a, const int64_t *b)
{
    return memcmp(a, b, PIPE_DIMS * sizeof *a) == 0;
}

static inline bool same_home(home a, home b)
{
    return a.kind == b.kind && a.index == b.index && a.offset == b.offset;
}

static inline int64_t count_of_shape(const int64_t *shape)
{
    int64_t count = 1;
    for (int d = 0; d < PIPE_DIMS; d++) count *= shape[d];
    return count;
}

static inline row_limit limit_of_batch(const int64_t *shape)
{
    return (row_limit){.per_row = shape[0] > 1};
}

static inline void apply_limit(row_limit limit, int64_t rows, int64_t *shape)
{
    int64_t needed = rows * limit.per_row + limit.base;
    if (needed < limit.least) needed = limit.least;
    if (limit.per_row && needed < shape[limit.dim]) shape[limit.dim] = needed;
}

static inline bool has_memory(const node *n)
{
    return n->kind == EPI_STEP_LOAD || n->kind == EPI_STEP_STORE;
}

static inline bool is_arithmetic(epi_type type)
{
    return epi_type_scalar(type) == EPI_F32 || epi_type_scalar(type) == EPI_F64;
}

/* The positions that the indices along a dimension reach: the whole signal's, under frames. */
static inline int64_t reach_along(const node *n, int d)
{
    const epi_access *access = &n->memory.access;
    return n->shape[d] + (d == LAST_DIM ? access->hop * (n->shape[access->frame_dim] - 1) : 0);
}

/* Whether a load or a store has an element in memory for each index: no padding and no cropping. */
bool is_whole_array(const node *n);

/* Whether two loads or stores share a byte. */
bool nodes_overlap(const node *a, const node *b);

/* The shape that a node works through: its operands', broadcast, or its own if it has none. */
void work_shape(const graph *g, const node *n, int64_t shape[PIPE_DIMS]);

#endif
