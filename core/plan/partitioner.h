/* The state of partitioning a graph into tasks, shared by the files that do it. */
#ifndef EPICYCLE_CORE_PLAN_PARTITIONER_H
#define EPICYCLE_CORE_PLAN_PARTITIONER_H

#include "graph/steps.h"
#include "plan/tasks.h"

#define MAX_STAGE_OUTPUTS 8
#define MAX_STAGE_LINKS 6

/* What it would take to compute a node in the stage that is being formed. */
typedef enum reach {
    BLOCKED, /* an earlier task */
    FREE,    /* only memory and constants */
    DERIVED  /* those, and the stage's last link */
} reach;

typedef struct progress {
    /* Choices, which only ever turn on as the driver declines stages. */
    bool is_wanted;   /* its value must be put in memory */
    bool is_apart;    /* it runs by itself, from memory to memory */
    bool is_declined; /* even so, and it goes to the driver's `signal` */
    bool ends_stage;  /* no further link may follow it in its stage */

    bool is_done;         /* its value is in memory, or it is a store and has been made */
    bool is_chosen;       /* the task being formed will see to that */
    bool is_needed;       /* by a store that is not done */
    bool is_needed_later; /* by one that is not chosen either */
    reach reach;
    int stage_step; /* its step in the present segment, or -1 */
    int caller;     /* the node that is waiting for that step to be written */
} progress;

/* Part of scratch, which is free again once its owner is no longer needed. */
typedef struct claim {
    int64_t offset, bytes;
    int owner; /* a node, or -1 for just the present task */
} claim;

typedef struct partitioner {
    const graph *g;
    const task_options *options;
    task_list *made;
    task **tail;
    progress *of; /* each node */
    int claim_count;
    claim *claims; /* in order of offset */
    stage *draft;  /* with room for the most steps */
} partitioner;

/* The nodes of one task. */
typedef struct group {
    int link_count, output_count;
    int link[MAX_STAGE_LINKS];
    int output[MAX_STAGE_OUTPUTS]; /* stores, and values for memory */
    array target[MAX_STAGE_OUTPUTS];
} group;

static inline const node *node_at(const partitioner *p, int index)
{
    return &p->g->nodes[index];
}

/* Fills in the list's tasks, values and scratch. */
epi_status partition_graph(const graph *g, const task_options *options, task_list *made);

/* Appends a zeroed task, which gives this node's value. */
epi_status add_task(partitioner *p, int result, task **added);

/* ---- readiness.c ---- */

void make_first_choices(partitioner *p);
void set_apart(partitioner *p, int index);
void mark_needed(partitioner *p);

/* For a stage whose present segment follows `link`, which is -1 for the first. */
void mark_reach(partitioner *p, int link);

static inline bool is_waiting(const partitioner *p, int index)
{
    return p->of[index].is_wanted && p->of[index].is_needed && !p->of[index].is_done;
}

/* ---- scratch.c ---- */

epi_status claim_scratch(partitioner *p, int owner, int64_t bytes, int64_t *offset);

/* Claims scratch for the node's value, or for an array that holds it, packed in this shape. */
epi_status claim_temporary(partitioner *p, int owner, const int64_t *shape, array *made);

/* The array to read a node from. It is done, or a load. */
array array_of(const partitioner *p, int index);

/* ---- stage.c ---- */

/* Whether a load can make this conversion of what it reads. */
bool converts_in_load(const graph *g, const node *n);

/* Writes the group as the partitioner's draft. If that has too many steps, slots or constants, it
 * returns false, and *last_fitting is the last operation that did fit with room to store it, or -1.
 */
bool draft_stage(partitioner *p, const group *nodes, int *last_fitting);

/* Makes a stage of the draft, with its problem in the form that driver.h promises. The caller frees
 * it, even after a failure. */
epi_status finish_stage(const partitioner *p, stage **made);

/* ---- unfused.c ---- */

/* Adds the call that puts a node in `target`. */
epi_status add_unfused_call(partitioner *p, int index, const array *target);

/* Adds those that copy a padded load to scratch, and says where it then lies. */
epi_status add_padding_calls(partitioner *p, int index, array *padded);

#endif
