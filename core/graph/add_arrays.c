/* Adding the steps that touch memory: loads, tables, stores and accumulation. */
#include "graph/builder.h"

#include "graph/operations.h"

#include <stdlib.h>

/* The dimension of a node that is the caller's axis of this number. */
static int dimension_of(const node *n, int axis)
{
    return PIPE_DIMS - n->row_rank + axis;
}

static epi_status read_shape(const epi_pipe_array *desc, int64_t batch, node *made)
{
    if (desc->rank < 1 || desc->rank > EPI_MAX_PIPE_RANK)
        return FAIL(EPI_ERROR_SIZE, "rank is %d; use 1 to %d", desc->rank, EPI_MAX_PIPE_RANK);
    made->row_rank = desc->rank;
    for (int d = 0; d < PIPE_DIMS; d++) made->shape[d] = 1;
    made->shape[0] = desc->shared ? 1 : batch;
    int64_t room = MAX_VALUES / made->shape[0];
    for (int axis = 0; axis < desc->rank; axis++) {
        if (desc->n[axis] < 1 || desc->n[axis] > room)
            return FAIL(EPI_ERROR_SIZE,
                        "n[%d] is %" PRId64 "; use 1 or more, and at most 2^52 values in all", axis,
                        desc->n[axis]);
        made->shape[dimension_of(made, axis)] = desc->n[axis];
        room /= desc->n[axis];
    }
    return EPI_OK;
}

static epi_status read_frames(const epi_pipe_array *desc, node *made)
{
    if (desc->hop == 0) return EPI_OK;
    if (made->kind == EPI_STEP_STORE)
        return FAIL(EPI_ERROR_ARGUMENT, "hop is %" PRId64 ", but a store has no frames", desc->hop);
    const int frame_dim = made->row_rank == 1 ? 0 : LAST_DIM - 1;
    if (desc->hop < 0 || desc->hop > MAX_VALUES / made->shape[frame_dim])
        return FAIL(EPI_ERROR_SIZE,
                    "hop is %" PRId64 "; it must be positive, and the frames must "
                    "span at most 2^52 elements",
                    desc->hop);
    const int axis = made->row_rank - 2;
    if (axis < 0 ? desc->distance : desc->stride[axis] || desc->first[axis] || desc->extent[axis])
        return FAIL(EPI_ERROR_ARGUMENT, "hop places the frames, so leave %s at zero",
                    axis < 0 ? "distance" : "their dimension's stride, first and extent");
    made->memory.access.hop = desc->hop;
    made->memory.access.frame_dim = frame_dim;
    return EPI_OK;
}

static epi_status read_extents(const epi_pipe_array *desc, node *made)
{
    epi_access *access = &made->memory.access;
    memcpy(access->extent, made->shape, sizeof made->shape);
    for (int axis = 0; axis < made->row_rank; axis++) {
        const int d = dimension_of(made, axis);
        const int64_t n = reach_along(made, d), first = desc->first[axis];
        const bool is_near = first >= -MAX_VALUES && first < n;
        const int64_t extent = desc->extent[axis] || !is_near ? desc->extent[axis] : n - first;
        const bool fits =
            is_near && extent > 0 && extent <= 4 * MAX_VALUES &&
            (made->kind == EPI_STEP_LOAD ? first + extent > 0 : first >= 0 && first + extent <= n);
        if (!fits)
            return FAIL(EPI_ERROR_SIZE,
                        "first[%d] is %" PRId64 " and its extent %" PRId64
                        ", which %s the axis's %" PRId64 " values",
                        axis, first, desc->extent[axis],
                        made->kind == EPI_STEP_LOAD ? "reach none of" : "do not lie within", n);
        access->first[d] = first;
        access->extent[d] = extent;
    }
    return EPI_OK;
}

static epi_status measure(node *made)
{
    const epi_access *access = &made->memory.access;
    made->area = (region){.type = made->type, .rank = PIPE_DIMS};
    memcpy(made->area.shape, access->extent, sizeof made->shape);
    memcpy(made->area.stride, access->stride, sizeof made->shape);
    if (access->hop) made->area.shape[access->frame_dim] = 1;
    return region_measure("the array", &made->area);
}

static epi_status read_strides(const epi_pipe_array *desc, node *made)
{
    epi_access *access = &made->memory.access;
    const region *area = &made->area;
    bool is_packed = true;
    for (int axis = 0; axis < made->row_rank; axis++) {
        access->stride[dimension_of(made, axis)] = desc->stride[axis];
        is_packed &= desc->stride[axis] == 0;
    }
    /* Measured before the batch has a stride, this gives a row's size, and bars overflow below. */
    TRY(measure(made));
    int64_t row = (area->high - area->low) / epi_type_size(made->type);
    for (int d = LAST_DIM; d > 0; d--) {
        if (is_packed) access->stride[d] = row;
        if (area->shape[d] == 1 && !is_packed) access->stride[d] = d == LAST_DIM;
        if (llabs(access->stride[d]) * area->shape[d] > row)
            row = llabs(access->stride[d]) * area->shape[d];
    }
    access->stride[0] = desc->distance && made->shape[0] > 1 ? desc->distance : row;
    if (access->hop) access->stride[access->frame_dim] = 0;
    return measure(made);
}

