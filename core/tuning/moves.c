/* The changes to a schedule that a search may try, and their order. */
#include "tuning/moves.h"

#include <math.h>

#define MOST_TIMED 12 /* for each parameter: values further off than these do not win */
#define MOST_FIRST_FACTOR (1 << 16)

static void add_move(move_list *moves, epi_parameter parameter, int32_t value)
{
    if (moves->count < MAX_MOVES) moves->each[moves->count++] = (move){parameter, value, false};
}

static bool divides_an_axis(const epi_transform *transform, const int64_t *shape, int32_t factor)
{
    for (int i = 0; i < transform->axis_count; i++)
        if (shape[transform->axes[i]] % factor == 0) return true;
    return false;
}

/* Powers of two are for the padded length of a convolution, which only the driver knows. */
static bool may_be_factor(const epi_plan *plan, int32_t factor)
{
    if ((factor & (factor - 1)) == 0) return true;
    if (plan->transform)
        return divides_an_axis(&plan->transform->transform, full_shape(plan->transform), factor);
    const node *nodes = plan->chain->nodes;
    for (const node *n = nodes; n < nodes + plan->chain->node_count; n++) {
        const node *full = n->transform.kind == EPI_R2C ? &nodes[n->operand[0]] : n;
        if (divides_an_axis(&n->transform, full->shape, factor)) return true;
    }
    return false;
}

void list_moves(const epi_plan *plan, move_list *moves)
{
    const epi_context *context = plan->context;
    *moves = (move_list){0};
    for (epi_parameter p = 0; p < PARAMETER_COUNT; p++) {
        const int32_t *values = context->driver.choices(context->device, p);
        if (!values || !values[0] || parameter_value(&plan->pinned, p)) continue;
        if (p != EPI_PARAMETER_FIRST_FACTOR) {
            for (; *values; values++) add_move(moves, p, *values);
            continue;
        }
        for (int32_t factor = values[0]; factor <= values[1] && factor <= MOST_FIRST_FACTOR;
             factor++)
            if (may_be_factor(plan, factor)) add_move(moves, p, factor);
    }
}

const move *next_move(move_list *moves, const epi_schedule *from)
{
    const double turn = 64; /* more than any distance */
    move *best = NULL;
    double least = INFINITY;
    for (move *each = moves->each; each < moves->each + moves->count; each++) {
        int timed = moves->timed[each->parameter];
        int32_t now = parameter_value(from, each->parameter);
        if (each->is_tried || timed >= MOST_TIMED || now == 0) continue;
        double rank = turn * timed + fabs(log2((double)each->value / now));
        if (rank >= least) continue;
        least = rank;
        best = each;
    }
    if (best) best->is_tried = true;
    return best;
}
