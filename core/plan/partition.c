/* Cutting a graph into tasks.
 *
 * Each round takes the smallest piece of work that is ready, gathers into its stage all that can
 * ride with it, and offers that to the driver. Element-wise work is never scheduled for its own
 * sake: each stage computes again whatever of it lies between memory and its outputs. When the
 * driver declines, some nodes are marked to go apart, and the round is played again. */
#include "plan/partitioner.h"

#include <stdlib.h>

static const node *node_at(const cutter *c, int index)
{
    return &c->g->nodes[index];
}

/* ---- What must be in memory ---- */

static void set_apart(cutter *c, int index)
{
    const node *n = node_at(c, index);
    c->of[index].is_apart = c->of[index].is_wanted = true;
    for (int i = 0; i < n->operand_count; i++) {
        const node *operand = node_at(c, n->operand[i]);
        if (operand->kind == EPI_STEP_LOAD ? !is_whole_array(operand)
                                           : operand->kind != EPI_STEP_CONSTANT)
            c->of[n->operand[i]].is_wanted = true;
    }
}

/* Whether a load with some strides of zero can give the node in a larger shape. */
static bool broadcasts_in_load(const graph *g, const node *n, const int64_t *shape)
{
    if (converts_in_load(g, n)) n = &g->nodes[n->operand[0]];
    if (n->kind != EPI_STEP_LOAD) return n->kind == EPI_STEP_CONSTANT;
    return is_whole_array(n) || memcmp(n->shape + 1, shape + 1, LAST_DIM * sizeof *shape) == 0;
}

static bool drivers_fuse(const node *reduction)
{
    return is_arithmetic(reduction->type) &&
           (reduction->op == EPI_OP_SUM || reduction->op == EPI_OP_REDUCE_MIN ||
            reduction->op == EPI_OP_REDUCE_MAX);
}

static void make_first_choices(cutter *c, int index)
{
    const node *n = node_at(c, index);
    bool has_array = false;
    for (int i = 0; i < n->operand_count; i++) {
        const node *operand = node_at(c, n->operand[i]);
        has_array |= operand->kind != EPI_STEP_CONSTANT;
        if (n->kind == EPI_STEP_OP && !same_shape(operand->shape, n->shape) &&
            !broadcasts_in_load(c->g, operand, n->shape))
            c->of[n->operand[i]].is_wanted = true;
    }
    if (n->operand_count && !has_array) set_apart(c, n->operand[0]);
    if (n->kind == EPI_STEP_REDUCE && !drivers_fuse(n)) set_apart(c, index);
    if (n->kind != EPI_STEP_LOAD && n->kind != EPI_STEP_CONSTANT && n->kind != EPI_STEP_OP)
        c->of[index].is_wanted = true;

    const bool is_direct = n->kind == EPI_STEP_LOAD && is_whole_array(n);
    if (c->how != CUT_FUSED && n->kind != EPI_STEP_CONSTANT &&
        (!is_direct || c->how == CUT_TO_INSPECT))
        set_apart(c, index);
}

/* ---- What is left, and what is ready ---- */

static void mark_needed(cutter *c)
{
    for (int index = 0; index < c->g->node_count; index++) {
        progress *p = &c->of[index];
        p->is_needed = node_at(c, index)->kind == EPI_STEP_STORE && !p->is_done;
        p->is_needed_later = p->is_needed && !p->is_chosen;
    }
    for (int index = c->g->node_count - 1; index >= 0; index--) {
        const node *n = node_at(c, index);
        const progress *p = &c->of[index];
        for (int i = 0; i < n->operand_count && !p->is_done; i++) {
            c->of[n->operand[i]].is_needed |= p->is_needed;
            c->of[n->operand[i]].is_needed_later |= p->is_needed_later && !p->is_chosen;
        }
    }
}

static bool is_waiting(const cutter *c, int index)
{
    const progress *p = &c->of[index];
    return p->is_wanted && p->is_needed && !p->is_done;
}

/* A load or a store waits for earlier stores to its bytes, and a store for copies of them too. */
static bool memory_is_ready(const cutter *c, int index)
{
    const node *n = node_at(c, index);
    for (int earlier = 0; earlier < index; earlier++) {
        const node *other = node_at(c, earlier);
        if ((n->kind == EPI_STEP_STORE || other->kind == EPI_STEP_STORE) &&
            is_waiting(c, earlier) && nodes_overlap(other, n))
            return false;
    }
    return true;
}

