/* The table of the kinds of step. */
#ifndef EPICYCLE_CORE_GRAPH_STEPS_H
#define EPICYCLE_CORE_GRAPH_STEPS_H

#include "graph/graph.h"

/* A step's place in a stage, in the words of driver.h. */
typedef enum step_role {
    ROLE_SOURCE,      /* it reads memory or a constant, and so broadcasts at no cost */
    ROLE_ELEMENTWISE, /* part of a segment */
    ROLE_LINK,
    ROLE_REDUCTION, /* final, or a link if another link follows */
    ROLE_STORE
} step_role;

struct validator;

typedef struct step_row {
    const char *name; /* NULL: that of its operation */
    step_role role;
    bool has_axis;
    bool reads_second_operand_whole; /* from memory, and outside any segment */
    bool works_in_place;             /* of a link */
    bool has_signal_call;            /* a driver's `signal` can run it */
    /* Sets the error bound of each element of the node's value. */
    void (*bound)(const struct validator *v, int index);
} step_row;

const step_row *step_row_of(epi_step_kind kind);
const char *step_name(const node *n);

static inline step_role role_of(const node *n)
{
    return step_row_of(n->kind)->role;
}

/* Whether a step takes this operand from memory, never from the steps before it in its stage. */
static inline bool reads_from_memory(const node *n, int operand)
{
    return n->kind == EPI_STEP_LOAD ||
           (operand == 1 && step_row_of(n->kind)->reads_second_operand_whole);
}

#endif
