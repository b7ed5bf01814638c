/* Partitioning a graph into tasks.
 *
 * Each round takes the smallest piece of work that is ready, gathers into its stage all that can
 * run with it, and offers that to the driver. Element-wise work never starts a stage of its own
 * accord: each stage computes again whatever of it lies between memory and its outputs. When the
 * driver declines, some nodes are marked to go apart, and the round is played again. */
#include "plan/partitioner.h"

#include <stdlib.h>

/* Small work goes first, so that a filter's spectrum is there when the large stage wants it. */
static int choose_seed(partitioner *p)
{
    mark_reach(p, -1);
    int seed = -1;
    int64_t least = INT64_MAX;
    for (int index = 0; index < p->g->node_count; index++) {
        if (!is_waiting(p, index) || p->of[index].reach == BLOCKED) continue;
        if (p->options->how != FUSE_ALL) return index;
        int64_t shape[DIMS];
        work_shape(p->g, node_at(p, index), shape);
        if (count_of_shape(shape) >= least) continue;
        least = count_of_shape(shape);
        seed = index;
    }
    return seed;
}

/* ---- Forming a task ---- */

static bool is_inverse_of(const partitioner *p, const node *first, const node *second)
{
    const node *operand = node_at(p, first->operand[0]);
    const epi_transform *a = &first->transform, *b = &second->transform;
    return first->kind == EPI_STEP_TRANSFORM && a->direction == EPI_FORWARD &&
           b->direction == EPI_INVERSE && first->may_use_f16 == second->may_use_f16 &&
           (a->kind == EPI_R2C ? b->kind == EPI_C2R : a->kind == EPI_C2C && b->kind == EPI_C2C) &&
           a->axis_count == b->axis_count && memcmp(a->axes, b->axes, sizeof a->axes) == 0 &&
           second->type == operand->type && same_shape(second->shape, operand->shape);
}

static bool works_along_batch(const node *n)
{
    return step_row_of(n->kind)->has_axis && n->axis == 0;
}

/* Whether the forms of driver.h let this link follow those of the group. */
static bool may_follow(const partitioner *p, const group *nodes, const node *next)
{
    const node *last = node_at(p, nodes->link[nodes->link_count - 1]);
    if ((role_of(next) != ROLE_LINK && role_of(next) != ROLE_REDUCTION) ||
        works_along_batch(next) || works_along_batch(last))
        return false;
    int transforms = 0;
    for (int i = 0; i < nodes->link_count; i++)
        transforms += node_at(p, nodes->link[i])->kind == EPI_STEP_TRANSFORM;
    return next->kind != EPI_STEP_TRANSFORM || transforms == 0 ||
           (transforms == 1 && is_inverse_of(p, last, next));
}

/* Adds the next link, if there is one and nothing else wants what lies before it. */
static bool extend_links(partitioner *p, group *nodes)
{
    const int last = nodes->link[nodes->link_count - 1];
    if (p->of[last].ends_stage || nodes->link_count == MAX_STAGE_LINKS) return false;
    mark_reach(p, last);
    for (int index = last + 1; index < p->g->node_count; index++) {
        if (!is_waiting(p, index) || p->of[index].reach != DERIVED ||
            !may_follow(p, nodes, node_at(p, index)))
            continue;
        p->of[index].is_chosen = true;
        mark_needed(p);
        p->of[index].is_chosen = false;
        if (p->of[last].is_needed_later) return false;
        nodes->link[nodes->link_count++] = index;
        return true;
    }
    return false;
}

static void add_output(partitioner *p, group *nodes, int index)
{
    nodes->output[nodes->output_count++] = index;
    p->of[index].is_chosen = true;
}