static reach reach_of_operand(const cutter *c, int user, int index, int transform)
{
    const node *n = node_at(c, index);
    const progress *p = &c->of[index];
    if (p->is_done) return FREE;
    if (!p->is_wanted) return p->reach;
    /* A value on its way to memory can be used as it passes, in its own shape. */
    const bool passes =
        index == transform || (n->kind == EPI_STEP_OP && p->reach == DERIVED && !p->is_apart);
    const bool is_broadcast =
        node_at(c, user)->kind == EPI_STEP_OP && !same_shape(node_at(c, user)->shape, n->shape);
    return passes && !is_broadcast && !c->of[user].is_apart ? DERIVED : BLOCKED;
}

/* For a stage whose present segment follows `transform`, which is -1 for the first. */
static void mark_reach(cutter *c, int transform)
{
    for (int index = 0; index < c->g->node_count; index++) {
        const node *n = node_at(c, index);
        progress *p = &c->of[index];
        p->reach = FREE;
        if (!p->is_needed || p->is_done) continue;
        if (has_memory(n) && !memory_is_ready(c, index)) p->reach = BLOCKED;
        for (int i = 0; i < n->operand_count && p->reach != BLOCKED; i++) {
            const reach operand = reach_of_operand(c, index, n->operand[i], transform);
            if (operand != FREE) p->reach = operand;
        }
    }
}

/* Small work goes first, so that a filter's spectrum is there when the large stage wants it. */
static int choose_seed(cutter *c)
{
    mark_reach(c, -1);
    int seed = -1;
    int64_t least = INT64_MAX;
    for (int index = 0; index < c->g->node_count; index++) {
        if (!is_waiting(c, index) || c->of[index].reach == BLOCKED) continue;
        if (c->how != CUT_FUSED) return index;
        int64_t shape[PIPE_DIMS];
        work_shape(c->g, node_at(c, index), shape);
        if (count_of_shape(shape) >= least) continue;
        least = count_of_shape(shape);
        seed = index;
    }
    return seed;
}

/* ---- Forming a task ---- */

static bool is_inverse_of(const cutter *c, int forward, int index)
{
    const node *first = node_at(c, forward), *second = node_at(c, index);
    const node *operand = node_at(c, first->operand[0]);
    const epi_transform *a = &first->transform, *b = &second->transform;
    return second->kind == EPI_STEP_TRANSFORM && a->direction == EPI_FORWARD &&
           b->direction == EPI_INVERSE &&
           (a->kind == EPI_R2C ? b->kind == EPI_C2R : a->kind == EPI_C2C && b->kind == EPI_C2C) &&
           a->axis_count == b->axis_count && memcmp(a->axes, b->axes, sizeof a->axes) == 0 &&
           second->type == operand->type && same_shape(second->shape, operand->shape);
}

/* Adds the forward transform's inverse, if nothing else wants what lies between them. */
static void pair_transform(cutter *c, cut *nodes)
{
    const int forward = nodes->transform[0];
    for (int index = forward + 1; index < c->g->node_count && !c->of[forward].is_unpaired;
         index++) {
        if (!is_waiting(c, index) || c->of[index].reach != DERIVED ||
            !is_inverse_of(c, forward, index))
            continue;
        c->of[index].is_chosen = true;
        mark_needed(c);
        c->of[index].is_chosen = false;
        if (c->of[forward].is_needed_later) return;
        nodes->transform[nodes->transform_count++] = index;
        mark_reach(c, index);
        return;
    }
}

static void add_output(cutter *c, cut *nodes, int index)
{
    nodes->output[nodes->output_count++] = index;
    c->of[index].is_chosen = true;
}

