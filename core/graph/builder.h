/* The builder behind epi_pipeline, shared by the files that add its steps. */
#ifndef EPICYCLE_CORE_GRAPH_BUILDER_H
#define EPICYCLE_CORE_GRAPH_BUILDER_H

#include "graph/graph.h"

struct epi_pipeline {
    epi_context *context;
    graph built;
    int node_capacity;
    int step_count;
    int result[EPI_MAX_PIPE_STEPS]; /* the node that each step gave */
    epi_status status;              /* of the first step that was refused */
    char message[ERROR_BYTES];
};

/* Whether another step may be tried. */
bool step_begins(const epi_pipeline *pipeline);

/* Gives the step's number, or records why it was refused and gives 0. */
epi_value step_ends(epi_pipeline *pipeline, const char *name, epi_status status, int result);

/* Finds the node of a value that the caller passed as `name`. */
epi_status find_value(const epi_pipeline *pipeline, const char *name, epi_value value, int *index);

/* Checks the node's size and type, and appends a copy. Pointers to nodes do not survive it. */
epi_status add_node(epi_pipeline *pipeline, const node *made, int *index);

/* Adds the operation or reduction of `desc` on these nodes, or finds that it changes nothing. */
epi_status add_operation(epi_pipeline *pipeline, const epi_pipe_op_desc *desc, const int *operands,
                         int *index);

epi_status add_constant(epi_pipeline *pipeline, epi_type type, constant value, int *index);

/* Refuses a slot that is out of range, or that an earlier step uses for something else. */
epi_status check_slot(const epi_pipeline *pipeline, int slot, epi_type type, bool is_constant);

/* Writes a row's shape, such as "[4, 1024]". */
#define SHAPE_TEXT_BYTES 160
void format_shape(const node *n, char text[SHAPE_TEXT_BYTES]);

#endif