/* Leaves out the elements that no index reaches, and turns frames that need no padding into mere
 * strides, so that drivers meet the simplest access that means the same. */
static epi_status simplify(node *made)
{
    epi_access *access = &made->memory.access;
    for (int d = 1; d < PIPE_DIMS; d++) {
        const int64_t n = reach_along(made, d);
        int64_t *first = &access->first[d], *extent = &access->extent[d];
        if (access->padding == EPI_PAD_MIRROR && (*first > 0 || *first + *extent < n)) continue;
        if (*first < 0) {
            made->memory.at.offset -= *first * access->stride[d] * epi_type_size(made->type);
            *extent += *first;
            *first = 0;
        }
        if (*extent > n - *first) *extent = n - *first;
    }
    const int64_t first = access->first[LAST_DIM], n = made->shape[LAST_DIM];
    const bool is_padded = first != 0 || access->extent[LAST_DIM] != reach_along(made, LAST_DIM);
    if (access->hop && (!is_padded || made->shape[access->frame_dim] == 1)) {
        if (made->shape[access->frame_dim] > 1)
            access->stride[access->frame_dim] = access->hop * access->stride[LAST_DIM];
        if (!is_padded) access->extent[LAST_DIM] = n;
        access->hop = access->frame_dim = 0;
    }
    if (is_whole_array(made)) access->padding = EPI_PAD_ZERO;

    made->limit = limit_of_batch(made->shape);
    const int64_t mirrored = access->padding == EPI_PAD_MIRROR && first > 0 ? first : 0;
    if (access->hop && access->frame_dim == 0)
        made->limit = (row_limit){LAST_DIM, access->hop, n - access->hop - first, mirrored + 1};
    return measure(made);
}

/* Completes a load or a store that has its kind, type, shape and home. */
static epi_status lay_out(const epi_pipe_array *desc, node *made)
{
    const int size = epi_type_size(made->type);
    if (!size)
        return FAIL(EPI_ERROR_TYPE, "type is %d; set it to the array's epi_type", (int)made->type);
    if ((unsigned)desc->padding > EPI_PAD_MIRROR)
        return FAIL(EPI_ERROR_ARGUMENT, "padding is %d, which is no epi_padding",
                    (int)desc->padding);
    if (desc->offset < -MAX_BYTES / size || desc->offset > MAX_BYTES / size)
        return FAIL(EPI_ERROR_SIZE, "offset is %" PRId64 ", which overflows", desc->offset);
    made->memory.at.offset = desc->offset * size;
    made->memory.access = (epi_access){.imag_slot = -1, .stored = made->type};
    if (made->kind == EPI_STEP_LOAD) made->memory.access.padding = desc->padding;
    TRY(read_frames(desc, made));
    TRY(read_extents(desc, made));
    TRY(read_strides(desc, made));
    return simplify(made);
}

static epi_status add_conversion(epi_pipeline *pipeline, epi_type type, int *index)
{
    return add_operation(pipeline, EPI_PIPE_OP(.op = EPI_OP_CONVERT, .type = type), (int[]){*index},
                         index);
}

static epi_status add_loaded(epi_pipeline *pipeline, const node *made, int *index)
{
    TRY(add_node(pipeline, made, index));
    if (!epi_type_is_float(made->type) || is_arithmetic(made->type)) return EPI_OK;
    return add_conversion(pipeline, epi_type_is_complex(made->type) ? EPI_CF32 : EPI_F32, index);
}

static epi_status read_array(const epi_pipe_array *theirs, epi_pipe_array *desc)
{
    if (!theirs) return FAIL(EPI_ERROR_NULL, "array is NULL");
    return read_struct("array", theirs, desc, sizeof *desc);
}

static epi_status add_load(epi_pipeline *pipeline, const epi_pipe_array *theirs, int *index)
{
    epi_pipe_array desc;
    TRY(read_array(theirs, &desc));
    node made = {EPI_STEP_LOAD, desc.type, .memory.at = {HOME_SLOT, desc.slot, 0}};
    TRY(read_shape(&desc, pipeline->built.batch, &made));
    TRY(lay_out(&desc, &made));
    TRY(check_slot(pipeline, desc.slot, desc.type, false));
    return add_loaded(pipeline, &made, index);
}

static epi_status add_table(epi_pipeline *pipeline, const epi_pipe_array *theirs,
                            const char *values, int *index)
{
    epi_pipe_array desc;
    TRY(read_array(theirs, &desc));
    if (!values) return FAIL(EPI_ERROR_NULL, "values is NULL");
    graph *built = &pipeline->built;
    node made = {EPI_STEP_LOAD, desc.type, .memory.at = {HOME_TABLE, built->table_count, 0}};
    TRY(read_shape(&desc, 1, &made));
    TRY(lay_out(&desc, &made));
    const int64_t bytes = made.area.high - made.area.low;
    TRY(context_check_fits(pipeline->context, "the table", bytes));

    table *grown = realloc(built->tables, (built->table_count + 1) * sizeof *grown);
    if (!grown) return OUT_OF_MEMORY();
    built->tables = grown;
    void *copy = malloc(bytes);
    if (!copy) return OUT_OF_MEMORY();
    memcpy(copy, values + made.memory.at.offset + made.area.low, bytes);
    built->tables[built->table_count++] = (table){copy, bytes};
    made.memory.at.offset = -made.area.low;
    return add_loaded(pipeline, &made, index);
}