static void gather_links(partitioner *p, int seed, group *nodes)
{
    const step_role role = role_of(node_at(p, seed));
    if (role != ROLE_LINK && role != ROLE_REDUCTION) return;
    nodes->link[nodes->link_count++] = seed;
    while (!p->of[seed].is_apart && extend_links(p, nodes)) continue;
    /* A reduction with no link after it is a final one. */
    while (nodes->link_count &&
           role_of(node_at(p, nodes->link[nodes->link_count - 1])) == ROLE_REDUCTION)
        nodes->link_count--;
}

static void gather(partitioner *p, int seed, group *nodes)
{
    gather_links(p, seed, nodes);
    if (p->of[seed].is_apart) {
        add_output(p, nodes, seed);
        return;
    }
    const int last = nodes->link_count ? nodes->link[nodes->link_count - 1] : -1;
    mark_reach(p, last);
    int64_t shape[DIMS], other[DIMS];
    work_shape(p->g, node_at(p, seed), shape);
    for (int index = 0; index < p->g->node_count && nodes->output_count < MAX_STAGE_OUTPUTS - 1;
         index++) {
        const node *n = node_at(p, index);
        if (!is_waiting(p, index) || p->of[index].is_apart || role_of(n) == ROLE_LINK) continue;
        work_shape(p->g, n, other);
        if (last >= 0 ? p->of[index].reach == DERIVED
                      : p->of[index].reach == FREE && same_shape(shape, other) &&
                            n->is_before_filter == node_at(p, seed)->is_before_filter)
            add_output(p, nodes, index);
    }
    if (last < 0) return;
    mark_needed(p);
    if (p->of[last].is_needed_later) add_output(p, nodes, last);
}

static bool has_final_reduction(const partitioner *p, const group *nodes)
{
    for (int i = 0; i < nodes->output_count; i++)
        if (role_of(node_at(p, nodes->output[i])) == ROLE_REDUCTION) return true;
    return false;
}

static bool may_work_in_place(const partitioner *p, const group *nodes)
{
    for (int i = 0; i < nodes->link_count; i++)
        if (!step_row_of(node_at(p, nodes->link[i])->kind)->works_in_place) return false;
    return !has_final_reduction(p, nodes) && !p->of[nodes->output[0]].is_apart;
}

static bool same_elements(const node *load, const node *store)
{
    const epi_access *a = &load->memory.access, *b = &store->memory.access;
    for (int d = 0; d < DIMS; d++)
        if (a->first[d] != b->first[d] || a->extent[d] != b->extent[d] ||
            a->stride[d] != b->stride[d])
            return false;
    return same_shape(load->shape, store->shape) && same_home(load->memory.at, store->memory.at) &&
           epi_type_size(load->type) == epi_type_size(store->type) && !a->hop &&
           a->padding == EPI_PAD_ZERO;
}

/* Asks for a copy of a load whose bytes the task would overwrite too soon. False if there is none.
 */
static bool protect_a_load(partitioner *p, const group *nodes)
{
    mark_needed(p);
    for (int i = 0; i < nodes->output_count; i++) {
        const node *store = node_at(p, nodes->output[i]);
        for (int index = 0; index < nodes->output[i] && store->kind == EPI_STEP_STORE; index++) {
            const node *load = node_at(p, index);
            progress *state = &p->of[index];
            if (load->kind != EPI_STEP_LOAD || state->is_done || !state->is_needed ||
                !nodes_overlap(load, store))
                continue;
            if (may_work_in_place(p, nodes) && !state->is_needed_later &&
                same_elements(load, store))
                continue;
            state->is_wanted = true;
            return true;
        }
    }
    return false;
}

/* Whether a step by itself can write each result over its operand, which nothing else needs. */
static bool replaces_operand(const partitioner *p, int value, int load, const node *store)
{
    const node *n = node_at(p, value);
    return p->of[value].is_apart && node_at(p, load)->kind == EPI_STEP_LOAD &&
           (n->kind == EPI_STEP_OP || step_row_of(n->kind)->works_in_place) &&
           !p->of[load].is_needed_later && same_elements(node_at(p, load), store);
}

