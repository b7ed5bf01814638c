/* Checking where a caller says that an array lies, for transforms and pipelines alike. */
#ifndef EPICYCLE_CORE_GRAPH_LAYOUT_H
#define EPICYCLE_CORE_GRAPH_LAYOUT_H

#include "graph/graph.h"

/* The fields of epi_layout and epi_pipe_array, with their meanings. Arrays have one entry for each
 * axis of the row. */
typedef struct array_layout {
    const char *name;   /* of the array in messages, such as "in" */
    const char *prefix; /* of its fields in messages, such as "in->" */
    int64_t offset, distance, hop;
    const int64_t *stride, *first, *extent;
    epi_padding padding;
    bool is_split, repeats;
    int imag_slot;
    epi_type image;  /* the storage of an image; else 0 */
    bool is_cropped; /* a load too stores nothing outside its shape */
    int padded_dim;  /* if not 0, packed rows have room for 2(n/2+1) values along it */
} array_layout;

/* Sets the shape of a node whose rows have this shape. */
epi_status shape_node(int rank, const int64_t *n, int64_t batch, node *made);

/* Completes a load or a store that has its kind, type, shape and home. */
epi_status lay_out(const epi_device_info *device, const array_layout *given, node *made);

/* Gives a load the simplest access that means the same: it leaves out the elements that no index
 * reaches, and turns frames that need no padding into strides. */
void simplify_access(node *load);

/* How much of a padded load's memory a run of fewer rows needs. */
row_limit limit_of_access(const node *n);

#endif
