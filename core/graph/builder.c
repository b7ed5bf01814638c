/* The builder's life, the bookkeeping of its steps, and constants. */
#include "graph/builder.h"

#include "graph/signal_call.h"

#include <stdio.h>
#include <stdlib.h>

epi_status epi_pipeline_create(epi_context *context, int64_t batch, epi_pipeline **pipeline)
{
    REQUIRE(pipeline);
    *pipeline = NULL;
    REQUIRE(context);
    if (batch < 1 || batch > MAX_VALUES)
        return FAIL(EPI_ERROR_SIZE, "batch is %" PRId64 "; use 1 to 2^52", batch);
    epi_pipeline *made = calloc(1, sizeof *made);
    if (!made) return OUT_OF_MEMORY();
    made->context = context_retain(context);
    made->built.batch = batch;
    *pipeline = made;
    return EPI_OK;
}

void epi_pipeline_destroy(epi_pipeline *pipeline)
{
    if (!pipeline) return;
    for (int i = 0; i < pipeline->built.table_count; i++) free(pipeline->built.tables[i].values);
    free(pipeline->built.tables);
    free(pipeline->built.nodes);
    epi_context_destroy(pipeline->context);
    free(pipeline);
}

bool step_begins(const epi_pipeline *pipeline)
{
    if (!pipeline) set_error("pipeline is NULL");
    return pipeline && pipeline->status == EPI_OK;
}

epi_value step_ends(epi_pipeline *pipeline, const char *name, epi_status status, int result)
{
    if (status == EPI_OK && pipeline->step_count == EPI_MAX_PIPE_STEPS)
        status = FAIL(EPI_ERROR_LIMIT, "a pipeline has at most %d steps", EPI_MAX_PIPE_STEPS);
    if (status == EPI_OK) {
        pipeline->result[pipeline->step_count] = result;
        return ++pipeline->step_count;
    }
    /* The checks of signal operations start their messages with the operation's name. */
    const char *reason = epi_last_error();
    const size_t length = strlen(name);
    if (strncmp(reason, name, length) == 0 && reason[length] == ':') reason += length + 2;
    snprintf(pipeline->message, sizeof pipeline->message, "step %d (%s): %s",
             pipeline->step_count + 1, name, reason);
    set_error("%s", pipeline->message);
    pipeline->status = status;
    return 0;
}

epi_status find_value(const epi_pipeline *pipeline, const char *name, epi_value value, int *index)
{
    if (value < 1 || value > pipeline->step_count)
        return FAIL(EPI_ERROR_ARGUMENT, "%s is %d, which no earlier step of this pipeline gave",
                    name, (int)value);
    *index = pipeline->result[value - 1];
    return EPI_OK;
}

void format_shape(const node *n, char text[SHAPE_TEXT_BYTES])
{
    int used = snprintf(text, SHAPE_TEXT_BYTES, "[");
    for (int d = PIPE_DIMS - n->row_rank; d < PIPE_DIMS; d++)
        used += snprintf(text + used, SHAPE_TEXT_BYTES - used, "%" PRId64 "%s", n->shape[d],
                         d == LAST_DIM ? "]" : ", ");
}

static epi_status check_node(const epi_pipeline *pipeline, const node *made)
{
    const epi_device_info *device = &pipeline->context->info;
    if (epi_type_scalar(made->type) == EPI_F64 && !(device->features & EPI_FEATURE_F64))
        return FAIL(EPI_ERROR_UNSUPPORTED,
                    "%s has no double precision; use f32, or another backend", device->name);
    int64_t shape[PIPE_DIMS], room = MAX_VALUES;
    work_shape(&pipeline->built, made, shape);
    for (int d = 0; d < PIPE_DIMS; d++)
        room /= shape[d] > made->shape[d] ? shape[d] : made->shape[d];
    return room ? EPI_OK : FAIL(EPI_ERROR_SIZE, "the size overflows; the limit is 2^52 values");
}

epi_status add_node(epi_pipeline *pipeline, const node *made, int *index)
{
    TRY(check_node(pipeline, made));
    graph *built = &pipeline->built;
    if (built->node_count == pipeline->node_capacity) {
        const int capacity = 2 * pipeline->node_capacity + 16;
        node *grown = realloc(built->nodes, capacity * sizeof *grown);
        if (!grown) return OUT_OF_MEMORY();
        built->nodes = grown;
        pipeline->node_capacity = capacity;
    }
    *index = built->node_count++;
    built->nodes[*index] = *made;
    built->nodes[*index].number = pipeline->step_count + 1;
    return EPI_OK;
}

epi_status check_slot(const epi_pipeline *pipeline, int slot, epi_type type, bool is_constant)
{
    if (slot < 0 || slot >= EPI_MAX_SLOTS)
        return FAIL(EPI_ERROR_ARGUMENT, "slot is %d; use 0 to %d", slot, EPI_MAX_SLOTS - 1);
    for (int i = 0; i < pipeline->built.node_count; i++) {
        const node *other = &pipeline->built.nodes[i];
        const bool has_constant = other->kind == EPI_STEP_CONSTANT && other->value.slot == slot;
        const bool has_array = has_memory(other) && other->memory.at.kind == HOME_SLOT &&
                               other->memory.at.index == slot;
        if ((has_constant || has_array) && (has_constant != is_constant || other->type != type))
            return FAIL(has_constant != is_constant ? EPI_ERROR_ARGUMENT : EPI_ERROR_TYPE,
                        "slot %d holds %s of %s, from step %d; use another slot for %s of %s", slot,
                        has_constant ? "a constant" : "an array", epi_type_name(other->type),
                        other->number, is_constant ? "a constant" : "an array",
                        epi_type_name(type));
    }
    return EPI_OK;
}

epi_status add_constant(epi_pipeline *pipeline, epi_type type, constant value, int *index)
{
    if (!epi_type_size(type) || (epi_type_is_float(type) && !is_arithmetic(type)))
        return FAIL(EPI_ERROR_TYPE, "type is %s (%d); a constant is an integer, f32 or f64",
                    epi_type_name(type), (int)type);
    TRY(signal_check_constant("given", value.value, type));
    node made = {EPI_STEP_CONSTANT, type, .row_rank = 1, .value = value};
    for (int d = 0; d < PIPE_DIMS; d++) made.shape[d] = 1;
    return add_node(pipeline, &made, index);
}

epi_value epi_pipe_constant(epi_pipeline *pipeline, epi_type type, int slot)
{
    if (!step_begins(pipeline)) return 0;
    int made = 0;
    epi_status status = check_slot(pipeline, slot, type, true);
    if (status == EPI_OK) status = add_constant(pipeline, type, (constant){.slot = slot}, &made);
    return step_ends(pipeline, "constant", status, made);
}

epi_value epi_pipe_number(epi_pipeline *pipeline, epi_type type, double re, double im)
{
    if (!step_begins(pipeline)) return 0;
    int made = 0;
    const epi_status status =
        add_constant(pipeline, type, (constant){CONSTANT_FIXED, {re, im}}, &made);
    return step_ends(pipeline, "number", status, made);
}
