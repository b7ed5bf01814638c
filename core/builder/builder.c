/* A pipeline's life, the numbering of its steps, and the checks that every node gets. */
#include "builder/builder.h"

#include "graph/signal_call.h"
#include "tuning/parameters.h"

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
    made->built = (graph){context_retain(context), batch, .number = 1};
    made->pinned.size = sizeof made->pinned;
    *pipeline = made;
    return EPI_OK;
}

void epi_pipeline_destroy(epi_pipeline *pipeline)
{
    if (!pipeline) return;
    epi_context_destroy(pipeline->built.context);
    graph_free(&pipeline->built);
    free(pipeline);
}

epi_status epi_pipeline_tune(epi_pipeline *pipeline, const epi_schedule *schedule,
                             double tune_seconds)
{
    REQUIRE(pipeline);
    epi_schedule pinned;
    TRY(read_tuning(schedule, tune_seconds, &pinned));
    pipeline->has_schedule = schedule != NULL;
    pipeline->pinned = pinned;
    pipeline->tune_seconds = tune_seconds;
    return EPI_OK;
}

bool step_begins(const epi_pipeline *pipeline)
{
    if (!pipeline) set_error("pipeline is NULL");
    return pipeline && pipeline->status == EPI_OK;
}

epi_value step_ends(epi_pipeline *pipeline, const char *name, epi_status status, int result)
{
    const int number = pipeline->built.number;
    if (status == EPI_OK && number > EPI_MAX_PIPE_STEPS)
        status = FAIL(EPI_ERROR_LIMIT, "a pipeline has at most %d steps", EPI_MAX_PIPE_STEPS);
    if (status == EPI_OK) {
        pipeline->result[number - 1] = result;
        return pipeline->built.number++;
    }
    /* The checks of signal operations start their messages with the operation's name. */
    const char *reason = epi_last_error();
    const size_t length = strlen(name);
    if (strncmp(reason, name, length) == 0 && reason[length] == ':') reason += length + 2;
    snprintf(pipeline->message, sizeof pipeline->message, "step %d (%s): %s", number, name, reason);
    set_error("%s", pipeline->message);
    pipeline->status = status;
    return 0;
}

epi_status find_value(const epi_pipeline *pipeline, const char *name, epi_value given, int *value)
{
    if (given < 1 || given >= pipeline->built.number)
        return FAIL(EPI_ERROR_ARGUMENT, "%s is %d, which no earlier step of this pipeline gave",
                    name, (int)given);
    *value = pipeline->result[given - 1];
    return EPI_OK;
}

epi_status check_complete(const epi_pipeline *pipeline)
{
    if (pipeline->status != EPI_OK) return FAIL(pipeline->status, "%s", pipeline->message);
    for (int i = 0; i < pipeline->built.node_count; i++)
        if (pipeline->built.nodes[i].kind == EPI_STEP_STORE) return EPI_OK;
    return FAIL(EPI_ERROR_ARGUMENT, "the pipeline stores nothing; end it with epi_pipe_store");
}

epi_status epi_pipe_describe(const epi_pipeline *pipeline, epi_value value, epi_value_info *info)
{
    REQUIRE(pipeline);
    REQUIRE(info);
    if (pipeline->status != EPI_OK) return FAIL(pipeline->status, "%s", pipeline->message);
    int index;
    TRY(find_value(pipeline, "value", value, &index));
    const node *n = &pipeline->built.nodes[index];
    epi_value_info answer = {.type = n->type, .rank = n->row_rank, .shared = n->shape[0] == 1};
    memcpy(answer.n, n->shape + DIMS - n->row_rank, n->row_rank * sizeof *answer.n);
    if (n->timing) {
        answer.up = pipeline->built.timings[n->timing].rate_up;
        answer.down = pipeline->built.timings[n->timing].rate_down;
    }
    return write_struct("info", info, &answer, sizeof answer);
}

void format_shape(const node *n, char text[SHAPE_TEXT_BYTES])
{
    int used = snprintf(text, SHAPE_TEXT_BYTES, "[");
    for (int d = DIMS - n->row_rank; d < DIMS; d++)
        used += snprintf(text + used, SHAPE_TEXT_BYTES - used, "%" PRId64 "%s", n->shape[d],
                         d == LAST_DIM ? "]" : ", ");
}