/* Gives a store's description the defaults that its value sets, and refuses one that differs. */
static epi_status describe_store(const epi_pipeline *pipeline, const node *value,
                                 epi_pipe_array *desc)
{
    if (desc->type == EPI_TYPE_DEFAULT) desc->type = value->type;
    const int64_t *n = value->shape + dimension_of(value, 0);
    if (desc->rank &&
        (desc->rank != value->row_rank || memcmp(desc->n, n, desc->rank * sizeof *n) != 0)) {
        char shape[SHAPE_TEXT_BYTES];
        format_shape(value, shape);
        return FAIL(EPI_ERROR_SIZE,
                    "rank and n differ from the value's shape, %s; leave them at zero", shape);
    }
    if (desc->shared && value->shape[0] > 1)
        return FAIL(EPI_ERROR_SIZE,
                    "shared is set, but the value has %" PRId64 " rows; reduce it over "
                    "EPI_AXIS_BATCH first",
                    pipeline->built.batch);
    desc->rank = value->row_rank;
    desc->shared = value->shape[0] == 1;
    memcpy(desc->n, n, desc->rank * sizeof *n);
    return EPI_OK;
}

static epi_status add_store(epi_pipeline *pipeline, int value, const epi_pipe_array *theirs)
{
    epi_pipe_array desc;
    TRY(read_array(theirs, &desc));
    TRY(describe_store(pipeline, &pipeline->built.nodes[value], &desc));
    TRY(add_conversion(pipeline, desc.type, &value));
    node made = {EPI_STEP_STORE, desc.type, .operand_count = 1, .operand = {value},
                 .memory.at = {HOME_SLOT, desc.slot, 0}};
    TRY(read_shape(&desc, pipeline->built.batch, &made));
    TRY(lay_out(&desc, &made));
    TRY(region_check_distinct("the array", &made.area));
    TRY(check_slot(pipeline, desc.slot, desc.type, false));
    return add_node(pipeline, &made, &value);
}

static epi_status add_accumulation(epi_pipeline *pipeline, epi_op op, int value,
                                   const epi_pipe_array *theirs, int *index)
{
    const op_row *row = op_row_of(op);
    if (!row) return EPI_ERROR_ARGUMENT;
    if (row->kind != EPI_OP_KIND_ELEMENTWISE || op_input_count(row) != 2)
        return FAIL(EPI_ERROR_ARGUMENT,
                    "op is %s; use an element-wise operation of two operands, "
                    "such as EPI_OP_ADD or EPI_OP_MAX",
                    row->name);
    epi_pipe_array desc;
    TRY(read_array(theirs, &desc));
    TRY(describe_store(pipeline, &pipeline->built.nodes[value], &desc));
    int operands[] = {0, value};
    TRY(add_load(pipeline, &desc, &operands[0]));
    TRY(add_conversion(pipeline, pipeline->built.nodes[operands[0]].type, &operands[1]));
    TRY(add_operation(pipeline, EPI_PIPE_OP(.op = op), operands, index));
    return add_store(pipeline, *index, &desc);
}

epi_value epi_pipe_load(epi_pipeline *pipeline, const epi_pipe_array *desc)
{
    if (!step_begins(pipeline)) return 0;
    int made = 0;
    const epi_status status = add_load(pipeline, desc, &made);
    return step_ends(pipeline, "load", status, made);
}

epi_value epi_pipe_table(epi_pipeline *pipeline, const epi_pipe_array *desc, const void *values)
{
    if (!step_begins(pipeline)) return 0;
    int made = 0;
    const epi_status status = add_table(pipeline, desc, values, &made);
    return step_ends(pipeline, "table", status, made);
}

epi_value epi_pipe_store(epi_pipeline *pipeline, epi_value value, const epi_pipe_array *desc)
{
    if (!step_begins(pipeline)) return 0;
    int stored = 0;
    epi_status status = find_value(pipeline, "value", value, &stored);
    if (status == EPI_OK) status = add_store(pipeline, stored, desc);
    return step_ends(pipeline, "store", status, stored);
}

epi_value epi_pipe_accumulate(epi_pipeline *pipeline, epi_op op, epi_value value,
                              const epi_pipe_array *desc)
{
    if (!step_begins(pipeline)) return 0;
    int operand = 0, made = 0;
    epi_status status = find_value(pipeline, "value", value, &operand);
    if (status == EPI_OK) status = add_accumulation(pipeline, op, operand, desc, &made);
    return step_ends(pipeline, "accumulate", status, made);
}