/* The store that can take the value directly, as its one user, or -1. */
static int direct_store(const partitioner *p, int value)
{
    int found = -1;
    for (int index = value + 1; index < p->g->node_count; index++)
        for (int i = 0; i < node_at(p, index)->operand_count && p->of[index].is_needed; i++) {
            if (node_at(p, index)->operand[i] != value) continue;
            if (found >= 0) return -1;
            found = index;
        }
    const node *store = node_at(p, found);
    if (p->options->how == FUSE_NONE_AND_KEEP || store->kind != EPI_STEP_STORE ||
        !is_whole_array(store))
        return -1;
    for (int earlier = 0; earlier < found; earlier++)
        if (p->of[earlier].is_needed && !p->of[earlier].is_done &&
            nodes_overlap(node_at(p, earlier), store) &&
            !replaces_operand(p, value, earlier, store))
            return -1;
    return found;
}

static epi_status choose_targets(partitioner *p, group *nodes)
{
    for (int i = 0; i < nodes->output_count; i++) {
        const int index = nodes->output[i];
        const int store =
            node_at(p, index)->kind == EPI_STEP_STORE ? index : direct_store(p, index);
        if (store < 0) {
            TRY(claim_temporary(p, index, node_at(p, index)->shape, &nodes->target[i]));
            continue;
        }
        nodes->target[i] = node_at(p, store)->memory;
        p->of[store].is_chosen = true;
    }
    return EPI_OK;
}

/* ---- Offering it ---- */

/* Sets the outputs apart, and all that they are computed from. */
static void set_all_apart(partitioner *p, const group *nodes)
{
    for (int index = 0; index < p->g->node_count; index++) p->of[index].caller = -1;
    for (int i = 0; i < nodes->output_count; i++) p->of[nodes->output[i]].caller = 0;
    for (int index = p->g->node_count - 1; index >= 0; index--) {
        if (p->of[index].caller < 0) continue;
        set_apart(p, index);
        const node *n = node_at(p, index);
        for (int i = 0; i < n->operand_count; i++)
            if (is_waiting(p, n->operand[i])) p->of[n->operand[i]].caller = index;
    }
}

static void partition_finer(partitioner *p, const group *nodes)
{
    if (p->of[nodes->output[0]].is_apart) {
        p->of[nodes->output[0]].is_declined = true;
    } else if (has_final_reduction(p, nodes)) {
        for (int i = 0; i < nodes->output_count; i++)
            if (role_of(node_at(p, nodes->output[i])) == ROLE_REDUCTION)
                set_apart(p, nodes->output[i]);
    } else if (nodes->link_count > 1) {
        p->of[nodes->link[nodes->link_count - 2]].ends_stage = true;
    } else if (nodes->link_count == 1) {
        set_apart(p, nodes->link[0]);
    } else {
        set_all_apart(p, nodes);
    }
}

epi_status add_task(partitioner *p, int result, task **added)
{
    *added = *p->tail = calloc(1, sizeof **added);
    if (!*added) return OUT_OF_MEMORY();
    (*added)->is_before_filter = node_at(p, result)->is_before_filter;
    p->tail = &(*added)->next;
    return EPI_OK;
}

/* Whether there is anything simpler to offer than a group that was declined. */
static bool has_fallback(const partitioner *p, const group *nodes, const stage *offered)
{
    const int first = nodes->output[0];
    if (!p->of[first].is_apart) return !offered->problem.is_plain;
    return p->made->context->driver.signal && step_row_of(node_at(p, first)->kind)->has_signal_call;
}