epi_status read_axis(const node *n, int64_t axis, bool may_be_batch, int *dim)
{
    const int rank = n->row_rank;
    if (axis == EPI_AXIS_TIME)
        *dim = n->timing ? TIME_DIM : LAST_DIM;
    else if (axis == EPI_AXIS_BATCH && may_be_batch)
        *dim = 0;
    else if (axis >= -rank && axis < rank)
        *dim = (int)(DIMS + (axis < 0 ? axis : axis - rank));
    else
        return FAIL(EPI_ERROR_ARGUMENT, "axis is %" PRId64 "; with rank %d use %d to %d%s", axis,
                    rank, -rank, rank - 1, may_be_batch ? ", or EPI_AXIS_BATCH" : "");
    return EPI_OK;
}

static bool depends_only_on_tables(const graph *g, const node *n)
{
    if (n->timing || n->kind == EPI_STEP_STORE) return false;
    if (n->kind == EPI_STEP_LOAD && n->memory.at.kind == HOME_SLOT) return false;
    if (n->kind == EPI_STEP_REDUCE && n->axis == 0) return false; /* it covers a run's rows */
    if (n->kind == EPI_STEP_CONSTANT || n->kind == EPI_STEP_OSCILLATOR)
        return n->value.slot == CONSTANT_FIXED;
    for (int i = 0; i < n->operand_count; i++)
        if (!g->nodes[n->operand[i]].is_fixed) return false;
    return true;
}

epi_status add_node(graph *g, const node *made, int *value)
{
    /* A fixed value may be computed on the host, so the planner checks its type. */
    const bool is_fixed = depends_only_on_tables(g, made);
    if (!is_fixed) TRY(context_check_type(g->context, made->type));
    int64_t shape[DIMS], count = 1;
    work_shape(g, made, shape);
    for (int d = 0; d < DIMS; d++)
        if (__builtin_mul_overflow(count, greater(shape[d], made->shape[d]), &count) ||
            count > MAX_VALUES)
            return FAIL(EPI_ERROR_SIZE, "the size overflows; the limit is 2^52 values");
    TRY(graph_append(g, made, value));
    g->nodes[*value].number = g->number;
    g->nodes[*value].is_fixed = is_fixed;
    int64_t *latency = &g->nodes[*value].latency;
    for (int i = 0; i < made->operand_count; i++)
        *latency = greater(*latency, g->nodes[made->operand[i]].latency);
    return EPI_OK;
}

node node_after(const graph *g, epi_step_kind kind, int value)
{
    const node *n = &g->nodes[value];
    node made = {kind,
                 n->type,
                 .row_rank = n->row_rank,
                 .operand_count = 1,
                 .operand = {value},
                 .timing = n->timing};
    memcpy(made.shape, n->shape, sizeof made.shape);
    return made;
}

epi_status check_slot(const graph *g, int slot, epi_type type, bool is_constant)
{
    if (slot < 0 || slot >= EPI_MAX_SLOTS)
        return FAIL(EPI_ERROR_ARGUMENT, "slot is %d; use 0 to %d", slot, EPI_MAX_SLOTS - 1);
    for (const node *other = g->nodes; other < g->nodes + g->node_count; other++) {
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

epi_status add_constant(graph *g, epi_type type, constant given, int *value)
{
    if (!epi_type_size(type) || (epi_type_is_float(type) && !is_arithmetic(type)))
        return FAIL(EPI_ERROR_TYPE, "type is %s (%d); a constant is an integer, f32 or f64",
                    epi_type_name(type), (int)type);
    TRY(signal_check_constant("given", given.value, type));
    node made = {EPI_STEP_CONSTANT, type, .row_rank = 1, .value = given};
    for (int d = 0; d < DIMS; d++) made.shape[d] = 1;
    return add_node(g, &made, value);
}

static epi_status add_bound_constant(graph *g, epi_type type, int slot, int *value)
{
    TRY(check_slot(g, slot, type, true));
    return add_constant(g, type, (constant){.slot = slot}, value);
}

epi_value epi_pipe_constant(epi_pipeline *pipeline, epi_type type, int slot)
{
    PIPE_STEP(pipeline, "constant", add_bound_constant(g, type, slot, &value));
}

epi_value epi_pipe_number(epi_pipeline *pipeline, epi_type type, double re, double im)
{
    PIPE_STEP(pipeline, "number",
              add_constant(g, type, (constant){CONSTANT_FIXED, {re, im}}, &value));
}
