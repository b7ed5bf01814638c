/* What a program is made of, shared by the files that build it and run it. */
#ifndef EPICYCLE_CPU_OPS_PROGRAM_PARTS_H
#define EPICYCLE_CPU_OPS_PROGRAM_PARTS_H

#include "cpu/ops/program.h"
#include "cpu/ops/tile.h"

/* A step is at most two nodes: an access and its conversion. */
#define MAX_NODES (2 * EPI_MAX_STAGE_STEPS)
#define MAX_SEGMENTS 3

/* An array in a slot, with dimensions merged where it is whole. */
typedef struct slot_array {
    tile_array array;
    int slot;
    bool is_updated; /* both loaded and stored, so that neither may be done where it lies */
    bool is_far;     /* beyond the nearer caches */
    int64_t shape[EPI_MAX_DIMS], stride[EPI_MAX_DIMS];
} slot_array;

/* A reduction sees its operand as groups of `span` elements, each of which comes to `width`
 * results. Each chunk of the work has running results of its own for every group that it touches:
 * chunk c keeps group g's at row g + c of an array in scratch, which no other pair can share. */
typedef struct accumulator {
    const fold_kernels *fold;
    tile_op choose; /* for a minimum or a maximum */
    epi_op op;
    epi_type type;
    int64_t span; /* 0 over the batch, where one group has all that is run */
    int64_t width;
    int64_t offset, bytes; /* of the results in scratch; a sum's errors follow them */
} accumulator;

typedef enum node_kind {
    NODE_INPUT,
    NODE_CONSTANT,
    NODE_LOAD,
    NODE_OP,
    NODE_STORE,
    NODE_REDUCE
} node_kind;

typedef struct node {
    node_kind kind;
    epi_type type;
    int operand_count;
    int operand[EPI_MAX_OPERANDS];
    int tile; /* that holds the value: among the shared ones for a constant, else the worker's */
    int constant;
    /* A store of this value, or NULL. An operation writes straight to its array where it can. */
    const struct node *sink;
    bool streams;    /* of a store */
    bool multiplies; /* of an operation */
    tile_op op;
    slot_array memory; /* of a load or a store, or a reduction's store */
    accumulator totals;
} node;

typedef struct segment {
    int begin, end; /* of its nodes */
    int result;     /* the node that the next transform takes, or -1 */
    int64_t line;
    int64_t capacity; /* of a tile, in elements */
} segment;

struct program {
    const cpu_device *device;
    node *nodes;
    int node_count, segment_count;
    segment segments[MAX_SEGMENTS];
    int worker_tiles;
    int64_t shared_bytes; /* constants, then accumulators; the workers' tiles follow */
    int64_t row_length, unit_length;
    int64_t group_length;  /* chunks hold whole ones. It divides the unit, or the unit divides it */
    int64_t widest_result; /* of any reduction's group; 0 where there is no reduction */
    bool streams;
    double nanoseconds;
};

/* One execution: `total` elements of the last segment, in chunks of `chunk_length`. */
typedef struct program_state {
    const program *code;
    const epi_launch *launch;
    char *scratch;
    int64_t total, chunk_length;
    program_task *task;
    void *user;
} program_state;

/* How many chunks this many elements are cut into, at most. It never falls as they grow. */
int64_t chunk_limit(const program *code, int64_t total);

void accumulator_start(const program_state *state, const accumulator *totals, int64_t chunk);
void accumulator_add(const program_state *state, const accumulator *totals, int64_t chunk,
                     int64_t first, int64_t count, const char *values);
/* Joins the chunks' results, in order, and stores them. */
void accumulator_finish(const program_state *state, const node *reduction, int workers);

#endif
