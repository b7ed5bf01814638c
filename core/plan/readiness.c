/* For the partitioner: which values must be in memory, which are still needed, and which the stage
 * that is being formed can compute. */
#include "plan/partitioner.h"

/* Whether a step can read the node where it lies. */
static bool is_readable(const node *n)
{
    return n->kind == EPI_STEP_LOAD && is_whole_array(n);
}

void set_apart(partitioner *p, int index)
{
    const node *n = node_at(p, index);
    p->of[index].is_apart = p->of[index].is_wanted = true;
    for (int i = 0; i < n->operand_count; i++) {
        const node *operand = node_at(p, n->operand[i]);
        if (!is_readable(operand) && operand->kind != EPI_STEP_CONSTANT)
            p->of[n->operand[i]].is_wanted = true;
    }
}

/* Whether the node is used in a larger shape than its own. */
static bool is_broadcast(const graph *g, const node *user, const node *n)
{
    int64_t shape[DIMS];
    work_shape(g, user, shape);
    return (user->kind == EPI_STEP_OP || user->kind == EPI_STEP_REDUCE) &&
           !same_shape(n->shape, shape);
}

/* Whether a load with some strides of zero can give the node in its user's shape. */
static bool broadcasts_in_load(const graph *g, const node *user, const node *n)
{
    if (converts_in_load(g, n)) n = &g->nodes[n->operand[0]];
    if (n->kind != EPI_STEP_LOAD) return n->kind == EPI_STEP_CONSTANT;
    int64_t shape[DIMS];
    work_shape(g, user, shape);
    return is_whole_array(n) || memcmp(n->shape + 1, shape + 1, LAST_DIM * sizeof *shape) == 0;
}

static void make_choices_for(partitioner *p, int index)
{
    const node *n = node_at(p, index);
    bool has_array = n->kind == EPI_STEP_RAMP || n->kind == EPI_STEP_STORE || !n->operand_count;
    for (int i = 0; i < n->operand_count; i++) {
        const node *operand = node_at(p, n->operand[i]);
        const bool is_in_memory = reads_from_memory(n, i);
        has_array |= operand->kind != EPI_STEP_CONSTANT && !(is_in_memory && i);
        /* A view counts on a packed copy, whatever its operand is. */
        if (is_in_memory ? n->kind == EPI_STEP_LOAD || !is_readable(operand)
                         : is_broadcast(p->g, n, operand) && !broadcasts_in_load(p->g, n, operand))
            p->of[n->operand[i]].is_wanted = true;
        if (operand->bytes.image.type && !p->options->is_transform) set_apart(p, index);
    }
    if (!has_array) set_apart(p, n->operand[0]);
    if (role_of(n) != ROLE_SOURCE && role_of(n) != ROLE_ELEMENTWISE) p->of[index].is_wanted = true;
    if (n->kind == EPI_STEP_STORE && n->bytes.image.type && !p->options->is_transform)
        set_apart(p, n->operand[0]);

    const fusion how = p->options->how;
    if (how != FUSE_ALL && n->kind != EPI_STEP_CONSTANT &&
        (!is_readable(n) || (how == FUSE_NONE_AND_KEEP && !n->keeps_rows)))
        set_apart(p, index);
}

void make_first_choices(partitioner *p)
{
    /* A node that no store needs must not make its operands wanted. */
    mark_needed(p);
    for (int index = 0; index < p->g->node_count; index++)
        if (p->of[index].is_needed) make_choices_for(p, index);
}

void mark_needed(partitioner *p)
{
    for (int index = 0; index < p->g->node_count; index++) {
        progress *state = &p->of[index];
        state->is_needed = node_at(p, index)->kind == EPI_STEP_STORE && !state->is_done;
        state->is_needed_later = state->is_needed && !state->is_chosen;
    }
    for (int index = p->g->node_count - 1; index >= 0; index--) {
        const node *n = node_at(p, index);
        const progress *state = &p->of[index];
        for (int i = 0; i < n->operand_count && !state->is_done; i++) {
            p->of[n->operand[i]].is_needed |= state->is_needed;
            p->of[n->operand[i]].is_needed_later |= state->is_needed_later && !state->is_chosen;
        }
    }
}

/* A load or a store waits for earlier stores to its bytes, and a store for copies of them too. */
static bool memory_is_ready(const partitioner *p, int index)
{
    const node *n = node_at(p, index);
    for (int earlier = 0; earlier < index; earlier++) {
        const node *other = node_at(p, earlier);
        if ((n->kind == EPI_STEP_STORE || other->kind == EPI_STEP_STORE) &&
            is_waiting(p, earlier) && nodes_overlap(other, n))
            return false;
    }
    return true;
}

static reach reach_of_operand(const partitioner *p, int user, int operand, int link)
{
    const int index = node_at(p, user)->operand[operand];
    const node *n = node_at(p, index);
    const progress *state = &p->of[index];
    if (state->is_done) return FREE;
    if (!state->is_wanted) return state->reach;
    /* A value on its way to memory can be used as it passes, in its own shape. */
    const bool passes = index == link || (role_of(n) == ROLE_ELEMENTWISE &&
                                          state->reach == DERIVED && !state->is_apart);
    return passes && !p->of[user].is_apart && !reads_from_memory(node_at(p, user), operand) &&
                   !is_broadcast(p->g, node_at(p, user), n)
               ? DERIVED
               : BLOCKED;
}

void mark_reach(partitioner *p, int link)
{
    for (int index = 0; index < p->g->node_count; index++) {
        const node *n = node_at(p, index);
        progress *state = &p->of[index];
        state->reach = FREE;
        if (!state->is_needed || state->is_done) continue;
        if (has_memory(n) && !memory_is_ready(p, index)) state->reach = BLOCKED;
        for (int i = 0; i < n->operand_count && state->reach != BLOCKED; i++) {
            const reach operand = reach_of_operand(p, index, i, link);
            if (operand != FREE) state->reach = operand;
        }
    }
}