static void gather(cutter *c, int seed, cut *nodes)
{
    if (node_at(c, seed)->kind == EPI_STEP_TRANSFORM)
        nodes->transform[nodes->transform_count++] = seed;
    if (c->of[seed].is_apart) {
        add_output(c, nodes, seed);
        return;
    }
    if (nodes->transform_count) {
        mark_reach(c, seed);
        pair_transform(c, nodes);
    }
    int64_t shape[PIPE_DIMS], other[PIPE_DIMS];
    work_shape(c->g, node_at(c, seed), shape);
    for (int index = 0; index < c->g->node_count && nodes->output_count < MAX_STAGE_OUTPUTS - 1;
         index++) {
        const node *n = node_at(c, index);
        if (!is_waiting(c, index) || c->of[index].is_apart || n->kind == EPI_STEP_TRANSFORM)
            continue;
        work_shape(c->g, n, other);
        if (nodes->transform_count ? c->of[index].reach == DERIVED
                                   : c->of[index].reach == FREE && same_shape(shape, other))
            add_output(c, nodes, index);
    }
    if (!nodes->transform_count) return;
    mark_needed(c);
    const int last = nodes->transform[nodes->transform_count - 1];
    if (c->of[last].is_needed_later) add_output(c, nodes, last);
}

static bool has_reduction(const cutter *c, const cut *nodes)
{
    for (int i = 0; i < nodes->output_count; i++)
        if (node_at(c, nodes->output[i])->kind == EPI_STEP_REDUCE) return true;
    return false;
}

/* Asks for a copy of a load whose bytes the task would overwrite too soon. False if there is none.
 */
static bool protect_a_load(cutter *c, const cut *nodes)
{
    mark_needed(c);
    const bool is_elementwise =
        !nodes->transform_count && !has_reduction(c, nodes) && !c->of[nodes->output[0]].is_apart;
    for (int i = 0; i < nodes->output_count; i++) {
        const node *store = node_at(c, nodes->output[i]);
        for (int index = 0; index < nodes->output[i] && store->kind == EPI_STEP_STORE; index++) {
            const node *load = node_at(c, index);
            progress *p = &c->of[index];
            if (load->kind != EPI_STEP_LOAD || p->is_done || !p->is_needed ||
                !nodes_overlap(load, store))
                continue;
            if (is_elementwise && !p->is_needed_later && same_shape(load->shape, store->shape) &&
                same_home(load->memory.at, store->memory.at) &&
                memcmp(&load->memory.access, &store->memory.access, sizeof(epi_access)) == 0)
                continue;
            p->is_wanted = true;
            return true;
        }
    }
    return false;
}

/* The store that can take the value directly, as its one user, or -1. */
static int direct_store(const cutter *c, int value)
{
    int found = -1;
    for (int index = value + 1; index < c->g->node_count; index++)
        for (int i = 0; i < node_at(c, index)->operand_count; i++) {
            if (node_at(c, index)->operand[i] != value) continue;
            if (found >= 0) return -1;
            found = index;
        }
    const node *store = node_at(c, found);
    if (c->how == CUT_TO_INSPECT || store->kind != EPI_STEP_STORE || !is_whole_array(store))
        return -1;
    for (int earlier = 0; earlier < found; earlier++)
        if (c->of[earlier].is_needed && !c->of[earlier].is_done &&
            nodes_overlap(node_at(c, earlier), store))
            return -1;
    return found;
}

static epi_status choose_targets(cutter *c, cut *nodes)
{
    for (int i = 0; i < nodes->output_count; i++) {
        const int index = nodes->output[i];
        const int store =
            node_at(c, index)->kind == EPI_STEP_STORE ? index : direct_store(c, index);
        if (store < 0) {
            TRY(claim_temporary(c, index, node_at(c, index)->shape, &nodes->target[i]));
            continue;
        }
        nodes->target[i] = node_at(c, store)->memory;
        c->of[store].is_chosen = true;
    }
    return EPI_OK;
}

/* ---- Offering it ---- */

static void set_cone_apart(cutter *c, int index)
{
    const node *n = node_at(c, index);
    set_apart(c, index);
    for (int i = 0; i < n->operand_count; i++) {
        const progress *p = &c->of[n->operand[i]];
        if (p->is_wanted && !p->is_done && !p->is_apart) set_cone_apart(c, n->operand[i]);
    }
}

static void cut_finer(cutter *c, const cut *nodes)
{
    if (has_reduction(c, nodes)) {
        for (int i = 0; i < nodes->output_count; i++)
            if (node_at(c, nodes->output[i])->kind == EPI_STEP_REDUCE)
                set_apart(c, nodes->output[i]);
    } else if (nodes->transform_count == 2) {
        c->of[nodes->transform[0]].is_unpaired = true;
    } else if (nodes->transform_count == 1) {
        set_apart(c, nodes->transform[0]);
    } else {
        for (int i = 0; i < nodes->output_count; i++) set_cone_apart(c, nodes->output[i]);
    }
}

