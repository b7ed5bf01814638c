/* Settles the schedules of a plan: from its pins, from wisdom, or by measuring. */
#include "tuning/choose.h"
#include "tuning/search.h"
#include "tuning/stopwatch.h"
#include "tuning/wisdom.h"

#include <math.h>

#define LONGEST_LIMIT_MS 999999999 /* the most that wisdom can state */

/* The two placements of the first direction are searched, and the other direction, whose work is
 * much the same, only tries what they found. Each gets this share of the time that is left. */
static const struct {
    bool is_second_direction;
    epi_placement placement;
    double share[2]; /* of a transform with one direction, and with two */
} turns[] = {{false, EPI_OUT_OF_PLACE, {0.65, 0.55}},
             {false, EPI_IN_PLACE, {1, 0.55}},
             {true, EPI_OUT_OF_PLACE, {0, 0.6}},
             {true, EPI_IN_PLACE, {0, 1}}};

static bool can_honour(const epi_plan *plan, epi_direction direction, epi_placement placement,
                       const epi_schedule *pins)
{
    variant *made;
    if (variant_create(plan, direction, placement, pins, &made) != EPI_OK) return false;
    variant_destroy(made);
    return true;
}

epi_status choose_schedules(epi_plan *plan)
{
    const epi_context *context = plan->context;
    epi_schedule(*chosen)[2] = plan->pins;
    bool measures = plan->tune_seconds > 0 && context->driver.choices;
    bool has_both = plan->transform && !halved_axis(&plan->transform->transform);
    double deadline = measures ? seconds_now() + plan->tune_seconds : 0;
    int32_t limit_ms = (int32_t)fmin(ceil(plan->tune_seconds * 1e3), LONGEST_LIMIT_MS);
    finding found[2][2] = {0};
    const finding *learned[2][2] = {{NULL}};
    search_task goal = {plan, .hint = plan->pinned};
    for (int i = 0; i < 4; i++) chosen[i / 2][i % 2] = plan->pinned;

    for (int i = 0; i < (has_both ? 4 : plan->transform ? 2 : 1); i++) {
        epi_direction direction =
            turns[i].is_second_direction ? EPI_INVERSE : first_direction(plan);
        epi_placement placement = turns[i].placement;
        finding *result = &found[direction][placement];
        bool is_known = !plan->has_schedule && wisdom_recall(plan, direction, placement, result);
        if (is_known) chosen[direction][placement] = result->pins;
        if (!measures || !can_honour(plan, direction, placement, &plan->pinned)) continue;
        is_known = is_known && can_honour(plan, direction, placement, &result->pins);
        if (is_known && (!result->limit_ms || result->limit_ms >= limit_ms)) continue;

        double now = seconds_now();
        goal.direction = direction;
        goal.placement = placement;
        goal.deadline = now + (deadline - now) * (plan->transform ? turns[i].share[has_both] : 1);
        goal.tries_only_hint = turns[i].is_second_direction;
        goal.hint = goal.tries_only_hint ? chosen[EPI_FORWARD][placement]
                    : is_known           ? result->pins
                                         : chosen[direction][EPI_OUT_OF_PLACE];
        bool is_complete;
        TRY(search_schedule(&goal, &result->pins, &is_complete));
        if (goal.tries_only_hint) is_complete &= !found[EPI_FORWARD][placement].limit_ms;
        result->limit_ms = is_complete ? 0 : limit_ms;
        chosen[direction][placement] = result->pins;
        learned[direction][placement] = result;
    }
    if (measures && !plan->has_schedule) wisdom_learn(plan, learned);
    return EPI_OK;
}
