/* The state of cutting a graph into tasks, shared by the files that do it. */
#ifndef EPICYCLE_CORE_PLAN_PARTITIONER_H
#define EPICYCLE_CORE_PLAN_PARTITIONER_H

#include "plan/schedule.h"

#define MAX_STAGE_OUTPUTS 8

/* What it would take to compute a node in the stage that is being formed. */
typedef enum reach {
    BLOCKED, /* an earlier task */
    FREE,    /* only memory and constants */
    DERIVED  /* those, and the stage's transform */
} reach;

typedef struct progress {
    /* Choices, which only ever turn on as the driver declines stages. */
    bool is_wanted;   /* its value must be put in memory */
    bool is_apart;    /* it runs by itself, from memory to memory */
    bool is_unpaired; /* a forward transform that shares no stage with its inverse */

    bool is_done;         /* its value is in memory, or it is a store and has been made */
    bool is_chosen;       /* the task being formed will see to that */
    bool is_needed;       /* by a store that is not done */
    bool is_needed_later; /* by one that is not chosen either */
    reach reach;
    int stage_step; /* its step in the present segment, or -1 */
} progress;

/* Part of scratch, which is free again once its owner is no longer needed. */
typedef struct claim {
    int64_t offset, bytes;
    int owner; /* a node, or -1 for just the present task */
} claim;

typedef struct cutter {
    const graph *g;
    cutting how;
    schedule *made;
    task **tail;
    progress *of; /* each node */
    int claim_count;
    claim *claims; /* in order of offset */
} cutter;

/* The nodes of one task. */
typedef struct cut {
    int transform_count, output_count;
    int transform[2];
    int output[MAX_STAGE_OUTPUTS]; /* stores, and values for memory */
    array target[MAX_STAGE_OUTPUTS];
} cut;

/* Fills in the schedule's tasks, values and scratch. */
epi_status cut_graph(const graph *g, cutting how, schedule *made);

epi_status claim_scratch(cutter *c, int owner, int64_t bytes, int64_t *offset);

/* Claims scratch for the node's value, or for an array that holds it, packed in this shape. */
epi_status claim_temporary(cutter *c, int owner, const int64_t *shape, array *made);

/* Appends a zeroed task. */
epi_status add_task(cutter *c, task **added);

/* The array to read a node from. It is done, or a load. */
static inline const array *array_of(const cutter *c, int index)
{
    return c->of[index].is_done ? &c->made->values[index] : &c->g->nodes[index].memory;
}

/* Whether a load can make this conversion of what it reads. */
bool converts_in_load(const graph *g, const node *n);

/* Writes the stage's problem. If that has too many steps, slots or constants, it returns false, and
 * *last_fitting is the last operation that did fit with room to store it, or -1. */
bool build_stage(cutter *c, const cut *nodes, stage *made, int *last_fitting);

/* Adds the lone calls that put a node, of any kind but a transform, in `target`. */
epi_status add_lone_calls(cutter *c, int index, const array *target);

/* Adds those that copy a padded load to scratch, and says where it then lies. */
epi_status add_padding_calls(cutter *c, int index, array *padded);

#endif