epi_status add_task(cutter *c, task **added)
{
    *added = *c->tail = calloc(1, sizeof **added);
    if (!*added) return OUT_OF_MEMORY();
    c->tail = &(*added)->next;
    return EPI_OK;
}

/* Sets *accepted, or else marks nodes so that the next round forms something simpler. */
static epi_status offer_stage(cutter *c, const cut *nodes, stage *offered, int64_t *scratch_bytes,
                              bool *accepted)
{
    int last_fitting;
    if (!build_stage(c, nodes, offered, &last_fitting)) {
        if (last_fitting >= 0 && !c->of[last_fitting].is_wanted)
            c->of[last_fitting].is_wanted = true;
        else
            cut_finer(c, nodes);
        return EPI_OK;
    }
    const epi_context *context = c->made->context;
    const epi_status status = context->driver.plan(context->device, &offered->problem,
                                                   &offered->driver_plan, scratch_bytes);
    *accepted = status == EPI_OK;
    if (status != EPI_ERROR_UNSUPPORTED || offered->problem.is_plain) return status;
    log_line(context->log, EPI_LOG_DEBUG, "cutting a pipeline finer: %s", epi_last_error());
    cut_finer(c, nodes);
    return EPI_OK;
}

static epi_status add_stage(cutter *c, const cut *nodes, bool *accepted)
{
    stage *offered = calloc(1, sizeof *offered);
    if (!offered) return OUT_OF_MEMORY();
    int64_t scratch_bytes = 0;
    task *added = NULL;
    epi_status status = offer_stage(c, nodes, offered, &scratch_bytes, accepted);
    if (*accepted) status = add_task(c, &added);
    if (!added) {
        if (*accepted) c->made->context->driver.plan_destroy(offered->driver_plan);
        free(offered);
        return status;
    }
    added->fused = offered;
    added->scratch_bytes = scratch_bytes;
    return claim_scratch(c, -1, scratch_bytes, &added->scratch_offset);
}

static epi_status add_tasks(cutter *c, cut *nodes, bool *accepted)
{
    const int first = nodes->output[0];
    const node *n = node_at(c, first);
    *accepted = c->of[first].is_apart && !nodes->transform_count;
    if (*accepted && n->kind == EPI_STEP_LOAD && !is_whole_array(n))
        return add_padding_calls(c, first, &nodes->target[0]);
    TRY(choose_targets(c, nodes));
    return *accepted ? add_lone_calls(c, first, &nodes->target[0]) : add_stage(c, nodes, accepted);
}

static void end_round(cutter *c, const cut *nodes, bool accepted)
{
    for (int i = 0; i < nodes->output_count && accepted; i++)
        c->made->values[nodes->output[i]] = nodes->target[i];
    for (int index = 0; index < c->g->node_count; index++) {
        c->of[index].is_done |= c->of[index].is_chosen && accepted;
        c->of[index].is_chosen = false;
    }
    mark_needed(c);
    int kept = 0;
    for (int i = 0; i < c->claim_count; i++) {
        const claim held = c->claims[i];
        if (accepted && c->made->scratch_bytes < held.offset + held.bytes)
            c->made->scratch_bytes = held.offset + held.bytes;
        if (held.owner >= 0 && c->of[held.owner].is_done &&
            (c->of[held.owner].is_needed || c->how == CUT_TO_INSPECT))
            c->claims[kept++] = held;
    }
    c->claim_count = kept;
}

static epi_status play_rounds(cutter *c)
{
    for (int index = 0; index < c->g->node_count; index++) make_first_choices(c, index);
    mark_needed(c);
    for (int seed = choose_seed(c); seed >= 0; seed = choose_seed(c)) {
        cut nodes = {0};
        bool accepted = false;
        gather(c, seed, &nodes);
        if (!protect_a_load(c, &nodes)) TRY(add_tasks(c, &nodes, &accepted));
        end_round(c, &nodes, accepted);
    }
    return EPI_OK;
}

epi_status cut_graph(const graph *g, cutting how, schedule *made)
{
    cutter c = {g, how, made, &made->tasks, .of = calloc(g->node_count, sizeof *c.of)};
    made->values = calloc(g->node_count, sizeof *made->values);
    const epi_status status = c.of && made->values ? play_rounds(&c) : OUT_OF_MEMORY();
    free(c.of);
    free(c.claims);
    return status;
}