/* Sets *accepted, or else marks nodes so that the next round forms something simpler. */
static epi_status offer_stage(partitioner *p, const group *nodes, bool *accepted)
{
    int last_fitting;
    if (!draft_stage(p, nodes, &last_fitting)) {
        if (last_fitting >= 0 && !p->of[last_fitting].is_wanted)
            p->of[last_fitting].is_wanted = true;
        else
            partition_finer(p, nodes);
        return EPI_OK;
    }
    const epi_context *context = p->made->context;
    stage *offered = NULL;
    task *added = NULL;
    void *driver_plan = NULL;
    int64_t scratch_bytes = 0;
    epi_status status = finish_stage(p, &offered);
    if (status == EPI_OK)
        status =
            context->driver.plan(context->device, &offered->problem, &driver_plan, &scratch_bytes);
    if (status == EPI_OK) {
        offered->driver_plan = driver_plan;
        status = add_task(p, nodes->output[0], &added);
    } else if (status == EPI_ERROR_UNSUPPORTED && has_fallback(p, nodes, offered)) {
        log_line(context->log, EPI_LOG_DEBUG, "partitioning a graph finer: %s", epi_last_error());
        partition_finer(p, nodes);
        status = EPI_OK;
    }
    if (!added) {
        stage_free(context, offered);
        return status;
    }
    *accepted = true;
    added->fused = offered;
    added->scratch_bytes = scratch_bytes;
    if (context->driver.state_bytes)
        p->made->state_bytes += context->driver.state_bytes(driver_plan);
    return claim_scratch(p, -1, scratch_bytes, &added->scratch_offset);
}

static epi_status add_tasks(partitioner *p, group *nodes, bool *accepted)
{
    const int first = nodes->output[0];
    const node *n = node_at(p, first);
    *accepted = p->of[first].is_declined;
    if (*accepted && n->kind == EPI_STEP_LOAD && !is_whole_array(n))
        return add_padding_calls(p, first, &nodes->target[0]);
    TRY(choose_targets(p, nodes));
    return *accepted ? add_unfused_call(p, first, &nodes->target[0])
                     : offer_stage(p, nodes, accepted);
}

static void end_round(partitioner *p, const group *nodes, bool accepted)
{
    for (int i = 0; i < nodes->output_count && accepted; i++)
        p->made->values[nodes->output[i]] = nodes->target[i];
    for (int index = 0; index < p->g->node_count; index++) {
        p->of[index].is_done |= p->of[index].is_chosen && accepted;
        p->of[index].is_chosen = false;
    }
    mark_needed(p);
    int kept = 0;
    for (int i = 0; i < p->claim_count; i++) {
        const claim held = p->claims[i];
        if (accepted)
            p->made->scratch_bytes = greater(p->made->scratch_bytes, held.offset + held.bytes);
        if (held.owner >= 0 && p->of[held.owner].is_done &&
            (p->of[held.owner].is_needed || p->options->how == FUSE_NONE_AND_KEEP))
            p->claims[kept++] = held;
    }
    p->claim_count = kept;
}

static epi_status play_rounds(partitioner *p)
{
    make_first_choices(p);
    for (int index = 0; index < p->g->node_count; index++)
        if (p->of[index].is_needed)
            TRY(context_check_type(p->made->context, node_at(p, index)->type));
    for (int seed = choose_seed(p); seed >= 0; seed = choose_seed(p)) {
        group nodes = {0};
        bool accepted = false;
        gather(p, seed, &nodes);
        if (!protect_a_load(p, &nodes)) TRY(add_tasks(p, &nodes, &accepted));
        end_round(p, &nodes, accepted);
    }
    return EPI_OK;
}

epi_status partition_graph(const graph *g, const task_options *options, task_list *made)
{
    partitioner p = {g,
                     options,
                     made,
                     &made->tasks,
                     .of = calloc(g->node_count, sizeof *p.of),
                     .draft = malloc(sizeof(stage) + EPI_MAX_STAGE_STEPS * sizeof(stage_step))};
    made->values = calloc(g->node_count, sizeof *made->values);
    const epi_status status = p.of && p.draft && made->values ? play_rounds(&p) : OUT_OF_MEMORY();
    free(p.of);
    free(p.claims);
    free(p.draft);
    if (options->how != FUSE_NONE_AND_KEEP) {
        free(made->values);
        made->values = NULL;
    }
    return status;
}
